#include "model/voltages.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace fringe {
namespace {

float level_of(int code, int bits) {
  constexpr std::array two_bits{-3.316505F, -1.0F, 1.0F, 3.316505F};
  if (bits == 1) return code == 0 ? -1.0F : 1.0F;
  if (bits == 2) return two_bits[code];
  return static_cast<float>(bits == 4 ? (code - 8) / 2.95 : (code - 127.5) / 35.5);
}

template <std::size_t PerByte>
void decode_codes(const float* of_bytes, const std::uint8_t* bytes, std::size_t first,
                  std::size_t count, std::size_t width, std::size_t stride, float* out) {
  const auto level = [&](std::size_t code) {
    return of_bytes[bytes[code / PerByte] * PerByte + code % PerByte];
  };
  if (width != stride) {
    for (std::size_t part = 0; part < width; ++part) {
      for (std::size_t n = 0; n < count; ++n)
        out[n * width + part] = level(first + n * stride + part);
    }
    return;
  }
  const std::size_t end = first + count * width;
  for (; first < end && first % PerByte != 0; ++first) *out++ = level(first);
  const std::size_t whole = (end - first) / PerByte;
  const std::uint8_t* from = bytes + first / PerByte;
#pragma GCC unroll 4
  for (std::size_t n = 0; n < whole; ++n)
    std::memcpy(out + n * PerByte, of_bytes + from[n] * PerByte, PerByte * sizeof(float));
  out += whole * PerByte;
  for (first += whole * PerByte; first < end; ++first) *out++ = level(first);
}

// The full range is that of 8 bits.
void decode_wide_codes(const std::uint8_t* bytes, std::size_t first, std::size_t count,
                       std::size_t width, std::size_t stride, float* out) {
  for (std::size_t part = 0; part < width; ++part) {
    for (std::size_t n = 0; n < count; ++n) {
      const std::uint8_t* const code = bytes + 2 * (first + n * stride + part);
      out[n * width + part] = (static_cast<float>(code[0] | code[1] << 8) - 32767.5F) / 9088;
    }
  }
}

}  // namespace

Interval Interval::within(const Interval& other) const {
  return {std::max(first, other.first), std::min(end, other.end)};
}

Interval Interval::joined(const Interval& other) const {
  if (empty()) return other;
  if (other.empty()) return *this;
  return {std::min(first, other.first), std::max(end, other.end)};
}

Decoder::Decoder(int bits) : bits_(bits) {
  for (int byte = 0; bits <= 8 && byte < 256; ++byte) {
    for (int shift = 0; shift < 8; shift += bits)
      of_bytes_.push_back(level_of((byte >> shift) & ((1 << bits) - 1), bits));
  }
}

void Decoder::decode(const std::uint8_t* bytes, std::size_t first, std::size_t count,
                     std::size_t width, std::size_t stride, float* out) const {
  const float* table = of_bytes_.data();
  if (bits_ == 1) decode_codes<8>(table, bytes, first, count, width, stride, out);
  if (bits_ == 2) decode_codes<4>(table, bytes, first, count, width, stride, out);
  if (bits_ == 4) decode_codes<2>(table, bytes, first, count, width, stride, out);
  if (bits_ == 8) decode_codes<1>(table, bytes, first, count, width, stride, out);
  if (bits_ == 16) decode_wide_codes(bytes, first, count, width, stride, out);
}

}  // namespace fringe
