// The leaf loops of the tuned Aw variants, compiled for each instruction set, and their data.
//
// An element is a vector of real parts followed by a vector of imaginary parts. A patch holds
// support × support taps as [strip][y] elements, with x in the lanes and zeros in the spare ones.
// Transformed along y, one convolution becomes `size` independent ones along x, which then fill the
// lanes: a spectrum is [band][kx] elements, with ky in the lanes. Frequencies are in no particular
// order. Tap i stands at (i - (support - 1) / 2) mod size, so a cyclic convolution is cut in place.
#pragma once

#include <cstddef>

#include "support/per_isa.hpp"

namespace fringe {
namespace uv {

template <class Real>
struct PatchShape {
  int support;
  int size;    // Of the transform.
  int strips;  // Vectors that hold `support` lanes.
  int bands;   // Vectors that hold `size` lanes.
  // Only for the mixed-radix transform.
  const int* radices;  // From 2, 3, 4, 5, 7 and 8; their product is `size`.
  int stages;
  const Real* roots;  // exp(-2πi k / size), real and imaginary parts in turn.
};

// One thread's.
template <class Real>
struct TransformContext {
  PatchShape<Real> shape;
  Real* scratch;  // (strips + 1) · bands · lanes + size elements that start as zero.
  // Pieces of memory, each of `size` cache lines, that will be read soon. The transform of each
  // vector of lines takes one, and asks for it a line at a time, which hides the wait for it.
  const char* const* ahead = nullptr;
  const char* const* ahead_end = nullptr;
};

// Nothing is normalised. `factor` is a spectrum. A patch may be both `in` and `out`.
template <class Real>
struct PatchTransforms {
  using Function = void (*)(TransformContext<Real>&, const Real* in, const Real* factor, Real* out);

  Function forward;                  // out = F in
  Function forward_times;            // out = factor · F in
  Function forward_times_add;        // out += factor · F in
  Function inverse;                  // out = F⁻¹ in
  Function inverse_times;            // out = F⁻¹ (factor · in)
  Function inverse_times_conjugate;  // out = F⁻¹ (conj(factor) · in)
  Function convolve;                 // out = F⁻¹ (factor · F in)
  Function correlate;                // out = F⁻¹ (conj(factor) · F in)
};

// Supports that have a prime-factor transform of this size, written out and pruned.
constexpr bool has_fixed_transform(int support, int size) {
  return (support == 15 && (size == 24 || size == 15)) || (support == 7 && size == 12);
}

// A kernel's patch and the value that goes with it.
template <class Real>
struct PatchTerm {
  const Real* patch;
  Real re, im;
};

template <class Real>
struct PatchLoops {
  using Shape = PatchShape<Real>;

  int lanes;
  // out = Σ conj(value) · patch. REQUIRES: count > 0.
  void (*sum)(const Shape&, const PatchTerm<Real>* terms, std::size_t count, Real* out);
  // The adjoint: each value = Σ patch · conj(in).
  void (*project)(const Shape&, const Real* in, PatchTerm<Real>* terms, std::size_t count);
  // A row of `cells` is `pitch` real parts and then `pitch` imaginary parts. Whole strips are used.
  // cells += conj(patch) · value
  void (*add)(const Shape&, const PatchTerm<Real>& term, Real* cells, std::size_t pitch);
  // out = conj(cells)
  void (*take)(const Shape&, const Real* cells, std::size_t pitch, Real* out);
  // out = a · b, for spectra.
  void (*multiply)(const Shape&, const Real* a, const Real* b, Real* out);
};

}  // namespace uv

FRINGE_PER_ISA(template <class Real> uv::PatchTransforms<Real> patch_transforms(int support,
                                                                                int size))
FRINGE_PER_ISA(template <class Real> uv::PatchLoops<Real> patch_loops())

}  // namespace fringe
