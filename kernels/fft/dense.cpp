#include "kernels/fft/dense.hpp"

#include <algorithm>

#include "support/parallel.hpp"

namespace fringe::fft {
namespace {

template <class Real>
constexpr std::size_t batch_columns = 256 / sizeof(std::complex<Real>);

// Whole cache lines, which keeps FFTW's alignment, and an odd number of them, which spreads a
// stride over the cache's sets.
template <class Real>
std::size_t pitch_of(std::size_t cells) {
  constexpr std::size_t per_line = 64 / sizeof(std::complex<Real>);
  return ((cells + per_line - 1) / per_line | 1U) * per_line;
}

}  // namespace

Parameter dense_plan_parameter() {
  return Parameter::choice("plan", {"lines", "estimate", "measure"},
                           "Measured plans for single lines, or FFTW's own plan for the array");
}

template <class Real>
void DenseFft<Real>::prepare(const FftArray& array, std::span<const std::uint32_t> /*tiles*/,
                             const Settings& settings) {
  array_ = array;
  const FftKind kind = layout_ == FftLayout::half ? FftKind::backward_to_real : FftKind::backward;
  if (const std::string& plan = settings.text("plan"); plan != "lines") {
    whole_.emplace(std::vector{array.side, array.side}, row(0), row(0), kind,
                   plan == "measure" ? FFTW_MEASURE : FFTW_ESTIMATE, static_cast<int>(team_size()));
    return;
  }
  column_ = FftPlan<Real>::of_line(array.side, FftKind::backward, FFTW_MEASURE);
  row_ = FftPlan<Real>::of_line(array.side, kind, FFTW_MEASURE);
  lines_.resize(team_size());
  for (Buffer<Cell>& lines : lines_) {
    lines.resize((batch_columns<Real> + 1) * pitch_of<Real>(array.side));
  }
}

// Column i is copied to line i + 1, and transformed to line i.
template <class Real>
void DenseFft<Real>::transform_columns(std::size_t first, Cell* lines) const {
  constexpr std::size_t rows_ahead = 16;
  constexpr std::size_t per_line = 64 / sizeof(Cell);
  const std::size_t side = array_.side;
  const std::size_t pitch = pitch_of<Real>(side);
  const std::size_t count = std::min(batch_columns<Real>, width() - first);
  const auto for_each_row = [&](const auto& copy) {
    for (std::size_t y = 0; y < side; ++y) {
      const Cell* ahead = row(std::min(y + rows_ahead, side - 1)) + first;
      for (std::size_t i = 0; i < count; i += per_line) __builtin_prefetch(ahead + i, 0, 2);
      Cell* cells = row(y) + first;
      for (std::size_t i = 0; i < count; ++i) copy(cells[i], lines + i * pitch + y);
    }
  };
  for_each_row([&](const Cell& cell, Cell* line) { line[pitch] = cell; });
  for (std::size_t i = 0; i < count; ++i) {
    column_->execute(lines + (i + 1) * pitch, lines + i * pitch);
  }
  for_each_row([](Cell& cell, const Cell* line) { cell = *line; });
}

template <class Real>
void DenseFft<Real>::run(const Grid& /*grid*/) {
  if (whole_) return whole_->execute(row(0), row(0));
  constexpr std::size_t batch = batch_columns<Real>;
  parallel_for((width() + batch - 1) / batch, [&](std::size_t index) {
    transform_columns(index * batch, lines_[thread_index()].data());
  });
  parallel_for(array_.side, [&](std::size_t y) {
    Cell* from = lines_[thread_index()].data();
    Cell* to = from + pitch_of<Real>(array_.side);
    std::copy_n(row(y), width(), from);
    row_->execute(from, to);
    std::copy_n(to, width(), row(y));
  });
}

// A row with real kind counts as half a complex one.
template <class Real>
std::optional<double> DenseFft<Real>::executed_flops() const {
  const double rows = layout_ == FftLayout::half ? array_.side / 2.0 : array_.side;
  return (static_cast<double>(width()) + rows) * fft_flops(array_.side);
}

template class DenseFft<float>;
template class DenseFft<double>;

}  // namespace fringe::fft
