// The convolutions that a batch needs. With locality they are sorted by neighbourhood, row, column
// and kernel. With merging, consecutive samples with one footprint share an entry.
#pragma once

#include "kernels/streaming/engine/options.hpp"
#include "kernels/streaming/stream.hpp"

namespace fringe::streaming {

class Entries {
 public:
  static constexpr std::size_t bytes_per_sample = 64;  // At most.

  explicit Entries(const Options& options);

  // Valid until the next call. REQUIRES: there are 1 to Options::batch samples.
  std::span<const Footprint> build(std::span<const Sample> samples);
  std::uint32_t entry_of(std::size_t sample) const { return entry_of_[sample]; }

 private:
  // Leaves each sample's index in the low bits of `keys_`.
  void sort(std::span<const Sample> samples);
  // Numbers the neighbourhoods of a batch from 0, so that the keys are short.
  std::uint64_t number_of(std::uint64_t neighbourhood);

  Options options_;
  Buffer<std::uint64_t> keys_;
  Buffer<std::uint64_t> spare_keys_;
  Buffer<Footprint> footprints_;
  Buffer<std::uint32_t> entry_of_;
  // A hash table of indexes into `neighbourhoods_`. A slot is in use if its neighbourhood points
  // back at it, so nothing has to be cleared.
  struct Neighbourhood {
    std::uint64_t key;
    std::size_t slot;
  };
  Buffer<std::uint32_t> slots_;
  Buffer<Neighbourhood> neighbourhoods_;
  std::uint32_t neighbourhood_count_ = 0;
};

}  // namespace fringe::streaming
