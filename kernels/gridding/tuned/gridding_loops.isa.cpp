#if defined(__AVX512F__)
#include <immintrin.h>
#endif

#include "kernels/gridding/tuned/pass_walk.hpp"

// Plain arrays, because std::array's functions would be shared with other instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

constexpr std::size_t width = GatherLine::width;

#if defined(__AVX512F__)
// A vector is a whole cache line, and a store across two costs more than moving the lanes does.
template <class Real>
class RowAdder {
 public:
  RowAdder(Real* cells, bool spills)
      : spills_(spills),
        shift_(reinterpret_cast<std::uintptr_t>(cells) / sizeof(Real) % S::lanes),
        start_(cells - shift_) {
    static constexpr auto count = []<int... I>(std::integer_sequence<int, I...>) {
      return Indices{(I + S::lanes)...};
    }
    (std::make_integer_sequence<int, S::lanes>());
    indices_ = reinterpret_cast<__m512i>(count - static_cast<Index>(shift_));
  }

  Real* start() const { return start_; }

  template <int Columns>
  [[gnu::always_inline]] void add(const typename Simd<Real>::Vector (&sums)[Columns],
                                  Real* row) const {
    const auto ends = joined(sums[Columns - 1], sums[0]);
    add_lanes(row, -1U << shift_, ends);
#pragma GCC unroll 16
    for (std::size_t column = 1; column < Columns; ++column) {
      Real* at = row + column * S::lanes;
      S::store(at, S::load(at) + joined(sums[column - 1], sums[column]));
    }
    if (spills_) add_lanes(row + std::size_t{Columns} * S::lanes, ~(-1U << shift_), ends);
  }

 private:
  using S = Simd<Real>;
  using Vector = typename S::Vector;
  using Index = std::conditional_t<sizeof(Real) == 8, std::int64_t, std::int32_t>;
  typedef Index Indices __attribute__((vector_size(64)));  // NOLINT(modernize-use-using)

  // The last lanes of `left`, and then the first of `right`.
  Vector joined(Vector left, Vector right) const {
    if constexpr (sizeof(Real) == 8) {
      return _mm512_permutex2var_pd(left, indices_, right);
    } else {
      return _mm512_permutex2var_ps(left, indices_, right);
    }
  }

  static void add_lanes(Real* at, unsigned lanes, Vector sums) {
    const Vector old = S::load(at);
    if constexpr (sizeof(Real) == 8) {
      S::store(at, _mm512_mask_add_pd(old, lanes, old, sums));
    } else {
      S::store(at, _mm512_mask_add_ps(old, lanes, old, sums));
    }
  }

  bool spills_;
  unsigned shift_;
  Real* start_;
  __m512i indices_;
};
#else
template <class Real>
class RowAdder {
 public:
  RowAdder(Real* cells, bool /*spills*/) : start_(cells) {}

  Real* start() const { return start_; }

  template <int Columns>
  [[gnu::always_inline]] void add(const typename Simd<Real>::Vector (&sums)[Columns],
                                  Real* row) const {
    using S = Simd<Real>;
#pragma GCC unroll 16
    for (std::size_t column = 0; column < Columns; ++column) {
      S::store(row + column * S::lanes, S::load(row + column * S::lanes) + sums[column]);
    }
  }

 private:
  Real* start_;
};
#endif

