// What some of the X-engines in the tree are, besides an XEngine.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fringe/xengine.hpp"

namespace fringe::xengine {

// A complex sample in one byte: two's complement parts, the real one in the low four bits.
// An XEngine<Nibbles> takes them ordered [channel][spectrum][stream].
using Nibbles = std::uint8_t;

// REQUIRES: both parts are from -8 to 7.
constexpr Nibbles nibbles_of(int re, int im) {
  return static_cast<Nibbles>((re & 15) | (im & 15) << 4);
}

// A variant that adds counters to its record.
class Counting {
 public:
  virtual ~Counting() = default;
  virtual std::vector<Counter> counters() const = 0;
};

}  // namespace fringe::xengine
