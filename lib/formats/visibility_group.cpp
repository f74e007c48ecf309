#include "formats/visibility_group.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fringe {
namespace {

constexpr std::uint64_t max_group_visibilities = (std::uint64_t{1} << 32) - 1;

// False if the group holds no visibilities.
bool check_shapes(const hdf5::Dataset& values, const RowColumns& coordinates,
                  const hdf5::Dataset& frequency) {
  const hdf5::Shape& shape = values.shape();
  const auto is_empty = [](const hdf5::Shape& s) { return std::ranges::count(s, 0) > 0; };
  if (is_empty(shape) && is_empty(coordinates.dataset().shape())) return false;
  const std::uint64_t rows = coordinates.rows();
  const std::uint64_t channels = list_length(frequency);
  if (shape.size() < 2 || shape.size() > 3 || shape[0] != rows || shape[1] != channels ||
      (shape.size() == 3 && shape[2] == 0)) {
    values.fail(fmt::format(
        "has shape {}, but uvw has {} rows and frequency {} channels; expected {} x {} x "
        "polarisations",
        hdf5::to_text(shape), rows, channels, rows, channels));
  }
  if (channels == 0) return false;
  if (channels > max_channels || rows > max_group_visibilities / channels) {
    values.fail(fmt::format("has shape {}; the limits are {} channels and {} visibilities",
                            hdf5::to_text(shape), max_channels, max_group_visibilities));
  }
  return true;
}

}  // namespace

void read_group(const hdf5::Group& group, std::optional<BaselineName> baseline,
                const GroupReading& options, VisibilityBlock& block, const BlockVisitor& visit) {
  std::optional<hdf5::Dataset> stored = group.find_dataset("vis");
  if (!stored) {
    if (group.has("uvw") || group.has("frequency")) group.fail("the dataset 'vis' is missing");
    return;
  }
  ValueColumns values(group, std::move(*stored), options);
  const RowColumns coordinates(group, baseline, options);
  const hdf5::Dataset frequency = group.dataset("frequency");
  if (!check_shapes(values.dataset(), coordinates, frequency)) return;
  read_channels(group, frequency, options, block);
  if (options.quick) {
    block.frequency_hz.resize(1);
    if (!block.channel_width_hz.empty()) block.channel_width_hz.resize(1);
  }
  const std::uint64_t rows = coordinates.rows();
  const auto edge = [&](int share) { return rows * share / options.shares; };
  // A quick file has one row for each baseline already.
  const std::uint64_t end = baseline ? (options.quick ? 1 : rows) : edge(options.share + 1);
  const std::uint64_t step = std::max<std::uint64_t>(1, block_visibilities / block.channels());
  for (std::uint64_t first = baseline ? 0 : edge(options.share); first < end; first += step) {
    const RowRange range{first, std::min(step, end - first)};
    coordinates.read(range, block);
    if (!baseline && !options.labels) coordinates.try_antennas(range, block);
    values.read(range, block.channels(), block);
    visit(block);
  }
}

}  // namespace fringe
