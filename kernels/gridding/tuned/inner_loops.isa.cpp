#include "kernels/gridding/tuned/inner_loops.hpp"

#include "support/vector.hpp"

// Plain arrays, because std::array's functions would be shared with other instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

constexpr int max_vectors = vector_registers == 32 ? 12 : 6;
constexpr std::size_t line_bytes = 64;

// The cells of one run, while they are in registers.
template <class Real, int Rows, int Columns>
class Sums {
 public:
  // The first entry multiplies where the others add, which saves clearing the registers.
  template <bool First>
  [[gnu::always_inline]] void add(const Real* taps, std::size_t line, std::size_t row_step,
                                  const Real* value) {
#pragma GCC unroll 16
    for (std::size_t row = 0; row < Rows; ++row, taps += row_step) {
      hold_address(taps);
#pragma GCC unroll 16
      for (std::size_t column = 0; column < Columns; ++column) {
        Vector& re = re_[row][column];
        Vector& im = im_[row][column];
        Vector tap = S::load(taps + column * S::lanes);
        hold(tap);
        if constexpr (First) {
          re = tap * value[0];
          im = tap * value[1];
        } else {
          re += tap * value[0];
          im += tap * value[1];
        }
        hold(re, im);
        tap = S::load(taps + line + column * S::lanes);
        hold(tap);
        re += tap * value[1];
        im -= tap * value[0];
        hold(re, im);
      }
    }
  }

  [[gnu::always_inline]] void add_to(Real* cells, std::size_t line) const {
#pragma GCC unroll 32
    for (std::size_t half = 0; half < std::size_t{2} * Rows; ++half, cells += line) {
      hold_address(cells);
#pragma GCC unroll 16
      for (std::size_t column = 0; column < Columns; ++column) {
        Real* at = cells + column * S::lanes;
        S::store(at, S::load(at) + (half % 2 == 0 ? re_ : im_)[half / 2][column]);
      }
    }
  }

 private:
  using S = Simd<Real>;
  using Vector = typename S::Vector;

  Vector re_[Rows][Columns];
  Vector im_[Rows][Columns];
};

template <class Real, int Rows, int Columns, bool WholeRows>
void run_pass(const Pass<Real>& given) {
  // A copy, because the stores below could alias the original.
  const Pass<Real> pass = given;
  const std::size_t tap_line = WholeRows ? Columns * Simd<Real>::lanes : pass.tap_line;
  const char* block = pass.ahead.block;
  const char* line = reinterpret_cast<const char*>(pass.ahead.lines);
  const std::uint32_t* run_cell = pass.run_cells;
  const std::uint32_t* entry_tap = pass.entry_taps;
  const Real* value = pass.entry_values;

  for (const RunGroup* group = pass.groups; group != pass.groups + pass.group_count; ++group) {
    const std::size_t length = group->length;
    for (const std::uint32_t* end = run_cell + group->count; run_cell != end; ++run_cell) {
      for (std::size_t at = 0; at < Prefetches::max_block_step; at += line_bytes) {
        __builtin_prefetch(block + at, 0, 2);
      }
      block += pass.ahead.block_step;
      __builtin_prefetch(
          pass.ahead.values + 2 * std::size_t{reinterpret_cast<const GatherLine*>(line)->first}, 0,
          2);
      line += pass.ahead.line_step;

      Sums<Real, Rows, Columns> sums;
      const std::uint32_t* const last = entry_tap + length;
      sums.template add<true>(pass.taps + *entry_tap, tap_line, pass.tap_row, value);
      for (value += 2; ++entry_tap != last; value += 2) {
        hold_address(value);
        sums.template add<false>(pass.taps + *entry_tap, tap_line, pass.tap_row, value);
      }
      sums.add_to(pass.cells + *run_cell, pass.cell_line);
    }
  }
}

// Walks the shapes that fit the registers until it meets the one asked for.
template <class Real, int Rows = 1, int Columns = 1>
typename InnerLoops<Real>::PassFunction find_pass(int rows, int columns, bool whole_rows) {
  if (rows == Rows && columns == Columns) {
    return whole_rows ? run_pass<Real, Rows, Columns, true> : run_pass<Real, 1, Columns, false>;
  }
  if constexpr (Rows * (Columns + 1) <= max_vectors) {
    return find_pass<Real, Rows, Columns + 1>(rows, columns, whole_rows);
  } else if constexpr (Rows < max_vectors) {
    return find_pass<Real, Rows + 1, 1>(rows, columns, whole_rows);
  } else {
    return nullptr;
  }
}

template <class Real>
void gather(const double* values, const GatherLine* lines, std::size_t count, Real* entries) {
  typedef double Wide __attribute__((vector_size(16)));              // NOLINT(modernize-use-using)
  typedef Real Pair __attribute__((vector_size(2 * sizeof(Real))));  // NOLINT(modernize-use-using)
  for (const GatherLine* line = lines; line != lines + count; ++line) {
    const double* from = values + 2 * std::size_t{line->first};
#pragma GCC unroll 4
    for (std::size_t k = 0; k < GatherLine::width; ++k) {
      Real* to = entries + 2 * std::size_t{line->entry[k]};
      Wide value;
      Pair sum;
      __builtin_memcpy(&value, from + 2 * k, sizeof value);
      __builtin_memcpy(&sum, to, sizeof sum);
      sum += __builtin_convertvector(value, Pair);
      __builtin_memcpy(to, &sum, sizeof sum);
    }
  }
}

template <class Real>
void drain(Real* __restrict real, Real* __restrict imaginary, std::size_t count,
           Real* __restrict out) {
  for (std::size_t i = 0; i < count; ++i) {
    out[2 * i] += real[i];
    out[2 * i + 1] += imaginary[i];
    real[i] = 0;
    imaginary[i] = 0;
  }
}

}  // namespace

template <class Real>
InnerLoops<Real> gridding_loops() {
  return {Simd<Real>::lanes, vector_registers / 4, max_vectors,
          find_pass<Real>,   gather<Real>,         drain<Real>};
}
template InnerLoops<float> gridding_loops();
template InnerLoops<double> gridding_loops();

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
