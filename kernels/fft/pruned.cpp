// The real part of a transform is the transform of the grid's Hermitian part, and half of that
// determines the rest. The shift of the image is a phase ramp on the few occupied cells.
#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "kernels/fft/image_transform.hpp"
#include "support/fftw.hpp"
#include "support/parallel.hpp"

namespace fringe::fft {
namespace {

constexpr int batch_rows = 8;

// Whole cache lines, which keeps FFTW's alignment, and an odd number of them, which spreads a
// stride over the cache's sets.
std::size_t padded(std::size_t complex_count) { return ((complex_count + 3) / 4 | 1U) * 4; }

class PrunedTransform {
 public:
  explicit PrunedTransform(const Grid& grid)
      : grid_(grid), side_(grid.side()), centre_(side_ / 2), column_pitch_(padded(side_)),
        bands_(grid.tiles_per_side()) {
    for (const std::uint32_t tile : grid.occupied_tiles()) {
      bands_[tile % grid.tiles_per_side()].push_back(grid.box_of(tile));
    }
    for (int k = 0; k <= centre_; ++k) {
      if (!boxes_at(cell_of(k)).empty() || !boxes_at(cell_of(-k)).empty()) frequencies_.push_back(k);
    }
    for (std::int64_t k = 0; k < side_; ++k) {
      ramp_.push_back(std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k * centre_ % side_) / side_));
    }
    const std::size_t size = frequencies_.size() * column_pitch_;
    require_memory(static_cast<double>(size) * sizeof(Complex),
                   fmt::format("the transform of {} occupied columns", frequencies_.size()));
    columns_.resize(size);
  }

  void transform_columns() {
    std::vector<Buffer<Complex>> inputs(team_size());
    for (Buffer<Complex>& input : inputs) input.resize(side_);
    Buffer<Complex> output(side_);
    const FftwPlan plan = own(fftw_plan_dft_1d(side_, as_fftw(inputs[0].data()), as_fftw(output.data()),
                                               FFTW_BACKWARD, FFTW_ESTIMATE));
    // In long ranges, so that two threads do not wait for the same new page.
    parallel_ranges(frequencies_.size(), 8 * team_size(), [&](std::size_t, std::size_t begin, std::size_t end) {
      Buffer<Complex>& input = inputs[thread_index()];
      for (std::size_t column = begin; column < end; ++column) {
        std::fill(input.begin(), input.end(), Complex{});
        add_column(frequencies_[column], 1, input);
        add_column(frequencies_[column], -1, input);
        fftw_execute_dft(plan.get(), as_fftw(input.data()), as_fftw(&columns_[column * column_pitch_]));
      }
    });
  }

  void transform_rows(const RowSink& sink) const {
    struct Scratch {
      Buffer<Complex> halves;
      Buffer<double> row;
      Buffer<double> pixels;
    };
    const std::size_t pitch = padded(centre_ + 1);
    std::vector<Scratch> scratch(team_size());
    for (Scratch& own_scratch : scratch) {
      own_scratch = {Buffer<Complex>(batch_rows * pitch), Buffer<double>(side_),
                     Buffer<double>(static_cast<std::size_t>(batch_rows) * side_)};
    }
    // The input is preserved, so the empty columns stay zero.
    const FftwPlan plan = own(fftw_plan_dft_c2r_1d(side_, as_fftw(scratch[0].halves.data()),
                                                   scratch[0].row.data(), FFTW_ESTIMATE | FFTW_PRESERVE_INPUT));
    parallel_for((side_ + batch_rows - 1) / batch_rows, [&](std::size_t batch) {
      auto& [halves, row, pixels] = scratch[thread_index()];
      const int first = static_cast<int>(batch) * batch_rows;
      const std::size_t rows = std::min(batch_rows, side_ - first);
      for (std::size_t column = 0; column < frequencies_.size(); ++column) {
        const Complex* ahead = &columns_[std::min(column + 16, frequencies_.size() - 1) * column_pitch_ + first];
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + rows - 1);
        const Complex* from = &columns_[column * column_pitch_ + first];
        for (std::size_t r = 0; r < rows; ++r) halves[r * pitch + frequencies_[column]] = from[r];
      }
      for (std::size_t r = 0; r < rows; ++r) {
        fftw_execute_dft_c2r(plan.get(), as_fftw(&halves[r * pitch]), row.data());
        std::copy(row.begin(), row.end(), &pixels[r * side_]);
      }
      sink(first, pixels.span().first(rows * side_));
    });
  }

 private:
  int wrapped(int index) const { return (index + side_) % side_; }
  int cell_of(int frequency) const { return wrapped(centre_ + frequency); }
  const std::vector<Grid::Box>& boxes_at(int x) const { return bands_[x / Grid::tile_side]; }

  // Adds half of the column at frequency `k`, or half the mirrored conjugate of the one at -k.
  void add_column(int k, int sign, Buffer<Complex>& input) const {
    const int x = cell_of(sign * k);
    const Complex scale = ramp_[k] * (0.5 / side_ / side_);
    for (const Grid::Box& box : boxes_at(x)) {
      for (int y = box.y; y < box.y + box.height; ++y) {
        const Complex value = grid_.value(x, y);
        const int to = wrapped(sign * (y - centre_));
        input[to] += scale * ramp_[to] * Complex(value.real(), sign * value.imag());
      }
    }
  }

  const Grid& grid_;
  int side_;
  int centre_;
  std::size_t column_pitch_;
  std::vector<std::vector<Grid::Box>> bands_;  // The occupied tiles in each column of tiles.
  std::vector<int> frequencies_;               // Of the occupied columns, from 0 to side / 2.
  std::vector<Complex> ramp_;
  Buffer<Complex> columns_;
};

}  // namespace

double pruned_transform_bytes(int side, std::span<const std::uint32_t> tiles) {
  const int per_side = (side + Grid::tile_side - 1) / Grid::tile_side;
  std::vector<bool> occupied(per_side);
  for (const std::uint32_t tile : tiles) occupied[tile % per_side] = true;
  double columns = 0;
  for (int k = 0; k <= side / 2; ++k) {
    const int right = std::min(side / 2 + k, side - 1);
    if (occupied[(side / 2 - k) / Grid::tile_side] || occupied[right / Grid::tile_side]) ++columns;
  }
  return columns * side * sizeof(Complex);
}

void pruned_transform(const Grid& grid, const RowSink& sink) {
  PrunedTransform transform(grid);
  transform.transform_columns();
  transform.transform_rows(sink);
}

}  // namespace fringe::fft
