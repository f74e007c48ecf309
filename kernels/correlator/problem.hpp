// What an FX correlator computes. docs/correlator.md has the formulas.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "fringe/xengine.hpp"
#include "model/voltages.hpp"

namespace fringe::correlator {

struct Problem {
  static constexpr int max_length = 1 << 24;

  VoltageShape voltages;
  int length = 0;  // The samples in a block. It is even if they are real and are transformed.
  bool is_channelised = false;  // A block is a spectrum already. There are no delays then.
  std::vector<DelayPolynomial> delays{};  // One for each stream, or none.
  double lo_hz = 0;

  std::int64_t blocks() const { return voltages.samples / length; }
  int channels() const { return voltages.is_complex || is_channelised ? length : length / 2; }
  std::size_t baselines() const { return XShape::baseline(0, voltages.streams); }
  // Complex values in one integration.
  std::size_t visibilities() const { return channels() * baselines(); }
  bool has_delays() const { return !delays.empty(); }
  bool has_fringes() const { return has_delays() && lo_hz != 0; }
  bool has_real_fft() const { return !voltages.is_complex && !has_fringes() && !is_channelised; }

  // The operations up to the corner turn, for one block of one stream.
  double block_flops() const {
    const double transform = (has_real_fft() ? 2.5 : 5) * length * std::log2(length);
    return (is_channelised ? 0 : transform) + (has_delays() ? 6.0 * (length + channels()) : 0);
  }
};

}  // namespace fringe::correlator
