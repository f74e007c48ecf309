// Samples as they were recorded, packed for the way to another rank or to a GPU.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/voltages.hpp"

namespace fringe {

// How a stream is stored.
struct Packing {
  int bits = 0;
  Interval recorded;  // Other samples are zero.
  // Samples that are lost together, counted from recorded.first. With 0, none is ever lost.
  std::int64_t frame_samples = 0;
};

// A stream's place in a parcel: its codes, then a byte for each frame, which is 0 if that is lost.
struct ParcelPart {
  Packing packing;
  Interval samples;  // Within packing.recorded, and a multiple of 8 after its start.
  Interval frames;
  std::int64_t codes_at = 0;
  std::int64_t flags_at = 0;
  std::int64_t end = 0;
};

// The parts that hold `samples` of each stream, end to end. A part's size depends on its own
// stream alone, so both ends of a transfer can work it out.
std::vector<ParcelPart> lay_out_parcel(std::span<const Packing> packings,
                                       std::span<const Interval> samples, int components);

class PackedSource : public VoltageSource {
 public:
  virtual Packing packing(int stream) const = 0;
  // Writes one part of `parcel`. REQUIRES: the last load() covered part.samples.
  virtual void pack(int stream, const ParcelPart& part, std::uint8_t* parcel) const = 0;

  std::vector<Packing> packings() const;
  // Loads and packs the streams from `first` on, one for each part.
  void fill(int first, std::span<const ParcelPart> parts, std::uint8_t* parcel);
};

// The arguments of Decoder::decode() that say which codes it reads.
struct CodeRun {
  std::size_t first;
  std::size_t count;
  std::size_t width;
  std::size_t stride;
};

// Lays the codes of `run` end to end from code `at` of `to`, and keeps the codes before them.
void copy_codes(int bits, const std::uint8_t* from, const CodeRun& run, std::uint8_t* to,
                std::size_t at);

// A source whose samples are those of the parcel that it was last shown.
class ParcelSource : public PackedSource {
 public:
  ParcelSource(const VoltageShape& shape, std::vector<Packing> packings);

  VoltageShape shape() const final { return shape_; }
  Packing packing(int stream) const final { return packings_[stream]; }
  void unpack(int stream, Interval samples, float* out) const final;
  void pack(int stream, const ParcelPart& part, std::uint8_t* parcel) const final;

 protected:
  // Both must stay until the next call.
  void show(std::span<const ParcelPart> parts, const std::uint8_t* parcel) {
    parts_ = parts;
    parcel_ = parcel;
  }

 private:
  VoltageShape shape_;
  std::vector<Packing> packings_;
  std::vector<Decoder> decoders_;  // For each of Decoder::known_bits.
  std::span<const ParcelPart> parts_;
  const std::uint8_t* parcel_ = nullptr;
};

}  // namespace fringe
