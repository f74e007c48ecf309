// The F stage's device kernels. Each launcher starts work and does not wait for it. A row is a
// block of one stream, and rows are ordered [block][stream].
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "device/cuda/pair.hpp"
#include "kernels/correlator/rotation.hpp"
#include "model/parcel.hpp"

namespace fringe::correlator::cuda {

struct Row {
  std::int64_t sample;
  double fraction;
  Turns turns;
};

struct Batch {
  const ParcelPart* parts;
  const std::uint8_t* parcel;
  const Row* rows;
  const float* levels;  // That of code q with b bits is at 2^b + q.
  int streams;
  int length;
  int channels;
  std::size_t row_count;
  std::size_t filled_rows;  // The others are zero, and have no Row.
  bool is_complex;
  bool has_fringes;
  bool has_delays;
  bool has_real_fft;
};

// Unpacks and rotates into `length` values for each row, which are real if batch.has_real_fft.
void launch_unpacking(const Batch& batch, float* blocks);
// Corrects the fractional sample of spectra `pitch` apart, and writes them as [channel][row].
void launch_corner_turn(const Batch& batch, const gpu::Pair<float>* spectra, int pitch,
                        gpu::Pair<float>* out);
// Adds `count` sums, laid out as CorrelatorOptions::split says, from the X-engine's triangles.
void launch_accumulation(const gpu::Pair<float>* visibilities, int streams, int split,
                         std::size_t count, gpu::Pair<double>* sums);

}  // namespace fringe::correlator::cuda
