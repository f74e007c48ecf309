// Which of the paper's steps the engine takes, and the sizes of its buffers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "fringe/geometry.hpp"
#include "fringe/isa.hpp"

namespace fringe::streaming {

// Steps 2 to 7. With none of them, what is left is step 1, round robin.
struct Steps {
  bool locality = false;
  bool private_grids = false;
  bool merging = false;
  bool reuse = false;
  bool row_pipeline = false;
  bool simd = false;
  bool operator==(const Steps&) const = default;
};

struct Options {
  static constexpr int max_batch_bits = 18;
  static constexpr int max_region_bits = 10;

  Steps steps;
  Isa isa = Isa::baseline;
  std::size_t workers = 1;   // The first is also the master.
  std::size_t capacity = 1;  // Batches that a worker holds, counting the one that it works on.
  std::size_t batch = 1;     // Samples.
  std::size_t bins = 1;      // Batches that the master fills at once.
  int region_bits = 4;
  std::size_t window = 1;    // Samples whose degridded values are handed on together.
  double private_bytes = 0;  // The most that one private grid may take.
  bool operator==(const Options&) const = default;
};

// Neighbouring kernels, which are used together: one w-plane, at an oversampling of 8.
constexpr int family_bits = 6;
constexpr std::uint32_t family_size = 1U << family_bits;

// Equal for footprints that begin in one region and have kernels of one family.
inline std::uint64_t neighbourhood_of(const Footprint& at, int region_bits) {
  return std::uint64_t{at.kernel >> family_bits} << 32 |
         static_cast<std::uint32_t>(at.y >> region_bits << 16 | at.x >> region_bits);
}

// Scatters neighbourhoods over [0, count).
inline std::size_t scattered(std::uint64_t neighbourhood, std::size_t count) {
  return (neighbourhood * 0x9E37'79B9'7F4A'7C15 >> 32) * count >> 32;
}

// Those that the plain round-robin form has too.
std::vector<Parameter> queue_parameters();
std::vector<Parameter> engine_parameters(int usual_region);

// For the OpenMP team. Without the parameters of the steps, every step is off.
Options options_of(const Settings& settings);

// With no buffer larger than a stream of `samples` can fill.
Options shrunk_to(std::size_t samples, Options options);

}  // namespace fringe::streaming
