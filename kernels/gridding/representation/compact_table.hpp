// Kernel tables that are stored small. A thread expands the planes of a chunk just before it needs
// them, and keeps them for its next chunk, so the inner loop is the same as for every other
// variant.
#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "kernels/uv/tuned/padded_table.hpp"

namespace fringe::gridding {

// A Plane is built from (kernels, plane, layout, options...), and has bytes() and expand(layout,
// Real*).
template <class Real, class Plane>
class CompactTable final : public uv::TapSource<Real> {
 public:
  template <class... Options>
  CompactTable(const KernelTable& kernels, std::span<const std::uint32_t> used,
               const uv::Shape& shape, Options... options)
      : layout_(shape.taps), planes_(kernels.plane_w.size()), threads_(team_size()) {
    require_memory(static_cast<double>(threads_.size() * layout_.size(shape.band) * sizeof(Real) +
                                       layout_.size(used.size()) * sizeof(float)),
                   "the compact kernel table");
    parallel_for(used.size(), [&](std::size_t index) {
      planes_[used[index]] = Plane(kernels, used[index], layout_, options...);
    });
    for (Expanded& thread : threads_) {
      thread.taps.resize(layout_.size(shape.band));
      thread.planes.assign(shape.band, none);
    }
  }

  void start_run() override {
    for (Expanded& thread : threads_) std::ranges::fill(thread.planes, none);
  }

  const Real* band_for(const uv::Chunk& chunk) override {
    Expanded& own = threads_[thread_index()];
    for (std::uint32_t plane = chunk.first_plane; plane <= chunk.last_plane; ++plane) {
      const std::size_t place = plane - chunk.base_plane;
      if (std::exchange(own.planes[place], plane) != plane)
        planes_[plane].expand(layout_, &own.taps[place * layout_.plane_stride]);
    }
    return own.taps.data();
  }

  const Real* address_of(const uv::Chunk& /*chunk*/) const override {
    return threads_[thread_index()].taps.data();
  }

  std::size_t stored_bytes() const override {
    std::size_t bytes = 0;
    for (const Plane& plane : planes_) bytes += plane.bytes();
    return bytes;
  }

 private:
  static constexpr std::uint32_t none = ~0U;

  struct alignas(64) Expanded {
    Buffer<Real> taps;
    std::vector<std::uint32_t> planes;  // Which one each place holds.
  };

  uv::TapLayout layout_;
  std::vector<Plane> planes_;
  std::vector<Expanded> threads_;
};

// A plane's taps as Stored numbers. Integers count steps of the plane's largest part over their
// range.
template <class Stored>
class NarrowPlane {
 public:
  NarrowPlane() = default;
  NarrowPlane(const KernelTable& kernels, std::size_t plane, const uv::TapLayout& layout)
      : taps_(layout.size(1)) {
    double largest = std::numeric_limits<double>::min();
    uv::lay_out(kernels, plane, layout,
                [&](std::size_t, double tap) { largest = std::max(largest, std::abs(tap)); });
    if constexpr (std::is_integral_v<Stored>) unit_ = largest / std::numeric_limits<Stored>::max();
    uv::lay_out(kernels, plane, layout, [&](std::size_t at, double tap) {
      taps_[at] = static_cast<Stored>(std::is_integral_v<Stored> ? std::rint(tap / unit_) : tap);
    });
  }

  std::size_t bytes() const { return taps_.size() * sizeof(Stored); }

  template <class Real>
  void expand(const uv::TapLayout& layout, Real* out) const {
    const auto unit = static_cast<Real>(unit_);
    const std::size_t end = layout.size(1) - (layout.block_height - 1) * layout.row_stride;
    for (std::size_t at = layout.lead; at < end; ++at) out[at] = unit * taps_[at];
  }

 private:
  std::vector<Stored> taps_;
  double unit_ = 1;
};

}  // namespace fringe::gridding
