#include "dataflow/xml/expression.hpp"

#include <fmt/format.h>
#include <muParser.h>

#include <algorithm>
#include <cmath>

#include "support/text.hpp"

namespace fringe::dataflow {
namespace {

double require_finite(double value) {
  if (std::isfinite(value)) return value;
  throw ExpressionError("it divides by zero, overflows or takes the root of a negative number");
}

// muparser's own operators would let 1 / (1 / 0) through as 0, and include comparisons.
mu::Parser make_parser() {
  using Math = mu::MathImpl<double>;
  mu::Parser parser;
  parser.EnableBuiltInOprt(false);
  const auto define = [&](const char* sign, int rank, mu::fun_type2 operation) {
    parser.DefineOprt(sign, operation, rank, rank == mu::prPOW ? mu::oaRIGHT : mu::oaLEFT);
  };
  define("+", mu::prADD_SUB, [](double a, double b) { return require_finite(a + b); });
  define("-", mu::prADD_SUB, [](double a, double b) { return require_finite(a - b); });
  define("*", mu::prMUL_DIV, [](double a, double b) { return require_finite(a * b); });
  define("/", mu::prMUL_DIV, [](double a, double b) { return require_finite(a / b); });
  define("^", mu::prPOW, [](double a, double b) { return require_finite(std::pow(a, b)); });
  parser.ClearFun();
  parser.DefineFun<mu::fun_type1>("floor", [](double a) { return std::floor(a); });
  parser.DefineFun<mu::fun_type1>("ceil", [](double a) { return std::ceil(a); });
  parser.DefineFun<mu::fun_type1>("sqrt", [](double a) { return require_finite(std::sqrt(a)); });
  parser.DefineFun("min", Math::Min);
  parser.DefineFun("max", Math::Max);
  return parser;
}

// Checks the calls and their nesting. muparser takes no space between a function and its arguments.
std::string with_tight_calls(std::string_view text, const mu::Parser& parser) {
  std::string tight;
  std::size_t depth = 0;
  for (const char letter : text) {
    if (letter == '?' || letter == '"') throw ExpressionError("it has a condition or a string");
    if (letter == ')' && depth > 0) --depth;
    if (letter == '(') {
      if (++depth > most_depth)
        throw ExpressionError(fmt::format("it nests deeper than the limit of {}", most_depth));
      tight = std::string(trim(tight));
      const std::string name = tight.substr(tight.find_last_not_of(parser.ValidNameChars()) + 1);
      if (!name.empty() && !parser.GetFunDef().contains(name))
        throw ExpressionError(unknown_name("function", name, names_of(parser.GetFunDef())));
    }
    tight += letter;
  }
  return tight;
}

}  // namespace

Count evaluate(std::string_view text, const Lookup& lookup) try {
  // A parser is slow to make. `lookup` may use this one, so nothing in it lasts across that call.
  thread_local mu::Parser parser = make_parser();
  const std::string expression = with_tight_calls(text, parser);
  parser.ClearConst();
  parser.SetExpr(expression);
  const std::vector<std::string> names = names_of(parser.GetUsedVar());
  if (parser.GetNumResults() != 1) throw ExpressionError("it has a comma outside a function");
  Values values;
  for (const std::string& name : names) {
    if (std::isdigit(name[0]) != 0) throw ExpressionError(name + " does not fit a double");
    values[name] = lookup(name);
  }
  for (const auto& [name, value] : values) parser.DefineConst(name, static_cast<double>(value));
  parser.SetExpr(expression);
  const double value = parser.Eval();
  if (std::abs(value) > largest_value)
    throw ExpressionError(fmt::format("its value {} overflows the limit of 2^53 - 1", value));
  return std::llround(value);
} catch (const mu::ParserError& error) {
  throw ExpressionError(error.GetMsg());
}

}  // namespace fringe::dataflow
