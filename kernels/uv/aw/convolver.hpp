// Aw-kernels by FFT: the tables that the threads share, and the steps that one thread takes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "fringe/geometry.hpp"
#include "kernels/uv/aw/transform.hpp"

namespace fringe::uv {

// What was done.
struct AwTally {
  std::uint64_t beams = 0;         // A-kernels transformed.
  std::uint64_t products = 0;      // Of two A-kernels.
  std::uint64_t convolutions = 0;  // Of a product with w-kernels, or with the grid.
  std::uint64_t forwards = 0;      // Transforms, for any purpose.
  std::uint64_t inverses = 0;
  std::uint64_t spectrum_products = 0;
  std::uint64_t spectrum_sums = 0;
  std::uint64_t cache_hits = 0;
  std::uint64_t patch_terms = 0;  // A patch times a value, or times another patch, and summed.

  AwTally& operator+=(const AwTally& other);
  // What every tuned Aw variant puts in its record.
  std::vector<Counter> counters() const;
};

// The w-kernels in use as patches, and room for the spectra of the A-kernels in use.
template <class Real>
class AwTables {
 public:
  // Only converts. `geometry` need have no beams. Throws InputError if memory is short.
  AwTables(const Geometry& geometry, Convolution convolution, Isa isa);

  // Fills in the spectra, on the whole team. This is kernel time.
  AwTally transform_beams();

  const Transform<Real>& transform() const { return transform_; }
  bool has_beams() const { return beams_ != nullptr; }
  bool wraps() const { return convolution_ == Convolution::wrapped; }
  const Real* w_kernel(std::uint32_t index) const {
    return &w_patches_[w_slots_[index] * transform_.patch_reals()];
  }
  const Real* beam(std::uint32_t index) const {
    return &beam_spectra_[beam_slots_[index] * transform_.spectrum_reals()];
  }

  // conv(first, second), computed directly in double. REQUIRES: the support is 2.
  void smallest_product(BeamPair pair, Real* patch) const;

  double flops(const AwTally& tally) const;

 private:
  Transform<Real> transform_;
  Convolution convolution_;
  const BeamTable* beams_;
  std::vector<std::uint32_t> w_slots_;
  std::vector<std::uint32_t> beam_slots_;
  std::vector<std::uint32_t> beams_in_use_;
  Buffer<Real> w_patches_;
  Buffer<Real> beam_spectra_;
};

// One thread's. `tables` must outlive it. Pointers are to patches and spectra, as loops.hpp has
// them.
template <class Real>
class Convolver {
 public:
  explicit Convolver(const AwTables<Real>& tables);

  // The spectrum of conv(first, second), scaled so that the steps below need no normalising.
  // `patch` is scratch.
  void product(BeamPair pair, Real* patch, Real* spectrum);
  // out = conv(the product, patch), and its adjoint. `out` may be `patch`.
  void convolve(const Real* product, const Real* patch, Real* out);
  void correlate(const Real* product, const Real* patch, Real* out);

  // Several convolutions that share one inverse transform.
  void add_convolution(const Real* product, const Real* patch);
  void take_sum(Real* out);

  // Several correlations that share one forward transform.
  void hold(const Real* patch);
  void correlate_held(const Real* product, Real* out);

  // Appends the pieces of a patch or spectrum, for fetch_meanwhile().
  void list_pieces(const Real* first, std::size_t reals, std::vector<const char*>& pieces) const {
    const std::size_t step = std::size_t{64} * context_.shape.size, bytes = reals * sizeof(Real);
    for (std::size_t at = 0; at < bytes; at += step) {
      pieces.push_back(reinterpret_cast<const char*>(first) +
                       std::min(at, bytes - std::min(bytes, step)));
    }
  }
  // The next transforms bring these into the cache, but for those that earlier ones have brought.
  // REQUIRES: since the last stop_fetching(), neither end has moved back.
  void fetch_meanwhile(const char* const* first, const char* const* last) {
    context_.ahead = context_.ahead == nullptr ? first : std::max(context_.ahead, first);
    context_.ahead_end = last;
  }
  void stop_fetching() { context_.ahead = context_.ahead_end = nullptr; }

  AwTally& tally() { return tally_; }

 private:
  void count_convolution(int forwards, int inverses);

  const AwTables<Real>& tables_;
  const PatchTransforms<Real>& transforms_;
  Buffer<Real> scratch_;
  TransformContext<Real> context_;
  Buffer<Real> spectrum_;
  bool holds_sum_ = false;
  AwTally tally_;
};

}  // namespace fringe::uv
