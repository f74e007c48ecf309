#include "formats/vdif_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <optional>
#include <vector>

#include "fringe/error.hpp"
#include "model/voltages.hpp"

namespace fringe::vdif {
namespace {

static_assert(std::endian::native == std::endian::little);

// Whether a file that starts with invalid frames can have its first valid one at `offset`: a whole
// number of invalid frames lies before it, and the next valid one agrees with it.
bool is_first_valid(const File& file, std::int64_t offset, const Format& format) {
  const auto size = static_cast<std::int64_t>(file.size());
  const std::int64_t step = format.frame_bytes;
  if (offset + step > size) return false;
  for (std::int64_t at = offset - step; at > 0; at -= step) {
    if (!Header::read(file, at).is_invalid()) return false;
  }
  for (std::int64_t at = offset + step; at + format.header_bytes() <= size; at += step) {
    const Header next = Header::read(file, at);
    if (!next.is_invalid()) return next.format() == format;
  }
  return size % step == 0 || Header::read(file, 0).format() == format;
}

// The length in an invalid header cannot be trusted, so every eighth byte may start a frame.
std::optional<Format> search_format(const File& file) {
  constexpr std::int64_t piece_bytes = 1 << 18;
  const auto size = static_cast<std::int64_t>(file.size());
  int tries_left = 1000;
  std::vector<std::uint8_t> piece;
  for (std::int64_t start = 8; start < size; start += piece_bytes) {
    piece.resize(std::min<std::int64_t>(piece_bytes + Header::max_bytes, size - start));
    file.read_at(start, std::as_writable_bytes(std::span(piece)));
    for (std::int64_t at = 0; at < std::min(piece_bytes, size - start); at += 8) {
      const Header header{std::span(piece).subspan(at)};
      if (header.is_invalid()) continue;
      const Format format = header.format();
      if (format.payload_bytes() <= 0 || (start + at) % format.frame_bytes != 0) continue;
      if (is_first_valid(file, start + at, format)) return format;
      if (--tries_left == 0) return std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string Format::fault() const {
  if (payload_bytes() <= 0) {
    return fmt::format("the frame length of {} bytes does not exceed the header's {}", frame_bytes,
                       header_bytes());
  }
  if (!Decoder::knows(bits))
    return fmt::format("samples have {} bits, and only 1, 2, 4, 8 and 16 can be read", bits);
  if (8 * payload_bytes() % step_bits() != 0) {
    return fmt::format("a payload of {} bytes holds no whole number of samples of {} channels",
                       payload_bytes(), channels);
  }
  return "";
}

std::string Format::to_text() const {
  return fmt::format("{}-byte {}frames of {} {}-bit {} channel{}{}", frame_bytes,
                     is_legacy ? "legacy " : "", channels, bits, is_complex ? "complex" : "real",
                     channels == 1 ? "" : "s",
                     rate_hz > 0 ? fmt::format(" at {} Hz", rate_hz) : "");
}

Header::Header(std::span<const std::uint8_t> bytes) {
  if (!bytes.empty()) std::memcpy(words_.data(), bytes.data(), std::min(bytes.size(), max_bytes));
}

Header Header::read(const File& file, std::int64_t offset) {
  std::array<std::uint8_t, max_bytes> bytes{};
  const std::size_t count = std::min<std::uint64_t>(max_bytes, file.size() - offset);
  file.read_at(offset, std::as_writable_bytes(std::span(bytes).first(count)));
  return Header(bytes);
}

bool Header::is_invalid() const {
  constexpr std::uint32_t fill = 0x11223344;
  return field(0, 31, 1) != 0 || (words_[0] == fill && words_[1] == fill);
}

Format Header::format() const {
  Format format{.is_legacy = field(0, 30, 1) != 0,
                .is_complex = field(3, 31, 1) != 0,
                .bits = static_cast<int>(field(3, 26, 5)) + 1,
                .channels = std::int64_t{1} << field(2, 24, 5),
                .frame_bytes = 8 * field(2, 0, 24)};
  if (!format.is_legacy && field(4, 24, 8) == 3) {
    const double unit_hz = field(4, 23, 1) != 0 ? 1e6 : 1e3;
    format.rate_hz = static_cast<double>(field(4, 0, 23)) * unit_hz * (format.is_complex ? 1 : 2);
  }
  return format;
}

std::int64_t Header::seconds_since_2000() const {
  namespace time = std::chrono;
  constexpr std::array epochs_after_a_leap{12, 18, 25, 31, 34};
  const time::sys_days origin = time::year(2000) / 1 / 1;
  const time::sys_days start = time::year(2000 + epoch() / 2) / (1 + 6 * (epoch() % 2)) / 1;
  return time::seconds(start - origin).count() + seconds() +
         std::ranges::count_if(epochs_after_a_leap, [&](int after) { return after <= epoch(); });
}

Format find_format(const File& file) {
  const auto refuse = [&](const std::string& problem) {
    return InputError(fmt::format("{}: {}; check that it is VDIF and starts with a frame",
                                  file.path().string(), problem));
  };
  if (file.size() < 16) throw refuse(fmt::format("its {} bytes hold no header", file.size()));
  const Header first = Header::read(file, 0);
  const std::optional<Format> format = first.is_invalid() ? search_format(file) : first.format();
  if (!format) throw refuse("holds no valid frame");
  if (const std::string fault = format->fault(); !fault.empty()) throw refuse(fault);
  if (std::cmp_greater(format->frame_bytes, file.size())) {
    throw refuse(fmt::format("its {} bytes hold no whole frame of {} bytes", file.size(),
                             format->frame_bytes));
  }
  return *format;
}

}  // namespace fringe::vdif
