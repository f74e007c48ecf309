// The sums of fringe/wide_field.hpp as they are written, in double, for chosen outputs.
#pragma once

#include "fringe/isa.hpp"
#include "fringe/wide_field.hpp"

namespace fringe::wide_field {

// REQUIRES: the places ascend. Both use the whole team.
template <class Real>
std::vector<Complex> direct_pixels(const WideFieldProblem& problem,
                                   std::span<const std::complex<Real>> values,
                                   std::span<const std::uint64_t> places, Isa isa);
template <class Real>
std::vector<Complex> direct_values(const WideFieldProblem& problem, std::span<const Real> image,
                                   std::span<const std::uint64_t> places, Isa isa);

}  // namespace fringe::wide_field
