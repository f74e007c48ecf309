// VDIF files as streams on one time axis, ordered by file, then thread id, then channel. Sample 0
// starts the earliest valid frame of any file, and the latest one ends the recording.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/vdif_file.hpp"
#include "model/parcel.hpp"

namespace fringe::vdif {

struct RecordingOptions {
  std::optional<double> rate_hz{};  // Of one channel. It overrules the headers.
  // Each thread is then one stream, in which the channels of a sample follow each other.
  bool is_channelised = false;
  std::int64_t window_bytes = 16 << 20;  // How much of all files together to read ahead.
};

class Recording final : public PackedSource {
 public:
  struct Stream {
    std::size_t file;
    std::size_t thread;  // Its place among those of the file.
    int channel;
  };
  struct Losses {
    std::int64_t invalid_frames = 0;
    std::int64_t zeroed_frames = 0;  // Invalid or missing, between the file's first and last.
    std::int64_t truncated_bytes = 0;
  };
  static constexpr std::int64_t max_streams = 1 << 16;

  // Throws InputError. REQUIRES: there is a path.
  Recording(const std::vector<fs::path>& paths, const RecordingOptions& options);

  VoltageShape shape() const override { return shape_; }
  void load(std::span<const Interval> samples) override;
  void unpack(int stream, Interval samples, float* out) const override;
  Packing packing(int stream) const override;
  void pack(int stream, const ParcelPart& part, std::uint8_t* parcel) const override;

  const std::vector<FrameFile>& files() const { return files_; }
  const std::vector<Stream>& streams() const { return streams_; }
  const Header& earliest() const { return files_[earliest_].earliest(); }
  // In ascending order, the samples of a stream that were recorded and are valid.
  std::vector<Interval> valid_samples(int stream) const;
  // Both are complete once all samples have been loaded, which reveals repeated frames.
  Losses losses() const;
  std::vector<std::string> warnings() const;
  // Collective. Completes them where each rank has loaded only some streams.
  void pool_losses();

 private:
  void check_alike() const;
  void align();
  void list_streams();
  // From one sample of a stream to the next, in codes.
  std::int64_t stride_in(const FrameFile& file) const;
  std::int64_t first_code(const Stream& stream, std::int64_t sample) const;
  CodeRun codes_of(const Stream& stream, Interval samples) const;

  bool is_channelised_;
  std::vector<FrameFile> files_;
  std::vector<Interval> file_samples_;
  std::vector<Stream> streams_;
  std::size_t earliest_ = 0;
  VoltageShape shape_;
};

}  // namespace fringe::vdif
