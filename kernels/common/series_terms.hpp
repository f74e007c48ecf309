// The coefficients in the polynomials of vector_maths.hpp, which a count of flops needs too.
#pragma once

namespace fringe {

template <class Real>
constexpr int sine_terms = sizeof(Real) == 8 ? 9 : 5;
template <class Real>
constexpr int exponential_terms = sizeof(Real) == 8 ? 13 : 7;

}  // namespace fringe
