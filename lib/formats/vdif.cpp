#include "formats/vdif.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "fringe/error.hpp"
#include "mpi/ranks.hpp"

namespace fringe::vdif {
namespace {

// A file is refused if its time stamps span this many times what it holds, unless the zeros are so
// few that they cost nothing.
constexpr double max_sparseness = 100;
constexpr double harmless_bytes = 1 << 24;

double seconds_in(const FrameFile& file, std::int64_t ticks) {
  return static_cast<double>(ticks) / static_cast<double>(file.frames_per_second());
}

double payload_bytes_in(const FrameFile& file, std::int64_t frames) {
  return static_cast<double>(frames) * static_cast<double>(file.format().payload_bytes());
}

std::int64_t valid_frames(const FrameFile& file) {
  std::int64_t frames = 0;
  for (const FrameFile::Thread& thread : file.threads()) frames += thread.frames;
  return frames - file.repeated_frames();
}

std::int64_t zeroed_frames(const FrameFile& file) {
  return std::max<std::int64_t>(
      0, file.ticks().size() * std::ssize(file.threads()) - valid_frames(file));
}

void check_times(const FrameFile& file) {
  std::vector<FrameFile::Thread> threads = file.threads();
  std::ranges::stable_sort(threads, {}, [](const auto& thread) { return thread.ticks.first; });
  const FrameFile::Thread* latest = threads.data();
  std::int64_t most_frames = 0;
  for (const FrameFile::Thread& thread : threads) {
    if (thread.ticks.first - latest->ticks.end > file.frames_per_second()) {
      throw InputError(fmt::format(
          "{}: the time stamps of thread {} start {} s after those of thread {}, and the two never "
          "overlap; correct the headers, or leave the threads of one time out",
          file.name(), thread.id, seconds_in(file, thread.ticks.first - latest->ticks.first),
          latest->id));
    }
    if (thread.ticks.end > latest->ticks.end) latest = &thread;
    most_frames = std::max(most_frames, thread.frames);
  }
  if (payload_bytes_in(file, file.ticks().size()) >
      std::max(harmless_bytes, max_sparseness * payload_bytes_in(file, most_frames))) {
    throw InputError(fmt::format(
        "{}: its time stamps span {} s, but no thread holds more than {} s; check the sample rate, "
        "or split the file at the gap",
        file.name(), seconds_in(file, file.ticks().size()), seconds_in(file, most_frames)));
  }
}

// Whole seconds since 2000, and samples of one channel after that.
std::pair<std::int64_t, std::int64_t> time_of(const FrameFile& file, std::int64_t tick) {
  return {tick / file.frames_per_second(),
          tick % file.frames_per_second() * file.format().samples_per_frame()};
}

}  // namespace

Recording::Recording(const std::vector<fs::path>& paths, const RecordingOptions& options)
    : is_channelised_(options.is_channelised) {
  const std::int64_t window_bytes =
      std::min<std::int64_t>(options.window_bytes / std::ssize(paths), 4 << 20);
  files_.reserve(paths.size());
  for (const fs::path& path : paths)
    check_times(files_.emplace_back(path, options.rate_hz, window_bytes));
  check_alike();
  align();
  list_streams();
}

void Recording::check_alike() const {
  const FrameFile& first = files_[0];
  for (const FrameFile& file : files_) {
    const char* difference = nullptr;
    if (is_channelised_ && file.format().channels != first.format().channels)
      difference = "the number of channels";
    if (file.format().is_complex != first.format().is_complex) difference = "the kind of samples";
    if (file.rate_hz() != first.rate_hz()) difference = "the sample rate";
    if (difference == nullptr) continue;
    throw InputError(fmt::format("{} has {}, but {} has {}; {} must be the same in all files",
                                 file.name(), file.format().to_text(), first.name(),
                                 first.format().to_text(), difference));
  }
}

void Recording::align() {
  const auto start_of = [&](std::size_t f) { return time_of(files_[f], files_[f].ticks().first); };
  const auto end_of = [&](std::size_t f) { return time_of(files_[f], files_[f].ticks().end); };
  std::vector<std::size_t> order(files_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, start_of);
  earliest_ = order[0];

  const std::int64_t rate_hz = files_[0].rate_hz();
  const std::int64_t scale = is_channelised_ ? files_[0].format().channels : 1;
  const auto origin = start_of(earliest_);
  file_samples_.resize(files_.size());
  std::size_t latest = earliest_;
  for (const std::size_t index : order) {
    const FrameFile& file = files_[index];
    const auto [second, sample] = start_of(index);
    if (start_of(index) >= end_of(latest)) {
      throw InputError(fmt::format(
          "{}: its time stamps start {:.6f} s after those of {} end; give files that overlap in "
          "time",
          file.name(),
          static_cast<double>(second - end_of(latest).first) +
              static_cast<double>(sample - end_of(latest).second) / static_cast<double>(rate_hz),
          files_[latest].name()));
    }
    if (end_of(index) > end_of(latest)) latest = index;
    file_samples_[index] =
        Interval{0, file.ticks().size() * file.format().samples_per_frame() * scale}.shifted(
            ((second - origin.first) * rate_hz + sample - origin.second) * scale);
  }
  shape_.samples = file_samples_[latest].end;
  shape_.rate_hz = static_cast<double>(rate_hz * scale);
  shape_.is_complex = files_[0].format().is_complex;
}

void Recording::list_streams() {
  for (std::size_t index = 0; index < files_.size(); ++index) {
    const FrameFile& file = files_[index];
    const std::int64_t channels = is_channelised_ ? 1 : file.format().channels;
    if (std::ssize(streams_) + channels * std::ssize(file.threads()) > max_streams) {
      throw InputError(fmt::format(
          "{}: its {} threads of {} channels bring the streams to more than {}; if the data are "
          "channelised already, give --fft 0",
          file.name(), file.threads().size(), channels, max_streams));
    }
    for (std::size_t thread = 0; thread < file.threads().size(); ++thread) {
      for (int channel = 0; channel < channels; ++channel)
        streams_.push_back({index, thread, channel});
    }
  }
  shape_.streams = static_cast<int>(streams_.size());
}

std::int64_t Recording::stride_in(const FrameFile& file) const {
  return shape_.components() * (is_channelised_ ? 1 : file.format().channels);
}

std::int64_t Recording::first_code(const Stream& stream, std::int64_t sample) const {
  return (sample - file_samples_[stream.file].first) * stride_in(files_[stream.file]) +
         stream.channel * shape_.components();
}

CodeRun Recording::codes_of(const Stream& stream, Interval samples) const {
  return {static_cast<std::size_t>(first_code(stream, samples.first)),
          static_cast<std::size_t>(samples.size()), static_cast<std::size_t>(shape_.components()),
          static_cast<std::size_t>(stride_in(files_[stream.file]))};
}

void Recording::load(std::span<const Interval> samples) {
  std::size_t next = 0;
  std::vector<Interval> codes;
  for (std::size_t file = 0; file < files_.size(); ++file) {
    codes.assign(files_[file].threads().size(), {});
    for (; next < streams_.size() && streams_[next].file == file; ++next) {
      const Stream& stream = streams_[next];
      const Interval part = samples[next].within(file_samples_[file]);
      if (part.empty()) continue;
      codes[stream.thread] = codes[stream.thread].joined(
          {first_code(stream, part.first), first_code(stream, part.end - 1) + shape_.components()});
    }
    files_[file].load(codes);
  }
}

void Recording::unpack(int stream, Interval samples, float* out) const {
  const Stream& place = streams_[stream];
  const int width = shape_.components();
  const Interval part = samples.within(file_samples_[place.file]);
  if (!part.covers(samples)) std::fill_n(out, samples.size() * width, 0.0F);
  if (part.empty()) return;
  files_[place.file].unpack(place.thread, codes_of(place, part),
                            out + (part.first - samples.first) * width);
}

Packing Recording::packing(int stream) const {
  const std::size_t file = streams_[stream].file;
  return {static_cast<int>(files_[file].format().bits), file_samples_[file],
          file_samples_[file].size() / files_[file].ticks().size()};
}

void Recording::pack(int stream, const ParcelPart& part, std::uint8_t* parcel) const {
  const Stream& place = streams_[stream];
  files_[place.file].pack(place.thread, codes_of(place, part.samples), parcel + part.codes_at,
                          parcel + part.flags_at);
}

std::vector<Interval> Recording::valid_samples(int stream) const {
  const Stream& place = streams_[stream];
  const FrameFile& file = files_[place.file];
  const Interval all = file_samples_[place.file];
  const auto sample_at = [&](std::int64_t tick) {
    return all.first + (tick - file.ticks().first) * (all.size() / file.ticks().size());
  };
  std::vector<Interval> valid;
  for (const auto& [first, end] : file.valid_ticks(place.thread))
    valid.push_back({sample_at(first), sample_at(end)});
  return valid;
}

void Recording::pool_losses() {
  for (FrameFile& file : files_) {
    const std::span<std::int64_t> own = file.repeats();
    const auto all = ranks::gather_arrays<std::int64_t>(own);
    for (std::size_t at = 0; at < all.all.size(); ++at)
      own[at % own.size()] = std::max(own[at % own.size()], all.all[at]);
  }
}

Recording::Losses Recording::losses() const {
  Losses sum;
  for (const FrameFile& file : files_) {
    sum.invalid_frames += file.invalid_frames();
    sum.zeroed_frames += zeroed_frames(file);
    sum.truncated_bytes += file.truncated_bytes();
  }
  return sum;
}

std::vector<std::string> Recording::warnings() const {
  std::vector<std::string> all;
  for (std::size_t index = 0; index < files_.size(); ++index) {
    const FrameFile& file = files_[index];
    const auto add = [&](const std::string& text) { all.push_back(file.name() + ": " + text); };
    const double own_hz = file.format().rate_hz;
    if (own_hz > 0 && own_hz != static_cast<double>(file.rate_hz()))
      add(fmt::format("--rate overrules the {} Hz of its headers", own_hz));
    if (file.truncated_bytes() > 0)
      add(fmt::format("dropped a truncated last frame of {} bytes", file.truncated_bytes()));
    if (zeroed_frames(file) > 0 || file.invalid_frames() > 0) {
      add(fmt::format(
          "{} of {} frames are missing or invalid and count as zeros; {} are flagged invalid",
          zeroed_frames(file), zeroed_frames(file) + valid_frames(file), file.invalid_frames()));
    }
    if (file.repeated_frames() > 0)
      add(fmt::format("ignored {} repeated frames", file.repeated_frames()));
    if (file_samples_[index].size() < shape_.samples) {
      add(fmt::format("covers samples {} to {} of {}; the others count as zeros",
                      file_samples_[index].first, file_samples_[index].end - 1, shape_.samples));
    }
  }
  return all;
}

}  // namespace fringe::vdif
