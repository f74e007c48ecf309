// The X-engine in i8 as products of AMX's matrices. A word holds both parts of two spectra.
//
// A panel's first plane has (R, I) for j, with each square of 16 steps turned so that a stream is
// a row. The other two each have half of the streams for i, as (R, I) beside (I, ~R), so that real
// and imaginary sums come out in turn. Unlike −R, ~R = −R − 1 always fits a byte. What that takes
// from an imaginary part is Σ I of j, which the first plane's last vector holds.
#include <type_traits>

#include "kernels/xengine/sample_vectors.hpp"

#ifdef __AVX512F__
#include "kernels/common/transpose.hpp"
#include "support/amx.hpp"
#endif

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
#ifdef __AVX512F__
namespace {

constexpr int side = Matrices::rows;
constexpr int square_spectra = 2 * side;
using S = Simd<std::int32_t>;

Ints* panel_of(const Slab& slab, ptrdiff_t stream) {
  return static_cast<Ints*>(slab.panels) + stream / side * slab_planes * slab.pitch;
}

// `samples` has the square's first spectrum, and the others `stride` apart.
template <class Sample>
void pack_square(const Sample* samples, ptrdiff_t stride, Ints* to, ptrdiff_t pitch,
                 Ints& sum_of_im) {
  Ints steps[side];
#pragma GCC unroll 16
  for (ptrdiff_t k = 0; k < side; ++k) {
    const Halves bytes = two_spectra(samples + 2 * k * stride, samples + (2 * k + 1) * stride);
    const auto turned = Ints(bytes >> 8 | ~bytes << 8);
    steps[k] = Ints(bytes);
    to[pitch + k] = S::zip<0>(steps[k], turned);
    to[2 * pitch + k] = S::zip<1>(steps[k], turned);
    asm("vpdpbusd %1, %2, %0" : "+v"(sum_of_im) : "v"(steps[k]), "v"(Ints{} + 0x01000100));
  }
  transpose<std::int32_t>(steps);
#pragma GCC unroll 16
  for (int k = 0; k < side; ++k) to[k] = steps[k];
}

template <class Sample>
void pack(const Sample* samples, const Slab& given, Range streams) {
  const Slab slab = given;
  constexpr ptrdiff_t parts = std::is_same_v<Sample, Nibbles> ? 1 : 2;
  const ptrdiff_t stride = parts * slab.streams;
  for (ptrdiff_t first = 0; first < slab.spectra; first += square_spectra) {
    const ptrdiff_t spectra = least(square_spectra, slab.spectra - first);
    for (ptrdiff_t stream = streams.begin; stream < streams.end; stream += side) {
      Ints* const panel = panel_of(slab, stream);
      Ints sum_of_im = first == 0 ? Ints{} : panel[slab.pitch - 1];
      const Sample* from = samples + first * stride + parts * stream;
      // Lanes beyond the last stream may hold anything, since their sums are dropped.
      if ((first + square_spectra - 1) * slab.streams + stream + side <=
          slab.spectra * slab.streams) {
        pack_square(from, stride, panel + first / 2, slab.pitch, sum_of_im);
      } else {
        Sample padded[square_spectra * parts * side] = {};
        for (ptrdiff_t t = 0; t < spectra; ++t)
          __builtin_memcpy(padded + t * parts * side, from + t * stride,
                           parts * least(side, slab.streams - stream));
        pack_square(padded, parts * side, panel + first / 2, slab.pitch, sum_of_im);
      }
      panel[slab.pitch - 1] = sum_of_im;
    }
  }
}

// The sums of one panel of i with one or two of j. They are written out a few rows at a time
// between the next block's products, so that the vector units work beside the matrix unit.
class Finished {
 public:
  Finished(const Slab& slab, bool add, std::int64_t* visibilities)
      : slab_(slab), add_(add), visibilities_(visibilities) {}

