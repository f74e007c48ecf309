#include "kernels/gridding/tuned/inner_loops.hpp"

#include "support/vector.hpp"

// Plain arrays, because std::array's functions would be shared with other instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

constexpr int max_vectors = vector_registers == 32 ? 12 : 5;
constexpr std::size_t line_bytes = 64;

void prefetch_some(Prefetches& ahead) {
  for (std::size_t at = 0; at < Prefetches::max_step; at += line_bytes) {
    __builtin_prefetch(ahead.block + at, 0, 2);
  }
  ahead.block += ahead.step;
  __builtin_prefetch(ahead.values + 2 * std::size_t{ahead.line->first}, 0, 2);
  ahead.line += ahead.line != ahead.last_line ? 1 : 0;
}

template <class Real, int Rows, int Columns>
void run_pass(const Pass<Real>& given, Prefetches& given_ahead) {
  using S = Simd<Real>;
  using Vector = typename S::Vector;
  constexpr int vectors = Rows * Columns;
  // Copies, because the stores below could alias the originals.
  const Pass<Real> pass = given;
  Prefetches ahead = given_ahead;
  const std::size_t tap_line = Rows == 1 ? pass.tap_line : Columns * S::lanes;
  const std::uint32_t* run_cell = pass.run_cells;
  const std::uint32_t* entry_tap = pass.entry_taps;
  const Real* value = pass.entry_values;

  for (const RunGroup* group = pass.groups; group != pass.groups + pass.group_count; ++group) {
    const std::size_t length = group->length;
    for (const std::uint32_t* end = run_cell + group->count; run_cell != end; ++run_cell) {
      prefetch_some(ahead);
      Vector re[vectors] = {};
      Vector im[vectors] = {};
      const std::uint32_t* const last = entry_tap + length;
      do {
        const Real* taps = pass.taps + *entry_tap;
#pragma GCC unroll 16
        for (std::size_t v = 0; v < vectors; ++v) {
          const Real* at = taps + v / Columns * 2 * tap_line + v % Columns * S::lanes;
          Vector tap_re = S::load(at);
          Vector tap_im = S::load(at + tap_line);
          hold(tap_re);
          hold(tap_im);
          re[v] += tap_re * value[0];
          im[v] += tap_re * value[1];
          re[v] += tap_im * value[1];
          im[v] -= tap_im * value[0];
        }
        value += 2;
      } while (++entry_tap != last);

      Real* cells = pass.cells + *run_cell;
      const auto add_line = [&](const Vector* sums) {
#pragma GCC unroll 16
        for (std::size_t c = 0; c < Columns; ++c) {
          S::store(cells + c * S::lanes, S::load(cells + c * S::lanes) + sums[c]);
        }
        cells += pass.cell_line;
      };
#pragma GCC unroll 16
      for (std::size_t row = 0; row < Rows; ++row) {
        add_line(re + row * Columns);
        add_line(im + row * Columns);
      }
    }
  }
  given_ahead = ahead;
}

// Walks the shapes that fit the registers until it meets the one asked for.
template <class Real, int Rows = 1, int Columns = 1>
typename InnerLoops<Real>::PassFunction find_pass(int rows, int columns) {
  if (rows == Rows && columns == Columns) return run_pass<Real, Rows, Columns>;
  if constexpr (Rows * (Columns + 1) <= max_vectors) {
    return find_pass<Real, Rows, Columns + 1>(rows, columns);
  } else if constexpr (Rows < max_vectors) {
    return find_pass<Real, Rows + 1, 1>(rows, columns);
  } else {
    return nullptr;
  }
}

template <class Real>
void gather(const double* values, const GatherLine* lines, std::size_t count, Real* entries) {
  typedef double Wide __attribute__((vector_size(16)));             // NOLINT(modernize-use-using)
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
  return {Simd<Real>::lanes, max_vectors, find_pass<Real>, gather<Real>, drain<Real>};
}
template InnerLoops<float> gridding_loops();
template InnerLoops<double> gridding_loops();

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
