// The kernel table in the form that the inner loops read.
#pragma once

#include <span>

#include "kernels/uv/tuned/chunker.hpp"
#include "support/parallel.hpp"

namespace fringe::uv {

template <class Real>
class TapSource {
 public:
  virtual ~TapSource() = default;
  virtual void start_run() {}
  // The chunk's band in TapLayout, valid until this thread's next call.
  virtual const Real* band_for(const Chunk& chunk) = 0;
  // The same, only to be prefetched.
  virtual const Real* address_of(const Chunk& chunk) const = 0;
  virtual std::size_t stored_bytes() const = 0;
};

// Calls put(offset, tap) for the real and the imaginary part of each tap of a plane, with their
// offsets in a table that starts with that plane.
template <class Put>
void lay_out(const KernelTable& kernels, std::size_t plane, const TapLayout& layout,
             const Put& put) {
  const Complex* from = kernels.kernel(plane * layout.kernels_per_plane);
  for (std::uint32_t kernel = 0; kernel < layout.kernels_per_plane; ++kernel) {
    const std::size_t start = layout.offset(kernel);
    for (const std::uint32_t place : layout.places) {
      put(start + place, from->real());
      put(start + place + layout.imaginary, from->imag());
      ++from;
    }
  }
}

template <class Real>
class PaddedTable final : public TapSource<Real> {
 public:
  // Only `planes` are filled, and take memory.
  PaddedTable(const KernelTable& kernels, std::span<const std::uint32_t> planes,
              const TapLayout& layout)
      : plane_stride_(layout.plane_stride), bytes_(layout.size(planes.size()) * sizeof(Real)) {
    require_memory(static_cast<double>(bytes_), "the padded kernel table");
    taps_.resize(layout.size(kernels.plane_w.size()));
    parallel_for(planes.size(), [&](std::size_t index) {
      Real* to = &taps_[planes[index] * plane_stride_];
      lay_out(kernels, planes[index], layout,
              [to](std::size_t at, double tap) { to[at] = static_cast<Real>(tap); });
    });
  }

  const Real* band_for(const Chunk& chunk) override { return address_of(chunk); }
  const Real* address_of(const Chunk& chunk) const override {
    return &taps_[chunk.base_plane * plane_stride_];
  }
  std::size_t stored_bytes() const override { return bytes_; }

 private:
  std::size_t plane_stride_;
  std::size_t bytes_;
  Buffer<Real> taps_;
};

}  // namespace fringe::uv
