#include "kernels/common/element.hpp"
#include "kernels/uv/aw/loops.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

using uv::PatchShape, uv::PatchTerm;
constexpr std::size_t terms_at_once = 3;

template <class Real, int Count, bool First>
void sum_some(std::size_t elements, const PatchTerm<Real>* given, Real* out) {
  using E = Element<Real>;
  PatchTerm<Real> terms[Count];
  for (int n = 0; n < Count; ++n) terms[n] = given[n];
  for (std::size_t index = 0; index < elements; ++index) {
    E sum = First ? E{} : E::load(out, index);
#pragma GCC unroll 4
    for (int n = 0; n < Count; ++n) {
      E tap = E::load(terms[n].patch, index);
      hold(tap.re, tap.im);
      sum = sum.plus_product(tap, terms[n].re, -terms[n].im);
    }
    sum.store(out, index);
  }
}

template <class Real>
void sum(const PatchShape<Real>& shape, const PatchTerm<Real>* terms, std::size_t count,
         Real* out) {
  const std::size_t elements = shape.strips * shape.support;
  const std::size_t first = (count - 1) % terms_at_once + 1;
  if (first == 1) sum_some<Real, 1, true>(elements, terms, out);
  if (first == 2) sum_some<Real, 2, true>(elements, terms, out);
  if (first == 3) sum_some<Real, 3, true>(elements, terms, out);
  for (std::size_t n = first; n < count; n += terms_at_once)
    sum_some<Real, terms_at_once, false>(elements, terms + n, out);
}

template <class Real>
Real total(typename Simd<Real>::Vector vector) {
  // NOLINTNEXTLINE(modernize-use-using)
  typedef Real Part __attribute__((vector_size(16)));
  Part parts[vector_bytes / 16];
  __builtin_memcpy(parts, &vector, sizeof vector);
  for (int n = 1; n < vector_bytes / 16; ++n) parts[0] += parts[n];
  Real sum = parts[0][0] + parts[0][1];
  if constexpr (sizeof(Real) == 4) sum += parts[0][2] + parts[0][3];
  return sum;
}

// The four products are summed apart, so that none waits for another.
template <class Real, int Count>
void project_some(std::size_t elements, const Real* in, PatchTerm<Real>* terms) {
  using E = Element<Real>;
  E by_re[Count]{}, by_im[Count]{};
  for (std::size_t index = 0; index < elements; ++index) {
    E x = E::load(in, index);
    hold(x.re, x.im);
#pragma GCC unroll 2
    for (int n = 0; n < Count; ++n) {
      E tap = E::load(terms[n].patch, index);
      hold(tap.re, tap.im);
      by_re[n] = {by_re[n].re + tap.re * x.re, by_re[n].im + tap.im * x.re};
      by_im[n] = {by_im[n].re + tap.re * x.im, by_im[n].im + tap.im * x.im};
    }
  }
#pragma GCC unroll 2
  for (int n = 0; n < Count; ++n) {
    const E sum = by_re[n].minus_i(by_im[n]);
    terms[n].re = total<Real>(sum.re);
    terms[n].im = total<Real>(sum.im);
  }
}

template <class Real>
void project(const PatchShape<Real>& shape, const Real* in, PatchTerm<Real>* terms,
             std::size_t count) {
  const std::size_t elements = shape.strips * shape.support;
  for (; count >= 2; count -= 2, terms += 2) project_some<Real, 2>(elements, in, terms);
  if (count == 1) project_some<Real, 1>(elements, in, terms);
}

template <class Real>
void add(const PatchShape<Real>& shape, const PatchTerm<Real>& given, Real* cells,
         std::size_t pitch) {
  using S = Simd<Real>;
  using E = Element<Real>;
  const PatchTerm<Real> term = given;
  const std::size_t support = shape.support, strips = shape.strips;
  for (std::size_t y = 0; y < support; ++y) {
    for (std::size_t strip = 0; strip < strips; ++strip) {
      Real* const at = cells + 2 * pitch * y + strip * S::lanes;
      const E sum = E{S::load(at), S::load(at + pitch)}.plus_product(
          E::load(term.patch, strip * support + y).conjugate(), term.re, term.im);
      S::store(at, sum.re);
      S::store(at + pitch, sum.im);
    }
  }
}

template <class Real>
void take(const PatchShape<Real>& shape, const Real* cells, std::size_t pitch, Real* out) {
  using S = Simd<Real>;
  const std::size_t support = shape.support, strips = shape.strips;
  const typename S::Vector zero{};
  typename S::Vector x{};
  for (int lane = 0; lane < S::lanes; ++lane) x[lane] = lane;
  for (std::size_t strip = 0; strip < strips; ++strip, x += static_cast<Real>(S::lanes)) {
    // A NaN beside the footprint must not reach its value.
    const auto is_inside = x < static_cast<Real>(support);
    for (std::size_t y = 0; y < support; ++y) {
      const Real* const at = cells + 2 * pitch * y + strip * S::lanes;
      Element<Real>{is_inside ? S::load(at) : zero, is_inside ? -S::load(at + pitch) : zero}.store(
          out, strip * support + y);
    }
  }
}

template <class Real>
void multiply(const PatchShape<Real>& shape, const Real* a, const Real* b, Real* out) {
  using E = Element<Real>;
  const std::size_t elements = shape.bands * shape.size;
  for (std::size_t index = 0; index < elements; ++index) {
    const E factor = E::load(b, index);
    E::load(a, index).times(factor.re, factor.im).store(out, index);
  }
}

}  // namespace

template <class Real>
uv::PatchLoops<Real> patch_loops() {
  return {Simd<Real>::lanes, sum<Real>, project<Real>, add<Real>, take<Real>, multiply<Real>};
}

template uv::PatchLoops<float> patch_loops();
template uv::PatchLoops<double> patch_loops();

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
