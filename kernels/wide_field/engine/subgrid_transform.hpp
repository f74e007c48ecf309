// The two-dimensional transform of a subgrid, a vector of lines at a time, in two stages of radix
// side / 16 and 16. Output k + (side / 16) i of a line is at the position 16 k + i. Only files that
// are built once per instruction set include this.
#pragma once

#define FRINGE_BUTTERFLY [[gnu::always_inline]] inline

#include "kernels/common/butterflies.hpp"
#include "kernels/common/element.hpp"
#include "kernels/common/transpose.hpp"
#include "kernels/wide_field/engine/loops.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {  // NOLINT(google-build-namespaces,cert-dcl59-cpp)

// What the factors of a transform along u are. A step is folded too, and stays in the cache.
enum class Screen { whole, folded, step, none };

template <class Real>
class SubgridTransform {
  using E = Element<Real>;
  using Vector = typename E::Vector;
  static constexpr int lanes = Simd<Real>::lanes;
  static constexpr int block = wide_field::block_cells;

 public:
  // The cells of a vector of lines, in blocks of 16.
  struct Lines {
    Real* blocks[16];
    int imaginary = lanes;  // Cells lie twice as far apart.
  };

  // Factors for the positions of one vector of lines. A folded table holds only the first half of
  // an even function, as [side / 16 + 1][8] elements.
  struct Factors {
    const E* table;
    Real sign;  // Of the imaginary parts.
  };

  SubgridTransform(int side, const Real* twiddles)
      : side_(side), radix_(side / block), twiddles_(twiddles) {}

  int groups() const { return side_ / lanes; }
  std::size_t half_stride() const { return side_ + 1; }

  // The blocks of `cells` whose bit is set, and `absent` for the others.
  Lines lines_of(E* cells, unsigned blocks, E* absent) const {
    Lines lines;
    for (int j = 0; j < radix_; ++j)
      lines.blocks[j] =
          reinterpret_cast<Real*>((blocks >> j & 1) != 0 ? cells + block * j : absent);
    return lines;
  }

  Lines lines_of(const wide_field::Patch<Real>& patch, int group) const {
    Lines lines;
    lines.imaginary = patch.imaginary;
    for (int j = 0; j < radix_; ++j)
      lines.blocks[j] = patch.cells + 2 * patch.imaginary * block * j + group * lanes;
    return lines;
  }

  // Along v. Each vector of outputs goes, transposed, to its own row of `half`.
  [[gnu::noinline, gnu::flatten]] void to_half(const Lines& lines, E* half) {
    outer_stage<true>(lines);
    const std::size_t stride = half_stride();
    for (int k = 0; k < radix_; ++k, half += block / lanes * stride) {
      E x[block];
#pragma GCC unroll 16
      for (int i = 0; i < block; ++i) x[i] = between_[k][i];
      butterfly(x);
#pragma GCC unroll 8
      for (int part = 0; part < block / lanes; ++part)
        copy_transposed(x + part * lanes, half + part * stride);
    }
  }

  [[gnu::noinline, gnu::flatten]] void from_half(const E* half, const Lines& lines) {
    const std::size_t stride = half_stride();
    for (int k = 0; k < radix_; ++k, half += block / lanes * stride) {
      E x[block];
#pragma GCC unroll 8
      for (int part = 0; part < block / lanes; ++part)
        copy_transposed(half + part * stride, x + part * lanes);
      backward_butterfly(x);
#pragma GCC unroll 16
      for (int i = 0; i < block; ++i) between_[k][i] = x[i];
    }
    outer_stage<false>(lines);
  }

  // Along u. It adds the outputs times their factors to `image`. With a step it multiplies `image`
  // instead, and with no factors it replaces that.
  template <Screen Kind>
  [[gnu::noinline, gnu::flatten]] void add_to_image(const Lines& lines, Factors factors, E* image) {
    outer_stage<true>(lines);
    for (int k = 0; k < radix_; ++k, image += block) {
      E x[block];
#pragma GCC unroll 16
      for (int i = 0; i < block; ++i) x[i] = between_[k][i];
      butterfly(x);
      if (Kind == Screen::folded) prefetch_next(factors.table, k);
#pragma GCC unroll 16
      for (int i = 0; i < block; ++i) {
        if constexpr (Kind == Screen::none) {
          image[i] = x[i];
        } else {
          const E factor = factor_at<Kind>(factors, k, i);
          image[i] = Kind == Screen::step ? x[i].plus_product(image[i], factor.re, factor.im)
                                          : image[i].plus_product(x[i], factor.re, factor.im);
        }
      }
    }
  }

