#pragma once

#include <cstddef>

#include "support/per_isa.hpp"

namespace fringe::wide_field {

struct Term {
  double x, y, z;
  double re, im;
};

// Each array has `count` entries, a multiple of 8.
struct Sums {
  const double *x, *y, *z;
  double *re, *im;
  std::size_t count;
};

}  // namespace fringe::wide_field

namespace fringe {
// Adds (re + i im) · exp(2πi (x x' + y y' + z z')) of every term to every sum.
FRINGE_PER_ISA(void add_terms(const wide_field::Term* terms, std::size_t count,
                              const wide_field::Sums& sums))
}  // namespace fringe
