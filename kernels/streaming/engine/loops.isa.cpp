#include "kernels/streaming/engine/loops.hpp"

#include <utility>

#include "support/vector.hpp"

// Plain arrays, because std::array's functions would be shared with other instruction sets.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

using streaming::Group;
using streaming::SliceArgs;

// Each vector of cells takes two registers.
constexpr int max_vectors = vector_registers == 32 ? 12 : 6;
constexpr int max_rows = 2;

// Vectors of complex numbers, with real and imaginary parts in turn.
template <class Real, class Lanes = std::make_index_sequence<Simd<Real>::lanes>>
struct Pairs;
template <class Real, std::size_t... Lane>
struct Pairs<Real, std::index_sequence<Lane...>> : Simd<Real> {
  using Vector = typename Simd<Real>::Vector;
  static constexpr std::size_t count = sizeof...(Lane);

  static Vector swapped(Vector v) { return __builtin_shufflevector(v, v, (Lane ^ 1)...); }
  static Vector signs() { return Vector{Real(Lane % 2 == 0 ? -1 : 1)...}; }
  // The sum of each pair of `real` and that of `imaginary`, as a pair.
  static Vector folded(Vector real, Vector imaginary) {
    return __builtin_shufflevector(real, imaginary, (Lane % 2 == 0 ? Lane : count + Lane)...) +
           __builtin_shufflevector(real, imaginary,
                                   (Lane % 2 == 0 ? Lane + 1 : count + Lane - 1)...);
  }
};

// Calls visit(index of the vector, its address) for Rows × Columns vectors.
template <int Rows, int Columns, class Real, class Visit>
[[gnu::always_inline]] inline void for_each_vector(Real* row, std::size_t step,
                                                   const Visit& visit) {
  constexpr std::size_t lanes = vector_bytes / sizeof(Real);
#pragma GCC unroll 2
  for (int j = 0; j < Rows; ++j, row += step) {
    hold_address(row);
#pragma GCC unroll 12
    for (int i = 0; i < Columns; ++i) visit(j * Columns + i, row + i * lanes);
  }
}

// Sums taps times real parts apart from taps times imaginary parts, so that only the end of a group
// has to move anything between lanes.
template <class Real, int Rows, int Columns>
struct GridRegisters {
  using P = Pairs<Real>;
  static constexpr std::size_t value_step = 2;

  [[gnu::always_inline]] void begin(const Real* /*cells*/, std::size_t /*step*/) {}

  template <bool First>
  [[gnu::always_inline]] void take(const Real* taps, std::size_t step, const Real* value) {
    const Real re = value[0];
    const Real im = value[1];
    for_each_vector<Rows, Columns>(taps, step, [&](int n, const Real* at) {
      typename P::Vector tap = P::load(at);
      hold(tap);
      if constexpr (First) {
        by_real[n] = tap * re;
        by_imaginary[n] = tap * im;
      } else {
        by_real[n] += tap * re;
        by_imaginary[n] += tap * im;
      }
      hold(by_real[n], by_imaginary[n]);
    });
  }

  [[gnu::always_inline]] void end(Real* cells, std::size_t step) const {
    for_each_vector<Rows, Columns>(cells, step, [&](int n, Real* at) {
      P::store(at, P::load(at) + (by_real[n] + P::swapped(by_imaginary[n]) * P::signs()));
    });
  }

  typename P::Vector by_real[Rows * Columns];
  typename P::Vector by_imaginary[Rows * Columns];
};

// Holds the cells, and the cells times -i. Their products with a tap sum to the real and the
// imaginary part of the value.
template <class Real, int Rows, int Columns>
struct DegridRegisters {
  using P = Pairs<Real>;
  static constexpr std::size_t value_step = P::lanes;

  [[gnu::always_inline]] void begin(const Real* from, std::size_t step) {
    for_each_vector<Rows, Columns>(from, step, [&](int n, const Real* at) {
      cells[n] = P::load(at);
      turned[n] = P::swapped(cells[n]) * -P::signs();
      hold(cells[n], turned[n]);
    });
  }

  template <bool First>
  [[gnu::always_inline]] void take(const Real* taps, std::size_t step, Real* value) const {
    // A long sum is cut in two, so that fewer of its steps wait for each other.
    constexpr int chains = Rows * Columns >= 8 ? 2 : 1;
    typename P::Vector real[chains]{};
    typename P::Vector imaginary[chains]{};
    for_each_vector<Rows, Columns>(taps, step, [&](int n, const Real* at) {
      typename P::Vector tap = P::load(at);
      hold(tap);
      const int chain = n % chains;
      real[chain] = n < chains ? tap * cells[n] : real[chain] + tap * cells[n];
      imaginary[chain] = n < chains ? tap * turned[n] : imaginary[chain] + tap * turned[n];
    });
    if constexpr (chains == 2) {
      real[0] += real[1];
      imaginary[0] += imaginary[1];
    }
    P::store(value, P::load(value) + P::folded(real[0], imaginary[0]));
  }

  [[gnu::always_inline]] void end(Real* /*cells*/, std::size_t /*step*/) const {}

  typename P::Vector cells[Rows * Columns];
  typename P::Vector turned[Rows * Columns];
};

template <class Registers, int Rows, class Real>
[[gnu::flatten]] void convolve_slice(const SliceArgs<Real>& given) {
  // A copy, because the stores below could alias the original.
  SliceArgs<Real> args = given;
  for (; args.rows > 0; args.rows -= Rows) {
    const std::uint32_t* entry = args.entry_taps;
    Real* value = args.entry_values;
    for (const Group* group = args.groups; group != args.groups + args.group_count; ++group) {
      const std::uint32_t* const last = entry + group->entries;
      Registers registers;
      registers.begin(args.cells + group->cell, args.cell_row);
      const auto take = [&]<bool First>() {
        __builtin_prefetch(args.ahead, 0, 2);
        __builtin_prefetch(args.ahead + SliceArgs<Real>::max_ahead_step / 2, 0, 2);
        args.ahead += args.ahead_step;
        registers.template take<First>(args.taps + *entry++, args.tap_row, value);
        value += Registers::value_step;
      };
      take.template operator()<true>();
      while (entry != last) take.template operator()<false>();
      registers.end(args.cells + group->cell, args.cell_row);
    }
    args.taps += Rows * args.tap_row;
    args.cells += Rows * args.cell_row;
  }
}

// Walks the shapes that fit the registers until it meets the one asked for.
template <class Real, int Rows = 1, int Columns = 1>
typename streaming::Loops<Real>::Function find_loop(bool is_gridding, int rows, int columns) {
  if (rows == Rows && columns == Columns) {
    return is_gridding ? convolve_slice<GridRegisters<Real, Rows, Columns>, Rows, Real>
                       : convolve_slice<DegridRegisters<Real, Rows, Columns>, Rows, Real>;
  }
  constexpr bool is_widest = Rows * (Columns + 1) > max_vectors;
  if constexpr (is_widest && Rows == max_rows) {
    return nullptr;
  } else {
    return find_loop<Real, Rows + (is_widest ? 1 : 0), (is_widest ? 1 : Columns + 1)>(
        is_gridding, rows, columns);
  }
}

}  // namespace

template <class Real>
streaming::Loops<Real> streaming_loops() {
  return {Simd<Real>::lanes, max_rows, max_vectors, find_loop<Real>};
}
template streaming::Loops<float> streaming_loops();
template streaming::Loops<double> streaming_loops();

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
