#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

namespace fringe {

// Each bit of the result depends on every bit of `x`: the last step of the SplitMix64 generator.
constexpr std::uint64_t mixed(std::uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58'476d'1ce4'e5b9;
  x = (x ^ x >> 27) * 0x94d0'49bb'1331'11eb;
  return x ^ x >> 31;
}

// The standard fixes its engines' output but not its distributions', so these are written out: a
// seed gives the same data with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  // In [0, 1).
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

  // In [0, count).
  std::uint64_t below(std::uint64_t count) { return engine_() % count; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace fringe
