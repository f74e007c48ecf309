// The interface of an FFT variant. From a grid it computes the image
//
//   real(fftshift(ifft2(ifftshift(grid))))      scaled by 1 / side²
//
// The harness owns the array that receives the image, so all of a variant's work is timed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "fringe/geometry.hpp"

namespace fringe {

// What the array holds before and after run(). A spectrum is the grid with zero frequency first,
// already scaled and phased, so that its plain backward transform is the image.
enum class FftLayout {
  real,     // Before: anything. After: rows of `side` pixels.
  complex,  // Before: the spectrum. After: `side` complex values a row; pixels are the real parts.
  half,     // Before: columns 0 to side / 2 of the spectrum's Hermitian part. After: as `real`.
};

// A row-major array of `side` rows in the precision of the variant. It starts on a cache line.
struct FftArray {
  int side = 0;
  std::size_t row_stride = 0;  // In real numbers: side, 2 · side or 2 · (side / 2 + 1).
  void* data = nullptr;

  template <class Real>
  Real* row(std::size_t y) const {
    return static_cast<Real*>(data) + y * row_stride;
  }
};

class Fft : public Variant {
 public:
  virtual FftLayout layout() const { return FftLayout::real; }

  // Plans. Timed apart, as preparation. `tiles` ascend, and are those that the grid occupies.
  // `array` stays where it is for every run(), and may be overwritten here.
  virtual void prepare(const FftArray& array, std::span<const std::uint32_t> tiles,
                       const Settings& settings) = 0;

  // Leaves the image in the array. `grid` is tiled and in the variant's precision. It may be called
  // many times after one prepare(), each time with other values.
  virtual void run(const Grid& grid) = 0;

  // The flops in one run(), if they are not 5 · side² · log2(side²).
  virtual std::optional<double> executed_flops() const { return std::nullopt; }
};

// Describes an FFT that is a template over float and double, for Registry::add().
template <template <class Real> class Implementation>
static VariantInfo fft_variant(VariantInfo info) {
  return in_both_precisions<Implementation>("fft", std::move(info));
}

}  // namespace fringe
