#include "kernels/fft/pruned.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "kernels/fft/stream.hpp"
#include "support/parallel.hpp"

namespace fringe::fft {
namespace {

std::size_t parts_of(std::size_t count, std::size_t part) { return (count + part - 1) / part; }

std::vector<std::vector<int>> tops_of(int side, std::span<const std::uint32_t> tiles) {
  std::vector<std::vector<int>> tops(parts_of(side, Grid::tile_side));
  for (const std::uint32_t tile : tiles) {
    tops[tile % tops.size()].push_back(static_cast<int>(tile / tops.size()) * Grid::tile_side);
  }
  return tops;
}

}  // namespace

std::vector<int> occupied_frequencies(int side, std::span<const std::uint32_t> tiles) {
  const std::vector<std::vector<int>> tops = tops_of(side, tiles);
  const auto is_occupied = [&](int x) { return x < side && !tops[x / Grid::tile_side].empty(); };
  std::vector<int> frequencies;
  for (int k = 0; k <= side / 2; ++k) {
    if (is_occupied(side / 2 - k) || is_occupied(side / 2 + k)) frequencies.push_back(k);
  }
  return frequencies;
}

template <class Real>
PrunedTransform<Real>::PrunedTransform(int side, std::span<const std::uint32_t> tiles,
                                       unsigned effort, Memory memory)
    : side_(side),
      memory_(memory),
      centring_(side),
      tops_(tops_of(side, tiles)),
      frequencies_(occupied_frequencies(side, tiles)),
      pairs_(parts_of(side, 2)),
      // Enough blocks to share out, and few enough that each fills its huge pages.
      block_pairs_(std::clamp<std::size_t>(pairs_ / (8 * team_size()), 1, 128)),
      pair_cells_(2 * parts_of(frequencies_.size(), group_columns) * group_columns),
      blocks_(parts_of(pairs_, block_pairs_)),
      scratch_(team_size()),
      plan_(Plan<Real>::of_line(side, Output::complex, effort)) {
  require_memory(static_cast<double>(pairs_ * pair_cells_ * sizeof(Cell)),
                 fmt::format("the transform of {} occupied columns", frequencies_.size()));
  // Every column reaches every page, so later all threads would wait for the same new one.
  parallel_for(blocks_.size(), [&](std::size_t index) {
    Buffer<Cell>& block = blocks_[index] = Buffer<Cell>(block_pairs_ * pair_cells_);
    for (std::size_t at = 0; at < block.size(); at += 4096 / sizeof(Cell)) block[at] = 0;
  });
#pragma omp parallel for schedule(static, 1)
  for (Scratch& scratch : scratch_) {
    scratch.column.resize(side);
    scratch.pair.resize(side);
    scratch.outputs.resize(group_columns);
    for (Buffer<Cell>& output : scratch.outputs) output.resize(2 * pairs_);
  }
}

// Calls visit(x, first row, rows, is mirrored) for the tiles on the columns at ± `frequency`.
template <class Real>
template <class Visit>
void PrunedTransform<Real>::for_each_tile(int frequency, const Visit& visit) const {
  for (const bool mirrored : {false, true}) {
    const int x = centring_.cell_of(mirrored ? centring_.opposite(frequency) : frequency);
    for (const int top : tops_[x / Grid::tile_side]) {
      visit(x, top, std::min(Grid::tile_side, side_ - top), mirrored);
    }
  }
}

// Its input is half of the column at `frequency`, and half the mirrored conjugate of its opposite.
template <class Real>
void PrunedTransform<Real>::transform_column(const Grid& grid, int frequency, Buffer<Cell>& input,
                                             Cell* output) const {
  const auto place = [&](int y, bool mirrored) {
    const int k = centring_.frequency_of(y);
    return mirrored ? centring_.opposite(k) : k;
  };
  const Cell scale = centring_.factor(frequency) / Real{2};
  for_each_tile(frequency, [&](int x, int top, int rows, bool mirrored) {
    const Cell* cell = grid.cell<Real>(x, top);
    for (int y = top; y < top + rows; ++y, cell += grid.row_stride()) {
      const int k = place(y, mirrored);
      input[k] += scale * centring_.factor(k) * (mirrored ? std::conj(*cell) : *cell);
    }
  });
  plan_.execute(input.data(), output);
  for_each_tile(frequency, [&](int, int top, int rows, bool mirrored) {
    for (int y = top; y < top + rows; ++y) input[place(y, mirrored)] = 0;
  });
}

template <class Real>
void PrunedTransform<Real>::transform_group(const Grid& grid, std::size_t first, Scratch& scratch) {
  std::array<const Cell*, group_columns> outputs{};
  for (std::size_t i = 0; i < group_columns; ++i) {
    outputs[i] = scratch.outputs[i].data();
    if (first + i >= frequencies_.size()) continue;
    transform_column(grid, frequencies_[first + i], scratch.column, scratch.outputs[i].data());
  }
  constexpr std::size_t step = stream_bytes / sizeof(Cell);
  for (std::size_t block = 0, pair = 0; block < blocks_.size(); ++block) {
    Cell* cells = blocks_[block].data();
    const std::size_t end = std::min(pairs_, pair + block_pairs_);
    for (; pair < end; ++pair, cells += pair_cells_) {
      for (std::size_t i = 0; i < group_columns; ++i) {
        for (std::size_t row = 0; row < 2; row += step) {
          stream(cells + 2 * (first + i) + row, outputs[i] + 2 * pair + row);
        }
      }
    }
  }
  finish_streams();
}

template <class Real>
void PrunedTransform<Real>::transform_block(std::size_t block, Scratch& scratch,
                                            const PairSink& sink) {
  const std::size_t first = block * block_pairs_;
  Cell* input = scratch.pair.data();
  for (std::size_t pair = first; pair < std::min(pairs_, first + block_pairs_); ++pair) {
    const Cell* from = blocks_[block].data() + (pair - first) * pair_cells_;
    // Both halves of the spectrum of a + ib. GCC 12 would copy a and b through the stack, and stall.
    for (const int k : frequencies_) {
      const Cell& a = *from++;
      const Cell& b = *from++;
      input[k] = {a.real() - b.imag(), b.real() + a.imag()};
      input[centring_.opposite(k)] = {a.real() + b.imag(), b.real() - a.imag()};
    }
    plan_.execute(input, scratch.outputs[0].data());
    sink(static_cast<int>(2 * pair), scratch.outputs[0].span().first(side_));
  }
  if (memory_ == Memory::freed) blocks_[block] = {};
}

template <class Real>
void PrunedTransform<Real>::run(const Grid& grid, const PairSink& sink) {
  parallel_for(parts_of(frequencies_.size(), group_columns), [&](std::size_t group) {
    transform_group(grid, group * group_columns, scratch_[thread_index()]);
  });
  parallel_for(blocks_.size(),
               [&](std::size_t block) { transform_block(block, scratch_[thread_index()], sink); });
}

template <class Real>
double PrunedTransform<Real>::flops() const {
  return static_cast<double>(frequencies_.size() + pairs_) * line_flops(side_);
}

template class PrunedTransform<float>;
template class PrunedTransform<double>;

}  // namespace fringe::fft
