// Visibilities in memory, as a stream.
#pragma once

#include <algorithm>

#include "kernels/streaming/stream.hpp"

namespace fringe::streaming {

class StoredStream final : public Stream {
 public:
  // `values` is empty for degridding.
  StoredStream(std::span<const Footprint> footprints, std::span<const Complex> values)
      : footprints_(footprints), values_(values) {}

  std::span<Sample> read(std::span<Sample> samples) override {
    samples = samples.first(std::min(samples.size(), footprints_.size() - next_));
    for (Sample& sample : samples) {
      sample.at = footprints_[next_];
      if (!values_.empty()) sample.value = values_[next_];
      ++next_;
    }
    return samples;
  }
  void locate(std::span<Sample> /*samples*/) const override {}

 private:
  std::span<const Footprint> footprints_;
  std::span<const Complex> values_;
  std::size_t next_ = 0;
};

}  // namespace fringe::streaming
