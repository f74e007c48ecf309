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

// Of parentheses, and of parameters that wait for the values of others.
constexpr std::size_t most_depth = 200;

using Lookup = std::function<Count(const std::string&)>;

// Computes in double precision, and rounds the result to the nearest integer. `lookup` is asked
// only for the names in `text`, and may evaluate further expressions.
Count evaluate(std::string_view text, const Lookup& lookup);

}  // namespace fringe::dataflow