  // REQUIRES: the last block is written.
  template <int Panels>
  void take(ptrdiff_t column, ptrdiff_t row) {
    Matrices::store<0>(sums_[0]);
    Matrices::store<1>(sums_[1]);
    if constexpr (Panels == 2) {
      Matrices::store<2>(sums_[0] + side);
      Matrices::store<3>(sums_[1] + side);
    }
    column_ = column;
    first_ = next_ = row;
    end_ = least(row + ptrdiff_t{Panels} * side, slab_.streams);
  }

  [[gnu::always_inline]] void write(ptrdiff_t rows) {
    using Longs = Simd<std::int64_t>::Vector;
    for (const ptrdiff_t end = least(end_, next_ + rows); next_ < end; ++next_) {
      const std::int32_t lost = panel_of(slab_, next_)[slab_.pitch - 1][next_ % side];
      std::int64_t* const to = visibilities_ + next_ * (next_ + 1) + 2 * column_;
      const ptrdiff_t count = 2 * (next_ + 1 - column_);
#pragma GCC unroll 4
      for (ptrdiff_t part = 0; part < 4; ++part) {
        if (count <= 8 * part) break;
        const auto* const words =
            reinterpret_cast<const __m256i*>(&sums_[part / 2][next_ - first_]);
        const auto wide = Longs(_mm512_maskz_cvtepi32_epi64(0xff, words[part % 2]));
        put(to + 8 * part, wide + Longs(_mm512_maskz_set1_epi64(0xaa, lost)), count - 8 * part,
            add_);
        __builtin_prefetch(to + 8 * (part + 5), 1, 2);
      }
    }
  }

 private:
  Slab slab_;
  bool add_;
  std::int64_t* visibilities_;
  ptrdiff_t column_ = 0;
  ptrdiff_t first_ = 0;
  ptrdiff_t next_ = 0;
  ptrdiff_t end_ = 0;
  Ints sums_[2][2 * side];
};

template <int Panels>
void multiply_block(const Slab& slab, ptrdiff_t column, ptrdiff_t row, Finished& finished) {
  const Ints* const of_i = panel_of(slab, column) + slab.pitch;
  const Ints* const of_j = panel_of(slab, row);
  const ptrdiff_t squares = (slab.spectra + square_spectra - 1) / square_spectra;
  const ptrdiff_t rows_each = (ptrdiff_t{2} * side + squares - 1) / squares;
  Matrices::clear<0>();
  Matrices::clear<1>();
  Matrices::clear<2>();
  Matrices::clear<3>();
  for (ptrdiff_t k = 0; k < squares * side; k += side) {
    Matrices::load<4>(of_j + k);
    Matrices::load_once<6>(of_i + k);
    Matrices::multiply_add<0, 4, 6>();
    Matrices::load_once<7>(of_i + slab.pitch + k);
    Matrices::multiply_add<1, 4, 7>();
    if constexpr (Panels == 2) {
      Matrices::load<5>(of_j + slab_planes * slab.pitch + k);
      Matrices::multiply_add<2, 5, 6>();
      Matrices::multiply_add<3, 5, 7>();
    }
    finished.write(rows_each);
  }
  finished.take<Panels>(column, row);
}

void multiply(const Slab& given, Range i, Range j, bool add, std::int64_t* visibilities) {
  const Slab slab = given;
  const Matrices registers;
  Finished finished(slab, add, visibilities);
  for (ptrdiff_t row = j.begin; row < j.end; row += ptrdiff_t{2} * side) {
    const bool has_two = row + side < j.end;
    for (ptrdiff_t column = i.begin; column < least(i.end, row + side); column += side)
      (has_two ? multiply_block<2> : multiply_block<1>)(slab, column, row, finished);
    if (has_two && i.begin <= row + side && row + side < i.end)
      multiply_block<1>(slab, row + side, row + side, finished);
  }
  finished.write(ptrdiff_t{2} * side);
}

}  // namespace
#endif

template <class Sample>
xengine::IntegerLoops<Sample> matrix_loops() {
#ifdef __AVX512F__
  return {side, vector_bytes, 2, 4, pack<Sample>, multiply, side};
#else
  return {};
#endif
}
template xengine::IntegerLoops<std::int8_t> matrix_loops();
template xengine::IntegerLoops<Nibbles> matrix_loops();

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
