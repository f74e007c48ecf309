// A libFuzzer target for the VDIF reader. docs/correlator.md says how to build it. An input's first
// byte chooses the options, and the rest is one file or two.
#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "formats/vdif.hpp"
#include "fringe/error.hpp"

namespace fringe {
namespace {

fs::path in_memory(std::size_t slot, std::span<const std::uint8_t> bytes) {
  static const std::array descriptors{memfd_create("a", 0), memfd_create("b", 0)};
  const File file("/proc/self/fd/" + std::to_string(descriptors[slot]), O_WRONLY);
  file.resize(0);
  file.write_at(0, std::as_bytes(bytes));
  return file.path();
}

// The samples of a recording, by way of a parcel.
class Parcelled final : public ParcelSource {
 public:
  explicit Parcelled(vdif::Recording& recording)
      : ParcelSource(recording.shape(), recording.packings()), recording_(recording) {}

  void load(std::span<const Interval> samples) override {
    parts_ = lay_out_parcel(packings(), samples, shape().components());
    bytes_.resize(parts_.back().end + 1);
    recording_.fill(0, parts_, bytes_.data());
    show(parts_, bytes_.data());
  }

 private:
  vdif::Recording& recording_;
  std::vector<ParcelPart> parts_;
  std::vector<std::uint8_t> bytes_;
};

void read_some(vdif::Recording& recording) {
  const VoltageShape shape = recording.shape();
  std::vector<float> values(2 * 101);
  std::vector<float> sent(values.size());
  Parcelled parcelled(recording);
  for (const std::int64_t first : {std::int64_t{-3}, shape.samples / 2, shape.samples - 50}) {
    std::vector<Interval> parts(shape.streams);
    const int streams = std::min(shape.streams, 20);
    for (int stream = 0; stream < streams; ++stream)
      parts[stream] = Interval{0, 101}.shifted(first + 7 * stream);
    parcelled.load(parts);
    for (int stream = 0; stream < streams; ++stream) {
      recording.unpack(stream, parts[stream], values.data());
      if (!std::ranges::all_of(values, [](float x) { return std::abs(x) < 4; })) std::abort();
      parcelled.unpack(stream, parts[stream], sent.data());
      if (sent != values) std::abort();
    }
  }
  recording.warnings();
}

}  // namespace
}  // namespace fringe

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  constexpr std::array rates_hz{0.0, 1600.0, 32e6, 0x1p26};
  const std::span bytes(data + 1, size - 1);
  const std::size_t cut = (data[0] & 8) != 0 ? bytes.size() / 2 : bytes.size();
  std::vector paths{fringe::in_memory(0, bytes.first(cut))};
  if (cut < bytes.size()) paths.push_back(fringe::in_memory(1, bytes.subspan(cut)));
  fringe::vdif::RecordingOptions options{.is_channelised = (data[0] & 4) != 0,
                                         .window_bytes = data[0] & 0xF0};
  if (data[0] % 4 != 0) options.rate_hz = rates_hz[data[0] % 4];
  try {
    fringe::vdif::Recording recording(paths, options);
    fringe::read_some(recording);
  } catch (const fringe::InputError&) {
    return 0;
  }
  return 0;
}
