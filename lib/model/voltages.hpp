// Sampled voltages, as a correlator takes them, and the delays of their stations.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace fringe {

// In seconds, of the seconds since sample 0. It is positive if the wavefront reaches the station
// before the reference point.
struct DelayPolynomial {
  double d0 = 0;
  double d1 = 0;
  double d2 = 0;

  double at(double t) const { return d0 + d1 * t + d2 * t * t; }
  double rate_at(double t) const { return d1 + 2 * d2 * t; }
};

constexpr std::int64_t ceiling_of(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

// From `first` up to, but without, `end`.
struct Interval {
  std::int64_t first = 0;
  std::int64_t end = 0;

  bool empty() const { return end <= first; }
  std::int64_t size() const { return empty() ? 0 : end - first; }
  bool covers(const Interval& other) const {
    return other.empty() || (first <= other.first && other.end <= end);
  }
  Interval shifted(std::int64_t by) const { return {first + by, end + by}; }
  Interval within(const Interval& other) const;
  // The least interval that covers both.
  Interval joined(const Interval& other) const;
  // The units of `unit` numbers that it touches. REQUIRES: it has no negative number.
  Interval in_units(std::int64_t unit) const {
    return empty() ? Interval{} : Interval{first / unit, ceiling_of(end, unit)};
  }
};

struct VoltageShape {
  int streams = 0;
  std::int64_t samples = 0;  // Of each stream.
  double rate_hz = 0;
  bool is_complex = false;

  int components() const { return is_complex ? 2 : 1; }
};

// Streams on one time axis, of which a part at a time is in memory.
class VoltageSource {
 public:
  virtual ~VoltageSource() = default;
  virtual VoltageShape shape() const = 0;
  // Fetches an interval of each stream, and may forget all else. Throws InputError.
  virtual void load(std::span<const Interval> samples) = 0;
  // Writes a float for each real sample, and two for each complex one. Samples that were lost or
  // lie outside the recording are zero. Several threads may call it at once.
  // REQUIRES: the last load() covered `samples`.
  virtual void unpack(int stream, Interval samples, float* out) const = 0;
};

// Turns offset-binary codes, which fill each byte from its least significant bit, into the levels
// that the package baseband gives them. A code of 16 bits has its low byte first.
class Decoder {
 public:
  static constexpr std::array known_bits{1, 2, 4, 8, 16};
  static bool knows(int bits) { return std::ranges::count(known_bits, bits) > 0; }
  // REQUIRES: knows(bits).
  explicit Decoder(int bits);

  // Decodes `count` groups of `width` neighbouring codes. They start at code `first` of `bytes`,
  // and lie `stride` codes apart.
  void decode(const std::uint8_t* bytes, std::size_t first, std::size_t count, std::size_t width,
              std::size_t stride, float* out) const;

 private:
  int bits_;
  std::vector<float> of_bytes_;  // The levels of all the codes in each byte.
};

}  // namespace fringe
