// Transforms of every row and column, in place and on all threads.
#pragma once

#include <optional>

#include "fringe/fft.hpp"
#include "kernels/common/fft_plan.hpp"

namespace fringe::fft {

// FFTW's own two-dimensional plan is slow on a large array if it is estimated, and takes too long
// to measure. `lines` measures the plan of one line, and copies the columns out in batches.
Parameter dense_plan_parameter();

// The variants `reference` and `hermitian`, and the dense transform of `image`.
template <class Real>
class DenseFft : public Fft {
 public:
  // REQUIRES: `layout` holds a spectrum.
  explicit DenseFft(FftLayout layout) : layout_(layout) {}

  FftLayout layout() const override { return layout_; }
  void prepare(const FftArray& array, std::span<const std::uint32_t> tiles,
               const Settings& settings) override;
  void run(const Grid& grid) override;
  std::optional<double> executed_flops() const override;

 private:
  using Cell = std::complex<Real>;

  std::size_t width() const { return array_.row_stride / 2; }
  Cell* row(std::size_t y) const { return reinterpret_cast<Cell*>(array_.row<Real>(y)); }
  void transform_columns(std::size_t first, Cell* lines) const;

  FftLayout layout_;
  FftArray array_;
  std::optional<FftPlan<Real>> whole_;
  std::optional<FftPlan<Real>> column_;
  std::optional<FftPlan<Real>> row_;
  std::vector<Buffer<Cell>> lines_;  // For each thread.
};

}  // namespace fringe::fft
