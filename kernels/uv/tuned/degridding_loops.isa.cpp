#include "kernels/uv/tuned/slice_loops.hpp"

// Plain arrays, because std::array's functions would be shared with other instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

// Vectors of cells. Beside them, registers must hold a tap and the four sums of an entry.
constexpr int max_vectors = vector_registers == 32 ? 12 : 5;
// Up to so many, there is room for a second set of sums, which a sliding window needs to hide an
// FMA's latency.
constexpr int two_set_vectors = 10;
constexpr int usual_vectors = sliding_window ? two_set_vectors : max_vectors;

// The sum of the complex numbers in a vector.
template <class Real, int Lanes>
[[gnu::always_inline]] inline typename Pair<Real>::Vector sum_of_pairs(
    typename Simd<Real, Lanes>::Vector pairs) {
  if constexpr (Lanes == 2) {
    return pairs;
  } else {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return sum_of_pairs<Real, Lanes / 2>(
          __builtin_shufflevector(pairs, pairs, I...) +
          __builtin_shufflevector(pairs, pairs, (I + Lanes / 2)...));
    }
    (std::make_integer_sequence<int, Lanes / 2>());
  }
}

// The cells of one group, while they are in registers.
template <class Real, int Rows, int Columns, bool Edge>
class Cells {
  static_assert(!Edge);

 public:
  static constexpr int tap_vectors = 2 * Rows * Columns;

  Cells(const SliceArgs<Real>& args, std::size_t offset)
      : cells_(args.cells + offset), line_(args.cell_line) {}

  [[gnu::always_inline]] void start(Real* value) {
    pending_entry_ = value;
#pragma GCC unroll 16
    for (int row = 0; row < Rows; ++row) load_row(row);
  }

  [[gnu::always_inline]] void next_row() {
    move_up(re_);
    move_up(im_);
    load_row(Rows - 1);
  }

  // Many sums, so that a multiply-add need not wait for the one before. A strip also leaves the
  // end of each entry to the next, which then has work to overlap it with.
  template <bool First>
  [[gnu::always_inline]] void take(const Real* taps, std::size_t line, std::size_t row_step,
                                   Real* value) {
    constexpr int sets =
        sliding_window && Rows * Columns > 4 && Rows * Columns <= two_set_vectors ? 2 : 1;
    Vector sums[sets][4];
    for_each_tap<Real, Rows, Columns>(
        taps, line,
        row_step, [&](int row, int column, int part, Vector tap) __attribute__((always_inline)) {
          const int at = row * Columns + column;
          Vector& with_re = sums[at % sets][2 * part];
          Vector& with_im = sums[at % sets][2 * part + 1];
          with_re = at < sets ? tap * re_[row][column] : with_re + tap * re_[row][column];
          with_im = at < sets ? tap * im_[row][column] : with_im + tap * im_[row][column];
          hold(with_re, with_im);
        });
    Vector re = sums[0][0] - sums[0][3];
    Vector im = sums[0][1] + sums[0][2];
    if constexpr (sets == 2) {
      re += sums[1][0] - sums[1][3];
      im += sums[1][1] + sums[1][2];
    }
    if constexpr (sliding_window) add_pending();
    pending_ = [&]<int... I>(std::integer_sequence<int, I...>) {
      return __builtin_shufflevector(re, im, (I + I % 2 * S::lanes)...) +
             __builtin_shufflevector(re, im, ((I ^ 1) + I % 2 * S::lanes)...);
    }
    (std::make_integer_sequence<int, S::lanes>());
    pending_entry_ = value;
    if constexpr (!sliding_window) add_pending();
  }

  [[gnu::always_inline]] void finish() const {
    if constexpr (sliding_window) add_pending();
  }

 private:
  using S = Simd<Real>;
  using Vector = typename S::Vector;

  [[gnu::always_inline]] void load_row(int row) {
    hold_address(cells_);
#pragma GCC unroll 16
    for (std::size_t column = 0; column < Columns; ++column) {
      re_[row][column] = S::load(cells_ + column * S::lanes);
      im_[row][column] = S::load(cells_ + line_ + column * S::lanes);
      hold(re_[row][column], im_[row][column]);
    }
    cells_ += 2 * line_;
  }

  [[gnu::always_inline]] void add_pending() const {
    add_pair(pending_entry_, sum_of_pairs<Real, S::lanes>(pending_));
  }

  Vector pending_{};  // Complex numbers that sum to an entry's share.
  Real* pending_entry_ = nullptr;
  const Real* cells_;
  std::size_t line_;
  Vector re_[Rows][Columns];
  Vector im_[Rows][Columns];
};

template <class Real>
void scatter(const Real* entries, std::size_t own, const GatherLine* lines, std::size_t count,
             double* values) {
  double nowhere[2];
  for (const GatherLine* line = lines; line != lines + count; ++line) {
    __builtin_prefetch(values + 2 * std::size_t{line[GatherLine::ahead].first}, 0, 2);
#pragma GCC unroll 4
    for (std::size_t k = 0; k < GatherLine::width; ++k) {
      const std::size_t entry = line->entry[k];
      // Chosen without a branch, which could not be predicted.
      double* to = values + 2 * (line->first + k);
      hold_address(to);
      to = entry < own ? to : nowhere;
      hold_address(to);
      Pair<double>::store(
          to, __builtin_convertvector(Pair<Real>::load(entries + 2 * entry), Pair<double>::Vector));
    }
  }
}

template <class Real>
void fill(const SplitCells<Real>& given, const Real* in, std::size_t stride) {
  const SplitCells<Real> cells = given;
  for (std::size_t row = 0; row < cells.height; ++row) {
    Real* real = cells.first + 2 * cells.line * row;
    const Real* from = in + 2 * stride * row;
    for (std::size_t i = 0; i < 2 * cells.width; i += 64 / sizeof(Real))
      __builtin_prefetch(from + 8 * stride + i);
    in_whole_vectors<Real>(cells.width, [&](std::size_t i, auto simd) {
      using S = decltype(simd);
      const auto low = S::load(from + 2 * i), high = S::load(from + 2 * i + S::lanes);
      S::store(real + i, S::template unzip<0>(low, high));
      S::store(real + cells.line + i, S::template unzip<1>(low, high));
    });
  }
}

}  // namespace

template <class Real>
uv::DegriddingLoops<Real> degridding_loops() {
  return {slice_loops<Cells, Real, usual_vectors, max_vectors, false>(), scatter<Real>, fill<Real>};
}
template uv::DegriddingLoops<float> degridding_loops();
template uv::DegriddingLoops<double> degridding_loops();

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
