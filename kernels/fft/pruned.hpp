// The real part of a transform is the transform of the grid's Hermitian part, and half of that
// determines the rest. Only the occupied columns of that half are transformed. Then each two real
// rows are the real and the imaginary part of one complex transform.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "fringe/fft.hpp"
#include "kernels/fft/centring.hpp"
#include "kernels/fft/line.hpp"

namespace fringe::fft {

// In ascending order, the frequencies from 0 to side / 2 whose column or its mirror image crosses
// one of `tiles`.
std::vector<int> occupied_frequencies(int side, std::span<const std::uint32_t> tiles);

template <class Real>
class PrunedTransform {
 public:
  using Cell = std::complex<Real>;
  using RowSink = std::function<void(int first_row, std::span<const Real> pixels)>;

  // Throws InputError if the transformed columns do not fit in memory.
  PrunedTransform(int side, std::span<const std::uint32_t> tiles, const LineOptions& options);

  // Both REQUIRE that `grid` is in Real, has each of the tiles, and is zero elsewhere.
  void run(const Grid& grid, const FftArray& image);
  // Calls `sink` from several threads at once, in no fixed order. It frees its memory as it goes,
  // so that the sink can have it.
  void run_once(const Grid& grid, const RowSink& sink) &&;

  double flops() const;

 private:
  // Columns that are transformed and stored together, so that they fill whole cache lines.
  static constexpr std::size_t group_columns = 128 / sizeof(Cell);

  // One column's values in rows a and b, as the real parts and then the imaginary parts.
  struct Pair {
    Real a_re, b_re, a_im, b_im;
  };
  struct Scratch {
    Buffer<Cell> column;  // These two inputs are zero wherever nothing is put.
    Buffer<Cell> row;
    Buffer<Cell> work;
    Buffer<Real> lines;  // Two for each column of a group. A zero pads an odd side.
  };

  template <class Visit>
  void for_each_tile(int frequency, const Visit& visit) const;
  void transform_column(const Grid& grid, int frequency, Scratch& scratch, Real* lines) const;
  void store_group(std::size_t first, const Real* lines);
  void transform_columns(const Grid& grid);
  // Calls visit(y, room for two rows, transform), where transform(to) writes rows y and y + 1.
  template <class Visit>
  void for_each_pair(std::size_t block, const Visit& visit);

  int side_;
  Centring<Real> centring_;
  std::vector<std::vector<int>> tops_;  // For each column of tiles, the first rows of its tiles.
  std::vector<int> frequencies_;
  std::size_t pairs_;
  std::size_t block_pairs_;
  std::size_t columns_;               // In whole groups.
  std::vector<Buffer<Pair>> blocks_;  // The transformed columns, as [block][pair][column].
  std::vector<Scratch> scratch_;      // For each thread.
  LineTransform<Real> line_;
};

}  // namespace fringe::fft
