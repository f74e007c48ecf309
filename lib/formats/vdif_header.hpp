// The header of a VDIF frame, and how to find a file's format among junk headers.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "support/files.hpp"

namespace fringe::vdif {

// What all the valid frames of a file have in common.
struct Format {
  bool is_legacy = false;
  bool is_complex = false;
  int bits = 0;  // Of one component.
  std::int64_t channels = 0;
  std::int64_t frame_bytes = 0;
  double rate_hz = 0;  // Samples of one channel in a second, or 0 if the header does not say.

  bool operator==(const Format&) const = default;
  std::int64_t header_bytes() const { return is_legacy ? 16 : 32; }
  std::int64_t payload_bytes() const { return frame_bytes - header_bytes(); }
  int components() const { return is_complex ? 2 : 1; }
  // Of one sample of every channel.
  std::int64_t step_bits() const { return bits * channels * components(); }
  std::int64_t samples_per_frame() const { return 8 * payload_bytes() / step_bits(); }
  // Why frames of this format cannot be read. Empty if they can.
  std::string fault() const;
  std::string to_text() const;
};

class Header {
 public:
  static constexpr std::size_t max_bytes = 32;
  static constexpr int max_threads = 1024;

  Header() = default;
  // Takes the first max_bytes. Any that are absent count as zero.
  explicit Header(std::span<const std::uint8_t> bytes);
  static Header read(const File& file, std::int64_t offset);

  // Flagged so, or overwritten by a recorder's fill word. All else in it may then be junk.
  bool is_invalid() const;
  Format format() const;
  int thread() const { return static_cast<int>(field(3, 16, 10)); }
  int epoch() const { return static_cast<int>(field(1, 24, 6)); }
  std::int64_t seconds() const { return field(0, 0, 30); }
  std::int64_t frame() const { return field(1, 0, 24); }
  // Leap seconds included, so that headers of different epochs compare.
  std::int64_t seconds_since_2000() const;

 private:
  std::int64_t field(int word, int shift, int bits) const {
    return (words_[word] >> shift) & ((1U << bits) - 1);
  }

  std::array<std::uint32_t, max_bytes / 4> words_{};
};

// The format of the first valid frame. Throws InputError if there is none that can be read.
Format find_format(const File& file);

}  // namespace fringe::vdif
