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

constexpr std::size_t batch_rows = 8;

// Whole cache lines, which keeps FFTW's alignment, and an odd number of them, which spreads a
// stride over the cache's sets.
std::size_t padded(std::size_t complex_count) { return ((complex_count + 3) / 4 | 1U) * 4; }

class PrunedTransform {
 public:
  explicit PrunedTransform(const Grid& grid)
      : grid_(grid),
        side_(grid.side()),
        centre_(side_ / 2),
        // Enough blocks to share out, and few enough that a column's piece of one is long.
        block_rows_(batch_rows *
                    std::clamp<std::size_t>(side_ / (team_size() * 4 * batch_rows), 1, 32)),
        bands_(grid.tiles_per_side()) {
    for (const std::uint32_t tile : grid.occupied_tiles()) {
      bands_[tile % grid.tiles_per_side()].push_back(grid.box_of(tile));
    }
    for (int k = 0; k <= centre_; ++k) {
      if (!boxes_at(cell_of(k)).empty() || !boxes_at(cell_of(-k)).empty())
        frequencies_.push_back(k);
    }
    for (std::int64_t k = 0; k < side_; ++k) {
      ramp_.push_back(std::polar(
          1.0, -2 * std::numbers::pi * static_cast<double>(k * centre_ % side_) / side_));
    }
    require_memory(static_cast<double>(frequencies_.size() * side_ * sizeof(Complex)),
                   fmt::format("the transform of {} occupied columns", frequencies_.size()));
    blocks_.resize((side_ + block_rows_ - 1) / block_rows_);
    for (Buffer<Complex>& block : blocks_) block.resize(frequencies_.size() * block_rows_);
  }

  void transform_columns() {
    const FftwPlan plan = plan_line();
    // In long ranges, so that two threads seldom wait for the same new page.
    parallel_ranges(frequencies_.size(), 2 * team_size(),
                    [&](std::size_t, std::size_t begin, std::size_t end) {
                      Buffer<Complex> input(side_);
                      Buffer<Complex> output(blocks_.size() * block_rows_);
                      for (std::size_t column = begin; column < end; ++column) {
                        std::fill(input.begin(), input.end(), Complex{});
                        add_column(frequencies_[column], 1, input);
                        add_column(frequencies_[column], -1, input);
                        fftw_execute_dft(plan.get(), as_fftw(input.data()), as_fftw(output.data()));
                        for (std::size_t block = 0; block < blocks_.size(); ++block) {
                          std::copy_n(&output[block * block_rows_], block_rows_,
                                      &blocks_[block][column * block_rows_]);
                        }
                      }
                    });
  }

  // Two real rows are the real and the imaginary part of one complex transform, which FFTW does
  // faster than two real ones. Each block is freed when it is done, so that the sink can have its
  // memory.
  void transform_rows(const RowSink& sink) {
    const std::size_t pitch = padded(side_);
    std::vector<RowScratch> scratch(team_size());
    const auto scratch_of = [&](std::size_t thread) -> RowScratch& {
      scratch[thread].inputs.resize(batch_rows / 2 * pitch);
      scratch[thread].output.resize(side_);
      scratch[thread].pixels.resize(batch_rows * side_);
      return scratch[thread];
    };
    // It leaves its input alone, so the empty columns stay zero.
    const FftwPlan plan = plan_line();
    parallel_for(blocks_.size(), [&](std::size_t index) {
      auto& [inputs, output, pixels] = scratch_of(thread_index());
      const Buffer<Complex> block = std::move(blocks_[index]);
      const std::size_t top = index * block_rows_;
      const std::size_t height = std::min(block_rows_, side_ - top);
      for (std::size_t first = 0; first < height; first += batch_rows) {
        const std::size_t rows = std::min(batch_rows, height - first);
        pair_rows(block, first, pitch, inputs);
        for (std::size_t row = 0; row < rows; row += 2) {
          fftw_execute_dft(plan.get(), as_fftw(&inputs[row / 2 * pitch]), as_fftw(output.data()));
          double* upper = &pixels[row * side_];
          for (int x = 0; x < side_; ++x) {
            upper[x] = output[x].real();
            upper[x + side_] = output[x].imag();
          }
        }
        sink(static_cast<int>(top + first), pixels.span().first(rows * side_));
      }
    });
  }

 private:
  struct RowScratch {
    Buffer<Complex> inputs;
    Buffer<Complex> output;
    Buffer<double> pixels;
  };

  FftwPlan plan_line() const {
    Buffer<Complex> input(side_);
    Buffer<Complex> output(side_);
    return own(fftw_plan_dft_1d(side_, as_fftw(input.data()), as_fftw(output.data()), FFTW_BACKWARD,
                                FFTW_ESTIMATE));
  }

  // For each two rows a and b of a batch, fills both halves of the spectrum of a + ib.
  void pair_rows(const Buffer<Complex>& block, std::size_t first, std::size_t pitch,
                 Buffer<Complex>& inputs) const {
    for (std::size_t column = 0; column < frequencies_.size(); ++column) {
      const Complex* ahead =
          &block[std::min(column + 16, frequencies_.size() - 1) * block_rows_ + first];
      __builtin_prefetch(ahead);
      __builtin_prefetch(ahead + batch_rows - 1);
      const Complex* from = &block[column * block_rows_ + first];
      const int k = frequencies_[column];
      const int opposite = k == 0 ? 0 : side_ - k;
      for (std::size_t pair = 0; pair < batch_rows / 2; ++pair) {
        const Complex a = from[2 * pair];
        const Complex b = from[2 * pair + 1];
        inputs[pair * pitch + k] = {a.real() - b.imag(), b.real() + a.imag()};
        inputs[pair * pitch + opposite] = {a.real() + b.imag(), b.real() - a.imag()};
      }
    }
  }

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
  std::size_t block_rows_;
  std::vector<std::vector<Grid::Box>> bands_;  // The occupied tiles in each column of tiles.
  std::vector<int> frequencies_;               // Of the occupied columns, from 0 to side / 2.
  std::vector<Complex> ramp_;
  std::vector<Buffer<Complex>>
      blocks_;  // The transformed columns, as [block][column][row in block].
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
