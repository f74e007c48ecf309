// The real part of a transform is the transform of the grid's Hermitian part, and half of that
// determines the rest. Only the occupied columns of that half are transformed. Then each two real
// rows are the real and the imaginary part of one complex transform, which FFTW does faster than
// two real ones.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/fft/centring.hpp"
#include "kernels/fft/plan.hpp"

namespace fringe::fft {

// In ascending order, the frequencies from 0 to side / 2 whose column or its mirror image crosses
// one of `tiles`.
std::vector<int> occupied_frequencies(int side, std::span<const std::uint32_t> tiles);

template <class Real>
class PrunedTransform {
 public:
  using Cell = std::complex<Real>;
  // Takes row `y` as the real parts and row y + 1, if the image has it, as the imaginary parts.
  // Several threads call it at once, in no fixed order.
  using PairSink = std::function<void(int y, std::span<const Cell> pair)>;
  // `freed` hands each block of rows' memory back when it is done, and allows only one run().
  enum class Memory { kept, freed };

  // `effort` is FFTW's. Throws InputError if the transformed columns do not fit in memory.
  PrunedTransform(int side, std::span<const std::uint32_t> tiles, unsigned effort, Memory memory);

  // REQUIRES: `grid` is in Real, has each of the tiles, and is zero elsewhere.
  void run(const Grid& grid, const PairSink& sink);
  double flops() const;

 private:
  // Columns that are transformed and stored together, so that they fill whole cache lines.
  static constexpr std::size_t group_columns = 64 / sizeof(Cell);

  struct Scratch {
    Buffer<Cell> column;  // These two inputs are zero wherever nothing is put.
    Buffer<Cell> pair;
    std::vector<Buffer<Cell>> outputs;
  };

  template <class Visit>
  void for_each_tile(int frequency, const Visit& visit) const;
  void transform_column(const Grid& grid, int frequency, Buffer<Cell>& input, Cell* output) const;
  void transform_group(const Grid& grid, std::size_t first, Scratch& scratch);
  void transform_block(std::size_t block, Scratch& scratch, const PairSink& sink);

  int side_;
  Memory memory_;
  Centring<Real> centring_;
  std::vector<std::vector<int>> tops_;  // For each column of tiles, the first rows of its tiles.
  std::vector<int> frequencies_;
  std::size_t pairs_;
  std::size_t block_pairs_;
  std::size_t pair_cells_;
  // The transformed columns, as [block][pair in block][column][row in pair].
  std::vector<Buffer<Cell>> blocks_;
  std::vector<Scratch> scratch_;  // For each thread.
  Plan<Real> plan_;
};

}  // namespace fringe::fft