// sum += a · b, or sum -= a · b. Left to itself, GCC moves the sums of a strip from register to
// register, and the loop then waits for its instructions.
template <class Real, bool Subtracts, class Vector>
[[gnu::always_inline]] inline void multiply_add(Vector& sum, Vector a, Vector b) {
#if defined(__AVX512F__)
  if constexpr (sizeof(Real) == 8 && Subtracts)
    asm("vfnmadd231pd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  if constexpr (sizeof(Real) == 8 && !Subtracts)
    asm("vfmadd231pd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  if constexpr (sizeof(Real) == 4 && Subtracts)
    asm("vfnmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  if constexpr (sizeof(Real) == 4 && !Subtracts)
    asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
  sum = Subtracts ? sum - a * b : sum + a * b;
#endif
}

// The cells of one run, while they are in registers.
template <class Real, int Rows, int Columns>
class Sums {
 public:
  Sums(const Pass<Real>& pass, std::size_t offset)
      : adder_(pass.cells + offset, pass.spills), cells_(adder_.start()), line_(pass.cell_line) {}

  [[gnu::always_inline]] void start(const Real* /*value*/) {
    if constexpr (!slides) return;
#pragma GCC unroll 16
    for (int at = 0; at < Rows * Columns; ++at)
      re_[at / Columns][at % Columns] = im_[at / Columns][at % Columns] = Vector{};
  }

  // The first entry multiplies where the others add, which saves clearing the registers.
  template <bool First>
  [[gnu::always_inline]] void take(const Real* taps, std::size_t line, std::size_t row_step,
                                   const Real* value) {
    const Vector real = value[0] - Vector{};
    const Vector imaginary = value[1] - Vector{};
    for_each_tap<Real, Rows, Columns>(
        taps, line,
        row_step, [&](int row, int column, int part, Vector tap) __attribute__((always_inline)) {
          Vector& re = re_[row][column];
          Vector& im = im_[row][column];
          if (First && part == 0) {
            re = tap * real;
            im = tap * imaginary;
          } else {
            multiply_add<Real, false>(re, tap, part == 0 ? real : imaginary);
            if (part == 0) multiply_add<Real, false>(im, tap, imaginary);
            if (part == 1) multiply_add<Real, true>(im, tap, real);
          }
          hold(re, im);
        });
  }

  [[gnu::always_inline]] void slide() {
    add_row(0);
    move_up(re_);
    move_up(im_);
#pragma GCC unroll 16
    for (int column = 0; column < Columns; ++column)
      re_[Rows - 1][column] = im_[Rows - 1][column] = Vector{};
  }

  [[gnu::always_inline]] void finish() {
#pragma GCC unroll 16
    for (int row = 0; row < Rows; ++row) add_row(row);
  }

 private:
  using S = Simd<Real>;
  using Vector = typename S::Vector;

  [[gnu::always_inline]] void add_row(int row) {
    hold_address(cells_);
    adder_.add(re_[row], cells_);
    cells_ += line_;
    hold_address(cells_);
    adder_.add(im_[row], cells_);
    cells_ += line_;
  }

  RowAdder<Real> adder_;
  Real* cells_;
  std::size_t line_;
  Vector re_[Rows][Columns];
  Vector im_[Rows][Columns];
};

template <class Real>
void gather(const double* values, const GatherLine* lines, std::size_t count, Real* entries) {
  for (const GatherLine* line = lines; line != lines + count; ++line) {
    __builtin_prefetch(values + 2 * std::size_t{line[GatherLine::ahead].first}, 0, 2);
    const double* from = values + 2 * std::size_t{line->first};
#pragma GCC unroll 4
    for (std::size_t k = 0; k < width; ++k) {
      add_pair(
          entries + 2 * std::size_t{line->entry[k]},
          __builtin_convertvector(Pair<double>::load(from + 2 * k), typename Pair<Real>::Vector));
    }
  }
}

template <class Real>
void gather_packed(const PackedLine* packed, const GatherLine* lines, std::size_t count,
                   Real* entries) {
  for (const GatherLine* line = lines; line != lines + count; ++line) {
    __builtin_prefetch(packed + line[GatherLine::ahead].first / width, 0, 2);
    const PackedLine& from = packed[(line->first + width - 1) / width];
    Real parts[2 * width];
    for (std::size_t k = 0; k < 2 * width; ++k)
      parts[k] = from.parts[k] * static_cast<Real>(from.unit);
#pragma GCC unroll 4
    for (std::size_t k = 0; k < width; ++k) {
      add_pair(entries + 2 * std::size_t{line->entry[k]}, Pair<Real>::load(parts + 2 * k));
    }
  }
}

void pack(const double* values, std::size_t count, PackedLine* packed) {
  // NOLINTBEGIN(modernize-use-using)
  typedef double Doubles __attribute__((vector_size(32)));
  typedef float Floats __attribute__((vector_size(16)));
  typedef int Ints __attribute__((vector_size(16)));
  typedef std::int16_t Shorts __attribute__((vector_size(8)));
  // NOLINTEND(modernize-use-using)
  const auto larger = [](Floats a, Floats b) { return a > b ? a : b; };
  for (PackedLine* line = packed; line != packed + count; ++line, values += 2 * width) {
    Doubles given[2];
    __builtin_memcpy(given, values, sizeof given);
    const Floats halves[2] = {__builtin_convertvector(given[0], Floats),
                              __builtin_convertvector(given[1], Floats)};
    Floats largest = larger(larger(halves[0], -halves[0]), larger(halves[1], -halves[1]));
    largest = larger(largest, __builtin_shufflevector(largest, largest, 2, 3, 0, 1));
    largest = larger(largest, __builtin_shufflevector(largest, largest, 1, 0, 3, 2));
    const Floats unit = larger(largest * (1.0F / 32'767), Floats{} + 0x1p-126F);
    line->unit = unit[0];
    for (std::size_t half = 0; half < 2; ++half) {
      // Adding and taking away 1.5 · 2^23 rounds to a whole number.
      const Floats rounded = (halves[half] / unit + 0x1.8p23F) - 0x1.8p23F;
      const Shorts parts = __builtin_convertvector(__builtin_convertvector(rounded, Ints), Shorts);
      __builtin_memcpy(line->parts + half * width, &parts, sizeof parts);
    }
  }
}

template <class Real>
void drain(const SplitCells<Real>& given, Real* out, std::size_t stride) {
  const SplitCells<Real> cells = given;
  for (std::size_t row = 0; row < cells.height; ++row) {
    Real* __restrict real = cells.first + 2 * cells.line * row;
    Real* __restrict imaginary = real + cells.line;
    Real* __restrict to = out + 2 * stride * row;
    for (std::size_t i = 0; i < 2 * cells.width; i += 64 / sizeof(Real))
      __builtin_prefetch(to + 8 * stride + i, 1);
    in_whole_vectors<Real>(cells.width, [&](std::size_t i, auto simd) {
      using S = decltype(simd);
      const auto [low, high] = S::interleave(S::load(real + i), S::load(imaginary + i));
      S::store(to + 2 * i, S::load(to + 2 * i) + low);
      S::store(to + 2 * i + S::lanes, S::load(to + 2 * i + S::lanes) + high);
      S::store(real + i, typename S::Vector{});
      S::store(imaginary + i, typename S::Vector{});
    });
  }
}

}  // namespace

template <class Real>
GriddingLoops<Real> gridding_loops() {
  return {passes_of < Sums,
          Real,
          slides ? 12 : vector_registers / 4,
          vector_registers == 32 ? 12 : 6 > (),
          gather<Real>,
          gather_packed<Real>,
          pack,
          drain<Real>};
}
template GriddingLoops<float> gridding_loops();
template GriddingLoops<double> gridding_loops();

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
