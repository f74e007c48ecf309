#include "dataflow/expression.hpp"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cmath>

#include "support/text.hpp"

namespace fringe::dataflow {
namespace {

constexpr int most_depth = 200;

bool is_name_letter(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

double require_finite(double value) {
  if (!std::isfinite(value))
    throw ExpressionError("it divides by zero, overflows or takes the root of a negative number");
  return value;
}

class Parser {
 public:
  Parser(std::string_view text, const Lookup& lookup, int& depth)
      : rest_(text), lookup_(lookup), depth_(depth) {}

  double whole() {
    const double value = sum();
    if (!trim(rest_).empty()) expected("an operator");
    return value;
  }

 private:
  [[noreturn]] void expected(const char* what) const {
    throw ExpressionError(rest_.empty() ? fmt::format("expected {} at its end", what)
                                        : fmt::format("expected {} at '{}'", what, rest_));
  }

  bool take(char letter) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  double sum() {
    for (double value = product();;) {
      if (take('+')) {
        value = require_finite(value + product());
      } else if (take('-')) {
        value = require_finite(value - product());
      } else {
        return value;
      }
    }
  }

  double product() {
    for (double value = signed_power();;) {
      if (take('*')) {
        value = require_finite(value * signed_power());
      } else if (take('/')) {
        value = require_finite(value / signed_power());
      } else {
        return value;
      }
    }
  }

  // Every recursion passes through here.
  double signed_power() {
    if (++depth_ > most_depth)
      throw ExpressionError(fmt::format("it nests deeper than the limit of {}", most_depth));
    double value = 0;
    if (const bool is_negative = take('-'); is_negative || take('+')) {
      value = (is_negative ? -1 : 1) * signed_power();
    } else {
      value = operand();
      if (take('^')) value = std::pow(value, signed_power());
    }
    --depth_;
    return require_finite(value);
  }

  double operand() {
    if (take('(')) {
      const double value = sum();
      if (!take(')')) expected("')'");
      return value;
    }
    if (rest_.starts_with('.') || (!rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9')) {
      double value = 0;
      const auto result = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
      if (result.ec != std::errc()) expected("a number that fits a double");
      rest_.remove_prefix(result.ptr - rest_.data());
      return value;
    }
    std::string name;
    for (; !rest_.empty() && is_name_letter(rest_[0]); rest_.remove_prefix(1)) name += rest_[0];
    if (name.empty()) expected("a number or a name");
    return take('(') ? call(name) : static_cast<double>(lookup_(name));
  }

  double call(const std::string& name) {
    double value = sum();
    if (name == "min" || name == "max") {
      if (!take(',')) expected("','");
      do {
        value = name == "min" ? std::fmin(value, sum()) : std::fmax(value, sum());
      } while (take(','));
    } else if (name == "floor") {
      value = std::floor(value);
    } else if (name == "ceil") {
      value = std::ceil(value);
    } else if (name == "sqrt") {
      value = std::sqrt(value);
    } else {
      throw ExpressionError(
          unknown_name("function", name, {"ceil", "floor", "max", "min", "sqrt"}));
    }
    if (!take(')')) expected("')'");
    return value;
  }

  std::string_view rest_;
  const Lookup& lookup_;
  int& depth_;
};

}  // namespace

Count evaluate(std::string_view text, const Lookup& lookup, int& depth) {
  const double value = Parser(text, lookup, depth).whole();
  if (std::abs(value) > largest_value)
    throw ExpressionError(fmt::format("its value {} overflows the limit of 2^53 - 1", value));
  return std::llround(value);
}

}  // namespace fringe::dataflow
