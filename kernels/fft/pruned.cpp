#include "kernels/fft/pruned.hpp"

#include <fmt/format.h>

#include <algorithm>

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
                                       const LineOptions& options)
    : side_(side),
      centring_(side),
      tops_(tops_of(side, tiles)),
      frequencies_(occupied_frequencies(side, tiles)),
      pairs_(parts_of(side, 2)),
      // Enough blocks to share out, and few enough that each fills its huge pages.
      block_pairs_(std::clamp<std::size_t>(pairs_ / (8 * team_size()), 1, 128)),
      columns_(parts_of(frequencies_.size(), group_columns) * group_columns),
      blocks_(parts_of(pairs_, block_pairs_)),
      scratch_(team_size()),
      line_(side, options) {
  require_memory(static_cast<double>(pairs_ * columns_ * sizeof(Pair)),
                 fmt::format("the transform of {} occupied columns", frequencies_.size()));
  // Every column reaches every page, so later all threads would wait for the same new one.
  parallel_for(blocks_.size(), [&](std::size_t index) {
    Buffer<Pair>& block = blocks_[index] = Buffer<Pair>(block_pairs_ * columns_);
    for (std::size_t at = 0; at < block.size(); at += 4096 / sizeof(Pair)) block[at] = {};
  });
  for (Scratch& scratch : scratch_) {
    scratch = {line_.make_input(), line_.make_input(), line_.make_work(),
               Buffer<Real>(2 * group_columns * 2 * pairs_)};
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
void PrunedTransform<Real>::transform_column(const Grid& grid, int frequency, Scratch& scratch,
                                             Real* lines) const {
  Buffer<Cell>& input = scratch.column;
  const auto place = [&](int y, bool mirrored) {
    const int k = centring_.frequency_of(y);
    return mirrored ? centring_.opposite(k) : k;
  };
  const Cell scale = centring_.factor(frequency) / Real{2};
  int reach = 0;
  for_each_tile(frequency, [&](int x, int top, int rows, bool mirrored) {
    reach = std::max({reach, side_ / 2 - top, top + rows - side_ / 2});
    const Cell* cell = grid.cell<Real>(x, top);
    for (int y = top; y < top + rows; ++y, cell += grid.row_stride()) {
      const int k = place(y, mirrored);
      input[k] += scale * centring_.factor(k) * (mirrored ? std::conj(*cell) : *cell);
    }
  });
  line_.execute(input, scratch.work, {lines, lines + 2 * pairs_}, {reach});
  for_each_tile(frequency, [&](int, int top, int rows, bool mirrored) {
    for (int y = top; y < top + rows; ++y) input[place(y, mirrored)] = 0;
  });
}

template <class Real>
void PrunedTransform<Real>::store_group(std::size_t first, const Real* lines) {
  const std::size_t pitch = 2 * pairs_;
  for (std::size_t block = 0, pair = 0; block < blocks_.size(); ++block) {
    const std::size_t end = std::min(pairs_, pair + block_pairs_);
    for (std::size_t at = first; pair < end; ++pair, at += columns_) {
      for (std::size_t i = 0; i < group_columns; ++i) {
        const Real* re = lines + 2 * (i * pitch + pair);
        stream_halves<sizeof(Pair) / 2>(&blocks_[block][at + i], re, re + pitch);
      }
    }
  }
  finish_streams();
}

template <class Real>
void PrunedTransform<Real>::transform_columns(const Grid& grid) {
  parallel_for(columns_ / group_columns, [&](std::size_t group) {
    Scratch& scratch = scratch_[thread_index()];
    const std::size_t first = group * group_columns;
    for (std::size_t i = 0; i < std::min(group_columns, frequencies_.size() - first); ++i) {
      transform_column(grid, frequencies_[first + i], scratch, &scratch.lines[4 * i * pairs_]);
    }
    store_group(first, scratch.lines.data());
  });
}

template <class Real>
template <class Visit>
void PrunedTransform<Real>::for_each_pair(std::size_t block, const Visit& visit) {
  Scratch& scratch = scratch_[thread_index()];
  Cell* row = scratch.row.data();
  const int reach = frequencies_.empty() ? 0 : frequencies_.back();
  const auto first = static_cast<int>(2 * block * block_pairs_);
  const int end = std::min(side_, first + static_cast<int>(2 * block_pairs_));
  for (int y = first; y < end; y += 2) {
    const Pair* pairs = blocks_[block].data() + (y - first) / 2 * columns_;
    for (std::size_t column = 0; column < frequencies_.size(); ++column) {
      const Pair& pair = pairs[column];
      const int k = frequencies_[column];
      row[k] = {pair.a_re - pair.b_im, pair.a_im + pair.b_re};
      row[centring_.opposite(k)] = {pair.a_re + pair.b_im, pair.b_re - pair.a_im};
    }
    const Hints hints{reach, pairs + columns_, y + 2 < end ? columns_ * sizeof(Pair) : 0};
    visit(y, scratch.lines.data(),
          [&](const SplitLine<Real>& to) { line_.execute(scratch.row, scratch.work, to, hints); });
  }
}

template <class Real>
void PrunedTransform<Real>::run(const Grid& grid, const FftArray& image) {
  transform_columns(grid);
  parallel_for(blocks_.size(), [&](std::size_t block) {
    for_each_pair(block, [&](int y, Real* spare, const auto& transform) {
      transform({image.row<Real>(y), y + 1 < side_ ? image.row<Real>(y + 1) : spare, true});
    });
  });
}

template <class Real>
void PrunedTransform<Real>::run_once(const Grid& grid, const RowSink& sink) && {
  transform_columns(grid);
  parallel_for(blocks_.size(), [&](std::size_t block) {
    for_each_pair(block, [&](int y, Real* spare, const auto& transform) {
      transform({spare, spare + side_});
      sink(y, std::span(spare, std::min(2, side_ - y) * side_));
    });
    blocks_[block] = {};
  });
}

template <class Real>
double PrunedTransform<Real>::flops() const {
  return static_cast<double>(frequencies_.size() + pairs_) * fft_flops(side_);
}

template class PrunedTransform<float>;
template class PrunedTransform<double>;

}  // namespace fringe::fft
