#include "kernels/uv/tuned/shape.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "fringe/error.hpp"
#include "support/caches.hpp"
#include "support/parallel.hpp"

namespace fringe::uv {
namespace {

constexpr std::size_t max_offset = std::numeric_limits<std::uint32_t>::max();
constexpr std::size_t slots_bytes = std::size_t{4} << 20;

constexpr std::uint32_t round_up(std::uint32_t count, std::uint32_t step) {
  return (count + step - 1) / step * step;
}

// A cell's group grows with the planes of a band, and so do the taps that the caches must hold.
// Neighbouring cells use only some of the planes, so a slice may exceed the second cache a little.
// Every chunk goes through all slices, which should stay in a core's share of the third.
std::size_t planes_in_band(const TapLayout& taps, std::size_t real_bytes) {
  constexpr std::size_t third_cache_bytes = std::size_t{4} << 20;
  constexpr std::size_t most_planes = 32;  // With more, a group gains no more.
  const std::size_t slice_room = std::max(l2_cache_bytes(), 512L << 10) * 5 / 4;
  const std::size_t by_slice = slice_room / (taps.slices.back().fetch_count * real_bytes);
  const std::size_t by_plane = 1 + third_cache_bytes / (taps.plane_stride * real_bytes);
  return std::clamp<std::size_t>(std::min(by_slice, std::max<std::size_t>(by_plane, 3)), 1,
                                 most_planes);
}

// Sharing a group halves the additions to the cells. A shift to the right is free where the rows
// have padding; a shift down costs one more row.
TapLayout choose_layout(const KernelTable& kernels, const LoopTraits& loops, int vectors,
                        const std::string& block) {
  if (block != "auto") return {kernels, loops, vectors, block.front() - '0', block.back() - '0'};
  if (!loops.writes_cells) return {kernels, loops, vectors, 1, 1};
  return {kernels, loops, vectors, 2,
          kernels.support >= 12 && kernels.support % loops.lanes == 0 ? 2 : 1};
}

}  // namespace

std::vector<Counter> Shape::counters() const {
  const auto chosen = [](const char* name, std::uint32_t value, const char* unit) {
    return Counter{name, value, unit};
  };
  return {chosen("tile_used", tile, "cells"), chosen("band_used", band, "planes"),
          chosen("chunk_used", chunk, "visibilities")};
}

std::vector<Parameter> shape_parameters() {
  Parameter tile =
      Parameter::power_of_two("tile", 0, 16, 1024, "Side of a bucket's tile, in cells");
  Parameter band = Parameter::integer("band", 0, 1, 1024, "W-planes that share a bucket");
  Parameter chunk = Parameter::integer("chunk", 0, 16, Shape::max_chunk,
                                       "Visibilities taken through the kernel rows together");
  Parameter vectors =
      Parameter::integer("vectors", 0, 1, 12, "Most vectors of cells held in registers at once");
  std::vector<Parameter> all{tile, band, chunk, vectors};
  for (Parameter& parameter : all) parameter.zero_chooses = true;
  all.push_back(
      Parameter::choice("block", {"auto", "1x1", "2x1", "1x2", "2x2"},
                        "Columns and rows of cells that share their sums; not with AVX-512"));
  all.push_back(Parameter::choice("outermost", {"auto", "w", "uv"},
                                  "Whether buckets are sorted first by band or by tile"));
  return all;
}

Shape choose_shape(const Geometry& geometry, const Settings& settings, const LoopTraits& loops) {
  const auto given_or = [&](const char* name, std::size_t chosen) {
    return static_cast<std::uint32_t>(settings.integer(name) == 0 ? chosen
                                                                  : settings.integer(name));
  };
  const int vectors =
      std::min(static_cast<int>(given_or("vectors", loops.usual_vectors)), loops.max_vectors);
  const Isa isa = isa_named(settings.text("isa"));
  Shape shape{loops, choose_layout(*geometry.kernels, loops, vectors, settings.text("block")), isa,
              FRINGE_FOR_ISA(isa, item_loops)()};
  const TapLayout& taps = shape.taps;
  const std::size_t planes = geometry.kernels->plane_w.size();
  const std::size_t count = geometry.footprints.size();

  // Tile by tile, the table comes from memory again for each, which only dense data repay.
  const bool is_dense = count > 1000 * planes * taps.kernels_per_plane;
  const std::string& outermost = settings.text("outermost");
  shape.bands_outermost = outermost == "auto" ? !is_dense : outermost == "w";
  shape.band = given_or("band", shape.bands_outermost ? planes_in_band(taps, loops.real_bytes) : 1);
  shape.band =
      std::min<std::size_t>({shape.band, planes, (max_offset - taps.lead) / taps.plane_stride});
  shape.tile = given_or("tile", shape.bands_outermost ? 32 : (loops.sliding_window ? 512 : 256));
  // Every thread gets several chunks.
  shape.chunk = given_or("chunk", std::clamp<std::size_t>(count / (8 * team_size()), 256,
                                                          shape.bands_outermost ? 16'384 : 4096));

  // An odd number of cache lines, so that the rows of a footprint fall into different cache sets.
  const auto per_line = static_cast<std::uint32_t>(64 / loops.real_bytes);
  shape.cell_line = per_line * (round_up(shape.tile + taps.width, per_line) / per_line | 1U);
  shape.slot_rows = round_up(shape.tile + taps.rows, 2);
  const std::size_t slot_bytes = 2 * loops.real_bytes * shape.cell_line * shape.slot_rows;
  shape.slots = std::clamp<std::size_t>(slots_bytes / slot_bytes, 1, 65'535 / shape.slot_rows);
  require_memory(static_cast<double>(team_size() * (shape.slots * slot_bytes +
                                                    std::size_t{80} * shape.kernels_per_band())),
                 "the threads' private tiles");
  return shape;
}

}  // namespace fringe::uv
