#include "kernels/uv/aw/lines.hpp"

namespace fringe::FRINGE_ISA {
namespace {

// Both axes. Between them the data stand as [band][x] elements.
template <class Real, class Algorithm>
class Plane {
 public:
  static uv::PatchTransforms<Real> transforms() {
    return {forward<Mode::plain>,  forward<Mode::times>,           forward<Mode::times_add>,
            inverse<Mode::plain>,  inverse<Mode::times>,           inverse<Mode::times_conjugate>,
            convolve<Mode::times>, convolve<Mode::times_conjugate>};
  }

 private:
  static constexpr std::size_t reals = Element<Real>::reals;
  static constexpr std::size_t square = Simd<Real>::lanes * reals;

  explicit Plane(TransformContext<Real>& context)
      : context_(context),
        shape_(context.shape),
        column_(band(shape_.bands)),
        work_(column_ + shape_.bands * square) {}

  template <Mode How>
  static void forward(TransformContext<Real>& context, const Real* in, const Real* factor,
                      Real* out) {
    Plane p(context);
    p.forward_along_y(in);
    for (int band = 0; band < p.shape_.bands; ++band)
      Algorithm::template forward<How>(p.line<How>(p.band(band), out + p.row(band), factor, band));
  }

  template <Mode How>
  static void inverse(TransformContext<Real>& context, const Real* in, const Real* factor,
                      Real* out) {
    Plane p(context);
    for (int band = 0; band < p.shape_.bands; ++band)
      Algorithm::template inverse<How>(p.line<How>(in + p.row(band), p.band(band), factor, band));
    p.inverse_along_y(out);
  }

  template <Mode How>
  static void convolve(TransformContext<Real>& context, const Real* in, const Real* factor,
                       Real* out) {
    Plane p(context);
    p.forward_along_y(in);
    for (int band = 0; band < p.shape_.bands; ++band) {
      Algorithm::template forward<Mode::plain>(p.line(p.band(band), p.work_));
      Algorithm::template inverse<How>(p.line<How>(p.work_, p.band(band), factor, band));
    }
    p.inverse_along_y(out);
  }

  void forward_along_y(const Real* patch) {
    for (int strip = 0; strip < shape_.strips; ++strip, patch += shape_.support * reals) {
      if constexpr (Algorithm::transposes) {
        Algorithm::template forward<Mode::transposed>(line(patch, band(0) + strip * square));
      } else {
        Algorithm::template forward<Mode::plain>(line(patch, column_));
        for (int b = 0; b < shape_.bands; ++b)
          Square<Real>::copy(column_ + b * square, band(b) + strip * square);
      }
    }
  }

  void inverse_along_y(Real* patch) {
    for (int strip = 0; strip < shape_.strips; ++strip, patch += shape_.support * reals) {
      if constexpr (Algorithm::transposes) {
        Algorithm::template inverse<Mode::transposed>(line(band(0) + strip * square, patch));
      } else {
        for (int b = 0; b < shape_.bands; ++b)
          Square<Real>::copy(band(b) + strip * square, column_ + b * square);
        Algorithm::template inverse<Mode::plain>(line(column_, patch));
      }
    }
  }

  Real* band(int index) const { return context_.scratch + index * shape_.strips * square; }
  std::size_t row(int band) const { return band * shape_.size * reals; }

  template <Mode How = Mode::plain>
  Line<Real> line(const Real* in, Real* out, const Real* factor = nullptr, int band = 0) {
    const bool is_idle = context_.ahead == context_.ahead_end;
    return {shape_, in,
            out,    How == Mode::plain ? nullptr : factor + row(band),
            work_,  is_idle ? reinterpret_cast<const char*>(context_.scratch) : *context_.ahead++};
  }

  TransformContext<Real>& context_;
  const PatchShape<Real>& shape_;
  Real* column_;
  Real* work_;
};

}  // namespace

template <class Real>
uv::PatchTransforms<Real> patch_transforms(int support, int size) {
  if (!has_fixed_transform(support, size)) return Plane<Real, MixedRadix<Real>>::transforms();
  if (size == 12) return Plane<Real, PrimeFactors<Real, 7, 4>>::transforms();
  if (size == 15) return Plane<Real, PrimeFactors<Real, 15, 5>>::transforms();
  return Plane<Real, PrimeFactors<Real, 15, 8>>::transforms();
}

template uv::PatchTransforms<float> patch_transforms(int, int);
template uv::PatchTransforms<double> patch_transforms(int, int);

}  // namespace fringe::FRINGE_ISA
