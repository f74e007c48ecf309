// The X-engine's generated samples and their exact visibilities, which serve every precision.
#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <span>

#include "fringe/buffer.hpp"
#include "fringe/xengine.hpp"
#include "kernels/xengine/sum_blocks.hpp"
#include "support/parallel.hpp"

namespace fringe::xengine {

// Uniform over all of int8, -128 included.
inline Buffer<std::int8_t> random_samples(const XShape& shape, std::uint64_t seed) {
  Buffer<std::int8_t> samples(2 * shape.samples());
  std::mt19937_64 engine(seed);
  std::uint64_t bits = 0;
  for (std::size_t index = 0; index < samples.size(); ++index, bits >>= 8) {
    if (index % 8 == 0) bits = engine();
    samples[index] = static_cast<std::int8_t>(bits);
  }
  return samples;
}

inline std::int64_t dot_product(const std::int16_t* a, const std::int16_t* b, std::size_t count) {
  constexpr std::size_t block = block_spectra<std::int8_t>;
  std::int64_t total = 0;
  for (std::size_t first = 0; first < count; first += block) {
    const std::size_t end = std::min(count, first + block);
    std::int32_t sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t t = first; t < end; ++t) sum += a[t] * b[t];
    total += sum;
  }
  return total;
}

// By dot products of whole time series, which is how no variant works.
// REQUIRES: there is memory for the result and for two bytes more for each byte of `samples`.
inline Buffer<std::int64_t> exact_visibilities(const XShape& shape,
                                               std::span<const std::int8_t> samples) {
  const std::size_t streams = shape.streams;
  const std::size_t spectra = shape.spectra;
  Buffer<std::int16_t> series(samples.size());  // [channel][stream][re, im][spectrum]
  parallel_for(shape.channels, [&](std::size_t c) {
    const std::size_t first = 2 * c * streams * spectra;
    for (std::size_t part = 0; part < 2 * streams; ++part) {
      for (std::size_t t = 0; t < spectra; ++t)
        series[first + part * spectra + t] = std::int16_t{samples[first + 2 * t * streams + part]};
    }
  });
  Buffer<std::int64_t> visibilities(2 * shape.visibilities());
  parallel_for(shape.channels * streams, [&](std::size_t row) {
    const std::size_t j = row % streams;
    std::int64_t* out = &visibilities[2 * (row / streams * shape.baselines())];
    const std::int16_t* b = &series[2 * row * spectra];
    for (std::size_t i = 0; i <= j; ++i) {
      const std::int16_t* a = &series[2 * (row - j + i) * spectra];
      out[2 * XShape::baseline(i, j)] = dot_product(a, b, 2 * spectra);
      out[2 * XShape::baseline(i, j) + 1] =
          dot_product(a + spectra, b, spectra) - dot_product(a, b + spectra, spectra);
    }
  });
  return visibilities;
}

}  // namespace fringe::xengine
