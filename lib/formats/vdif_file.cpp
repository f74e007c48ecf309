#include "formats/vdif_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "fringe/buffer.hpp"
#include "fringe/error.hpp"

namespace fringe::vdif {
namespace {

// Smaller frames are read this many bytes at a time. Of larger ones, only the part that is needed.
constexpr std::int64_t read_bytes = 1 << 17;
constexpr std::int64_t max_stretches = 1 << 18;
constexpr double max_frames_per_second = 1 << 24;

File open_to_read(const fs::path& path) {
  require_file(path);
  return {path, O_RDONLY};
}

// Stretches that meet become one, so only gaps take memory.
void add_tick(std::int64_t tick, std::map<std::int64_t, std::int64_t>& stretches) {
  const auto next = stretches.upper_bound(tick);
  const bool follows = next != stretches.begin() && std::prev(next)->second >= tick;
  const auto own = follows ? std::prev(next) : stretches.emplace_hint(next, tick, tick);
  own->second = std::max(own->second, tick + 1);
  if (next == stretches.end() || next->first > own->second) return;
  own->second = next->second;
  stretches.erase(next);
}

}  // namespace

FrameFile::FrameFile(const fs::path& path, std::optional<double> rate_hz, std::int64_t window_bytes)
    : file_(open_to_read(path)),
      format_(find_format(file_)),
      decoder_(format_.bits),
      frames_per_second_(frame_rate_for(rate_hz)),
      window_bytes_(window_bytes) {
  const auto size = static_cast<std::int64_t>(file_.size());
  stored_frames_ = size / format_.frame_bytes;
  truncated_bytes_ = size % format_.frame_bytes;
  stretch_frames_ =
      std::max(read_bytes / format_.frame_bytes, ceiling_of(stored_frames_, max_stretches));
  scan();
  repeats_.resize(threads_.size());
  windows_.resize(threads_.size());
}

std::int64_t FrameFile::frame_rate_for(std::optional<double> rate_hz) const {
  if (!rate_hz && format_.rate_hz == 0) {
    throw InputError(name() +
                     ": its headers carry no sample rate; give the samples in a second of one "
                     "channel with --rate HZ");
  }
  const double hz = rate_hz.value_or(format_.rate_hz);
  const double frames = hz / static_cast<double>(format_.samples_per_frame());
  if (!(frames >= 1 && frames <= max_frames_per_second) || frames != std::floor(frames)) {
    throw InputError(fmt::format(
        "{}: a sample rate of {} Hz gives {} frames of {} samples in a second, and VDIF has a "
        "whole number from 1 to {}; give the right rate with --rate HZ",
        name(), hz, frames, format_.samples_per_frame(), max_frames_per_second));
  }
  return static_cast<std::int64_t>(frames);
}

std::int64_t FrameFile::tick_of(const Header& header) const {
  return header.seconds_since_2000() * frames_per_second_ + header.frame();
}

// Calls visit(header, offset in the file, payload). The payload of a large frame is null.
template <class Visit>
void FrameFile::visit_stretch(std::size_t stretch, const Visit& visit) const {
  const std::int64_t each = format_.frame_bytes;
  std::int64_t frame = static_cast<std::int64_t>(stretch) * stretch_frames_;
  const std::int64_t end = std::min(stored_frames_, frame + stretch_frames_);
  if (each > read_bytes) {
    for (; frame < end; ++frame) visit(Header::read(file_, frame * each), frame * each, nullptr);
    return;
  }
  thread_local std::vector<std::uint8_t> piece(read_bytes);
  while (frame < end) {
    const std::span bytes(piece.data(), std::min(read_bytes / each, end - frame) * each);
    file_.read_at(frame * each, std::as_writable_bytes(bytes));
    for (std::size_t at = 0; at < bytes.size(); at += each, ++frame)
      visit(Header(bytes.subspan(at)), frame * each, &bytes[at + format_.header_bytes()]);
  }
}

void FrameFile::check(const Header& header, std::int64_t offset) const {
  if (header.format() != format_) {
    throw InputError(fmt::format(
        "{}: at byte {} the format changes from {} to {}; the file is damaged or joins two "
        "recordings, so cut it there",
        name(), offset, format_.to_text(), header.format().to_text()));
  }
  if (header.frame() >= frames_per_second_) {
    throw InputError(
        fmt::format("{}: the frame at byte {} is number {} of its second, but a sample rate of {} "
                    "Hz gives only "
                    "{} frames in a second; give the right rate with --rate HZ",
                    name(), offset, header.frame(), rate_hz(), frames_per_second_));
  }
}

void FrameFile::scan() {
  std::vector<Thread> by_id(Header::max_threads);
  stretch_ticks_.resize(ceiling_of(stored_frames_, stretch_frames_));
  for (std::size_t stretch = 0; stretch < stretch_ticks_.size(); ++stretch) {
    visit_stretch(stretch, [&](const Header& header, std::int64_t offset, const std::uint8_t*) {
      if (header.is_invalid()) {
        ++invalid_frames_;
        return;
      }
      check(header, offset);
      const Interval tick = Interval{0, 1}.shifted(tick_of(header));
      if (ticks_.empty() || tick.first < ticks_.first) earliest_ = header;
      ticks_ = ticks_.joined(tick);
      stretch_ticks_[stretch] = stretch_ticks_[stretch].joined(tick);
      Thread& thread = by_id[header.thread()];
      thread = {header.thread(), thread.ticks.joined(tick), thread.frames + 1};
      add_tick(tick.first, valid_ticks_[header.thread()]);
    });
  }
  for (const Thread& thread : by_id) {
    if (thread.frames > 0) threads_.push_back(thread);
  }
  if (threads_.empty()) throw InputError(name() + ": changed while it was read; try again");
}

void FrameFile::load(std::span<const Interval> codes) {
  const Interval all_bytes{0, ticks_.size() * format_.payload_bytes()};
  std::vector<Interval> wanted;
  bool has_all = true;
  for (std::size_t thread = 0; thread < windows_.size(); ++thread) {
    const Interval bits{codes[thread].first * format_.bits, codes[thread].end * format_.bits};
    wanted.push_back(bits.within({0, 8 * all_bytes.end}).in_units(8));
    has_all = has_all && windows_[thread].bytes.covers(wanted.back());
  }
  if (has_all) return;

  const std::int64_t ahead = window_bytes_ / std::ssize(windows_);
  Interval frames;
  for (std::size_t thread = 0; thread < windows_.size(); ++thread) {
    Window& window = windows_[thread];
    const Interval bytes = wanted[thread];
    window.bytes =
        bytes.empty() ? bytes : Interval{bytes.first, bytes.end + ahead}.within(all_bytes);
    window.frames = window.bytes.in_units(format_.payload_bytes());
    if (std::cmp_greater(window.bytes.size(), window.payload.size() + window_bytes_))
      require_memory(2.0 * static_cast<double>(window.bytes.size()), "the frames of " + name());
    window.payload.resize(window.bytes.size());
    window.has_frame.assign(window.frames.size(), 0);
    frames = frames.joined(window.frames);
  }
  for (std::size_t stretch = 0; stretch < stretch_ticks_.size(); ++stretch) {
    if (stretch_ticks_[stretch].within(frames.shifted(ticks_.first)).empty()) continue;
    visit_stretch(stretch,
                  [&](const Header& header, std::int64_t offset, const std::uint8_t* data) {
                    if (!header.is_invalid()) place(header, offset, data);
                  });
  }
  for (Window& window : windows_)
    window.counted_frames = std::max(window.counted_frames, window.frames.end);
}

void FrameFile::place(const Header& header, std::int64_t offset, const std::uint8_t* payload) {
  const auto thread = std::ranges::lower_bound(threads_, header.thread(), {}, &Thread::id);
  if (thread == threads_.end() || thread->id != header.thread())
    throw InputError(name() + ": changed while it was read; try again");
  Window& window = windows_[thread - threads_.begin()];
  const std::int64_t frame = tick_of(header) - ticks_.first;
  if (!window.frames.covers({frame, frame + 1})) return;

  const std::int64_t start = frame * format_.payload_bytes();
  const Interval part = window.bytes.within({start, start + format_.payload_bytes()});
  const auto copy_to = [&](std::span<std::uint8_t> to) {
    if (payload != nullptr) {
      std::memcpy(to.data(), payload + (part.first - start), to.size());
    } else {
      file_.read_at(offset + format_.header_bytes() + part.first - start,
                    std::as_writable_bytes(to));
    }
  };
  const std::span target(&window.payload[part.first - window.bytes.first], part.size());
  if (std::exchange(window.has_frame[frame - window.frames.first], 1) == 0) {
    copy_to(target);
    return;
  }
  std::vector<std::uint8_t> again(target.size());
  copy_to(again);
  if (!std::ranges::equal(again, target)) {
    throw InputError(fmt::format(
        "{}: at byte {}, thread {} has frame {} of second {} again, with other samples; give each "
        "station a file or threads of its own",
        name(), offset, header.thread(), header.frame(), header.seconds()));
  }
  if (frame >= window.counted_frames) ++repeats_[thread - threads_.begin()];
}

template <class Visit>
void FrameFile::visit_frames(std::size_t thread, const CodeRun& run, const Visit& visit) const {
  const Window& window = windows_[thread];
  const std::int64_t per_frame = format_.payload_bytes() * 8 / format_.bits;
  const auto stride = static_cast<std::int64_t>(run.stride);
  for (std::size_t done = 0; done < run.count;) {
    const auto first = static_cast<std::int64_t>(run.first + done * run.stride);
    const std::int64_t frame = first / per_frame;
    const auto groups = std::min<std::size_t>(run.count - done,
                                              ceiling_of((frame + 1) * per_frame - first, stride));
    visit(done, window.has_frame[frame - window.frames.first] != 0, window.payload.data(),
          CodeRun{static_cast<std::size_t>(first - window.bytes.first * 8 / format_.bits), groups,
                  run.width, run.stride});
    done += groups;
  }
}

void FrameFile::unpack(std::size_t thread, const CodeRun& run, float* out) const {
  visit_frames(
      thread, run,
      [&](std::size_t done, bool is_there, const std::uint8_t* bytes, const CodeRun& part) {
        float* const to = out + done * run.width;
        if (is_there)
          return decoder_.decode(bytes, part.first, part.count, part.width, part.stride, to);
        std::fill_n(to, part.count * part.width, 0.0F);
      });
}

void FrameFile::pack(std::size_t thread, const CodeRun& run, std::uint8_t* codes,
                     std::uint8_t* flags) const {
  visit_frames(
      thread, run,
      [&](std::size_t done, bool is_there, const std::uint8_t* bytes, const CodeRun& part) {
        *flags++ = is_there ? 1 : 0;
        copy_codes(format_.bits, bytes, part, codes, done * run.width);
      });
}

}  // namespace fringe::vdif
