// Samples that arrive one after another, and are seen once.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "fringe/geometry.hpp"

namespace fringe::streaming {

// Their units are the stream's own business.
struct Coordinates {
  float u, v, w;
};

struct Sample {
  union {
    Coordinates uvw;  // Until Stream::locate().
    Footprint at;
  };
  std::uint32_t slot;  // Where its degridded value waits for its turn. The master sets it.
  Complex value;       // Only in gridding.
};

class Stream {
 public:
  virtual ~Stream() = default;
  // Fills `samples` from the front and returns the part filled, which is shorter only at the end.
  virtual std::span<Sample> read(std::span<Sample> samples) = 0;
  // Turns coordinates into footprints. Any thread may call it, also during a read().
  virtual void locate(std::span<Sample> samples) const = 0;
};

// Receives the next degridded values, in the order of the stream.
using Sink = std::function<void(std::span<const Complex>)>;

}  // namespace fringe::streaming
