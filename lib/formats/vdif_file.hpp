// One VDIF file, whose frames may lie in any order. Opening it reads every header and notes which
// times each stretch of the file holds; after that only a window of each thread is in memory.
#pragma once

#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/vdif_header.hpp"
#include "model/parcel.hpp"
#include "support/files.hpp"

namespace fringe::vdif {

// A tick is the duration of one frame, and times count ticks since the year 2000.
class FrameFile {
 public:
  struct Thread {
    int id = 0;
    Interval ticks;
    std::int64_t frames = 0;  // The valid ones.
  };

  // `rate_hz` overrules the headers. The windows take about `window_bytes` together. Throws
  // InputError.
  FrameFile(const fs::path& path, std::optional<double> rate_hz, std::int64_t window_bytes);

  std::string name() const { return file_.path().string(); }
  const Format& format() const { return format_; }
  std::int64_t frames_per_second() const { return frames_per_second_; }
  std::int64_t rate_hz() const { return frames_per_second_ * format_.samples_per_frame(); }
  // By ascending id.
  const std::vector<Thread>& threads() const { return threads_; }
  // The stretches of ticks in which a thread has a valid frame, as first → end.
  const std::map<std::int64_t, std::int64_t>& valid_ticks(std::size_t thread) const {
    return valid_ticks_.at(threads_[thread].id);
  }
  // From the earliest valid frame to the latest.
  Interval ticks() const { return ticks_; }
  const Header& earliest() const { return earliest_; }
  std::int64_t invalid_frames() const { return invalid_frames_; }
  std::int64_t truncated_bytes() const { return truncated_bytes_; }
  // The copies of a frame that load() has met, in all threads and in each.
  std::int64_t repeated_frames() const { return std::reduce(repeats_.begin(), repeats_.end()); }
  std::span<std::int64_t> repeats() { return repeats_; }

  // A thread is a sequence of codes in the order [time][channel][re, im], of which code 0 starts
  // the file's earliest frame. This fetches an interval of codes for each thread.
  void load(std::span<const Interval> codes);
  // REQUIRES: the codes lie within ticks() and were loaded, and no group straddles two frames.
  void unpack(std::size_t thread, const CodeRun& run, float* out) const;
  // As unpack(), but it leaves the codes as they are, and flags each frame that is there with a 1.
  void pack(std::size_t thread, const CodeRun& run, std::uint8_t* codes, std::uint8_t* flags) const;

 private:
  // Counts from the start of the file's earliest frame.
  struct Window {
    Interval bytes;
    Interval frames;
    std::vector<std::uint8_t> payload;
    std::vector<std::uint8_t> has_frame;
    std::int64_t counted_frames = 0;  // Copies of the frames before this have been counted.
  };

  template <class Visit>
  void visit_stretch(std::size_t stretch, const Visit& visit) const;
  template <class Visit>
  void visit_frames(std::size_t thread, const CodeRun& run, const Visit& visit) const;
  std::int64_t frame_rate_for(std::optional<double> rate_hz) const;
  std::int64_t tick_of(const Header& header) const;
  void scan();
  void check(const Header& header, std::int64_t offset) const;
  void place(const Header& header, std::int64_t offset, const std::uint8_t* payload);

  File file_;
  Format format_;
  Decoder decoder_;
  std::int64_t frames_per_second_;
  std::int64_t window_bytes_;
  std::int64_t stored_frames_ = 0;
  std::int64_t stretch_frames_ = 0;
  std::vector<Interval> stretch_ticks_;
  std::vector<Thread> threads_;
  std::map<int, std::map<std::int64_t, std::int64_t>> valid_ticks_;  // By thread id.
  std::vector<Window> windows_;
  Interval ticks_;
  Header earliest_;
  std::int64_t invalid_frames_ = 0;
  std::int64_t truncated_bytes_ = 0;
  std::vector<std::int64_t> repeats_;
};

}  // namespace fringe::vdif