  [[gnu::noinline, gnu::flatten]] void add_chain(const E* chain, Factors factors, E* image) const {
    for (int k = 0; k < radix_; ++k, image += block, chain += block) {
      prefetch_next(factors.table, k);
#pragma GCC unroll 16
      for (int i = 0; i < block; ++i) {
        const E factor = factor_at<Screen::folded>(factors, k, i);
        image[i] = image[i].plus_product(chain[i], factor.re, factor.im);
      }
    }
  }

  // It can also leave the image times its factors in `kept`.
  template <Screen Kind, bool Keeps = false>
  [[gnu::noinline, gnu::flatten]] void from_image(const E* image, Factors factors,
                                                  const Lines& lines, E* kept = nullptr) {
    for (int k = 0; k < radix_; ++k, image += block) {
      E x[block];
      if (Kind == Screen::folded) prefetch_next(factors.table, k);
#pragma GCC unroll 16
      for (int i = 0; i < block; ++i) {
        const E factor = factor_at<Kind>(factors, k, i);
        x[i] = image[i].times(factor.re, factor.im);
        if (Keeps) kept[k * block + i] = x[i];
      }
      backward_butterfly(x);
#pragma GCC unroll 16
      for (int i = 0; i < block; ++i) between_[k][i] = x[i];
    }
    outer_stage<false>(lines);
  }

 private:
  template <Screen Kind>
  E factor_at(Factors factors, int k, int i) const {
    const E* const table = factors.table;
    const E* const entry = Kind == Screen::whole ? table + k * block + i
                           : i < 8               ? table + k * 8 + i
                                                 : table + (radix_ - k) * 8 + 15 - i;
    return {entry->re, Kind == Screen::step ? entry->im : entry->im * factors.sign};
  }

  // A tower's screens do not fit in the second cache. The next lines' factors follow in the table.
  void prefetch_next(const E* table, int k) const {
    const auto* const next = reinterpret_cast<const char*>(table + (radix_ + 1) * 8 + 9 * k);
#pragma GCC unroll 18
    for (unsigned byte = 0; byte < 9 * sizeof(E); byte += 64) __builtin_prefetch(next + byte, 0, 2);
  }

  static void copy_transposed(const E* from, E* to) {
    Vector square[lanes];
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) square[i] = from[i].re;
    transpose<Real>(square);
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) to[i].re = square[i];
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) square[i] = from[i].im;
    transpose<Real>(square);
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) to[i].im = square[i];
  }

  template <bool IsForward, int Radix>
  void outer_stage_of(const Lines& lines) {
    Real* blocks[Radix];
#pragma GCC unroll 16
    for (int j = 0; j < Radix; ++j) blocks[j] = lines.blocks[j];
    const std::size_t imaginary = lines.imaginary;
    const Real* twiddle = twiddles_;
    const auto vector_at = [](Real* at) -> Vector& { return *reinterpret_cast<Vector*>(at); };
#pragma GCC unroll 1
    for (std::size_t i = 0, at = 0; i < block; ++i, at += 2 * imaginary, twiddle += 2 * Radix) {
      E x[Radix];
#pragma GCC unroll 16
      for (int j = 0; j < Radix; ++j) {
        if (IsForward) {
          x[j] = {vector_at(blocks[j] + at), vector_at(blocks[j] + at + imaginary)};
        } else {
          x[j] = between_[j][i].swapped();
          if (j > 0) x[j] = x[j].times(twiddle[2 * j], twiddle[2 * j + 1]);
        }
      }
      butterfly(x);
#pragma GCC unroll 16
      for (int j = 0; j < Radix; ++j) {
        if (IsForward) {
          between_[j][i] = j == 0 ? x[j] : x[j].times(twiddle[2 * j], twiddle[2 * j + 1]);
        } else {
          vector_at(blocks[j] + at) = x[j].im;
          vector_at(blocks[j] + at + imaginary) = x[j].re;
        }
      }
    }
  }

  template <bool IsForward>
  [[gnu::noinline, gnu::flatten]] void outer_stage(const Lines& lines) {
    with_radix<2, 4, 6, 8, 12, 16>(radix_,
                                   [&]<int Radix>() { outer_stage_of<IsForward, Radix>(lines); });
  }

  int side_;
  int radix_;
  const Real* twiddles_;
  E between_[16][block + 1];  // The odd length spreads the rows over the cache's sets.
};

}  // namespace
}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
