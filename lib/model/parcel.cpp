#include "model/parcel.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>

namespace fringe {

std::vector<ParcelPart> lay_out_parcel(std::span<const Packing> packings,
                                       std::span<const Interval> samples, int components) {
  std::vector<ParcelPart> parts;
  for (const Packing& packing : packings) {
    const std::int64_t origin = packing.recorded.first;
    Interval held = samples[parts.size()].within(packing.recorded).shifted(-origin);
    held = held.empty() ? Interval{} : Interval{held.first / 8 * 8, held.end};
    ParcelPart part{packing, held.shifted(origin)};
    if (packing.frame_samples > 0) part.frames = held.in_units(packing.frame_samples);
    part.codes_at = parts.empty() ? 0 : parts.back().end;
    part.flags_at = part.codes_at + ceiling_of(held.size() * components * packing.bits, 8);
    part.end = part.flags_at + part.frames.size();
    parts.push_back(part);
  }
  return parts;
}

std::vector<Packing> PackedSource::packings() const {
  std::vector<Packing> all(shape().streams);
  for (int stream = 0; Packing & each : all) each = packing(stream++);
  return all;
}

void PackedSource::fill(int first, std::span<const ParcelPart> parts, std::uint8_t* parcel) {
  std::vector<Interval> samples(shape().streams);
  for (int stream = first; const ParcelPart& part : parts) samples[stream++] = part.samples;
  load(samples);
  for (int stream = first; const ParcelPart& part : parts) pack(stream++, part, parcel);
}

void copy_codes(int bits, const std::uint8_t* from, const CodeRun& run, std::uint8_t* to,
                std::size_t at) {
  const auto copy = [&](std::size_t code) {
    const std::size_t in = code * bits;
    const std::size_t out = at++ * bits;
    if (bits >= 8) {
      std::copy_n(from + in / 8, bits / 8, to + out / 8);
      return;
    }
    const unsigned value = (from[in / 8] >> in % 8) & ((1U << bits) - 1);
    to[out / 8] = static_cast<std::uint8_t>((out % 8 == 0 ? 0 : to[out / 8]) | value << out % 8);
  };
  if (run.width == run.stride && run.first * bits % 8 == 0 && at * bits % 8 == 0) {
    const std::size_t codes = run.count * run.width;
    const std::size_t bytes = codes * bits / 8;
    std::memcpy(to + at * bits / 8, from + run.first * bits / 8, bytes);
    at += bytes * 8 / bits;
    for (std::size_t code = bytes * 8 / bits; code < codes; ++code) copy(run.first + code);
    return;
  }
  for (std::size_t n = 0; n < run.count; ++n) {
    for (std::size_t part = 0; part < run.width; ++part) copy(run.first + n * run.stride + part);
  }
}

ParcelSource::ParcelSource(const VoltageShape& shape, std::vector<Packing> packings)
    : shape_(shape),
      packings_(std::move(packings)),
      decoders_(Decoder::known_bits.begin(), Decoder::known_bits.end()) {}

void ParcelSource::unpack(int stream, Interval samples, float* out) const {
  const ParcelPart& part = parts_[stream];
  const Packing& packing = part.packing;
  const Decoder& decoder = decoders_[std::countr_zero(static_cast<unsigned>(packing.bits))];
  const int width = shape_.components();
  Interval left = samples.within(packing.recorded);
  if (!left.covers(samples)) std::fill_n(out, samples.size() * width, 0.0F);
  while (!left.empty()) {
    Interval run = left;
    bool is_lost = false;
    if (packing.frame_samples > 0) {
      const std::int64_t frame = (left.first - packing.recorded.first) / packing.frame_samples;
      run.end = std::min(run.end, packing.recorded.first + (frame + 1) * packing.frame_samples);
      is_lost = parcel_[part.flags_at + frame - part.frames.first] == 0;
    }
    float* const to = out + (run.first - samples.first) * width;
    if (is_lost) {
      std::fill_n(to, run.size() * width, 0.0F);
    } else {
      decoder.decode(parcel_ + part.codes_at, (run.first - part.samples.first) * width, run.size(),
                     width, width, to);
    }
    left.first = run.end;
  }
}

void ParcelSource::pack(int stream, const ParcelPart& part, std::uint8_t* parcel) const {
  const ParcelPart& own = parts_[stream];
  if (part.samples.first != own.samples.first || part.samples.end != own.samples.end)
    throw std::logic_error("a parcel is passed on only whole");
  std::copy(parcel_ + own.codes_at, parcel_ + own.end, parcel + part.codes_at);
}

}  // namespace fringe
