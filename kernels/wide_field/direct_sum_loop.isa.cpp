#include "kernels/wide_field/direct_sum_loop.hpp"

#include "kernels/wide_field/phasors.hpp"

namespace fringe::FRINGE_ISA {

void add_terms(const wide_field::Term* terms, std::size_t count, const wide_field::Sums& sums) {
  using S = Simd<double>;
  for (std::size_t n = 0; n < sums.count; n += double_lanes) {
    const Doubles x = S::load(sums.x + n), y = S::load(sums.y + n), z = S::load(sums.z + n);
    Element<double> sum{};
    for (const wide_field::Term* term = terms; term != terms + count; ++term) {
      const auto turns = [&](int) { return x * term->x + y * term->y + z * term->z; };
      sum = sum.plus_product(phasor<double>(turns), term->re, term->im);
    }
    S::store(sums.re + n, S::load(sums.re + n) + sum.re);
    S::store(sums.im + n, S::load(sums.im + n) + sum.im);
  }
}

}  // namespace fringe::FRINGE_ISA
