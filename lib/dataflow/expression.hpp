// PREESM's expressions: + - * / ^, parentheses, floor, ceil, min, max, sqrt, numbers and names.
#pragma once

#include <functional>
#include <string_view>

#include "dataflow/graph.hpp"

namespace fringe::dataflow {

// Gives the cause alone; the caller knows the place.
class ExpressionError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Beyond this a double skips whole numbers.
constexpr double largest_value = 0x1p53 - 1;

using Lookup = std::function<Count(const std::string&)>;

// Computes in double precision, and rounds the result to the nearest integer. `depth` counts the
// nesting, also through a `lookup` that evaluates further expressions.
Count evaluate(std::string_view text, const Lookup& lookup, int& depth);

}  // namespace fringe::dataflow
