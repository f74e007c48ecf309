// The stages of an FX correlator, each a function of its own. Real is float or double, and complex
// values are pairs of re and im. Unpacking is VoltageSource::unpack(), and the cross-multiplication
// is an XEngine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "fringe/isa.hpp"
#include "kernels/correlator/problem.hpp"
#include "kernels/correlator/rotation.hpp"

namespace fringe::correlator {

// Where a block of a stream starts, and what is left of its delay, in samples.
struct BlockStart {
  std::int64_t sample = 0;
  double fraction = 0;
};

BlockStart coarse_delay(const Problem& problem, int stream, std::int64_t block);

// The phase by which the fringe rotation turns the samples of a block.
// REQUIRES: problem.has_delays().
Turns fringe_turns(const Problem& problem, int stream, std::int64_t block);

// From the unpacked samples of a block to `length` complex values.
// REQUIRES: problem.has_fringes().
template <class Real>
void rotate_fringes(const Problem& problem, int stream, std::int64_t block, const float* samples,
                    Real* out, Isa isa);

// Transforms a block, which it may overwrite, on any thread. Both arrays start on a cache line. The
// spectrum has room for length + 1 complex values.
template <class Real>
using Transform = std::function<void(Real* block, Real* spectrum)>;

// The blocks are real if problem.has_real_fft(). A measured plan takes longer to make, may be
// faster and may round differently each time.
template <class Real>
Transform<Real> plan_transform(const Problem& problem, bool measures);

template <class Real>
void correct_fraction(const Problem& problem, double fraction, Real* spectrum, Isa isa);

// Spectra in the order [spectrum][stream][channel], each `pitch` numbers after the one before.
template <class Real>
struct SpectraTile {
  const Real* values;
  std::size_t pitch;
  int spectra;
  int streams;
};

// Copies a tile to its place in an X-engine's input of `shape`. `out` is its first value there.
template <class Real>
void turn_corner(const SpectraTile<Real>& tile, const XShape& shape, Real* out);

template <class Real>
void accumulate(std::span<const Real> visibilities, std::span<double> sums);

}  // namespace fringe::correlator
