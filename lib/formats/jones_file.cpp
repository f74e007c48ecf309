#include "formats/jones_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/hdf5.hpp"
#include "fringe/buffer.hpp"
#include "fringe/error.hpp"

namespace fringe {
namespace {

constexpr std::uint64_t max_extent = 1 << 24;

std::vector<double> read_axis(const hdf5::Dataset& list, std::size_t length) {
  if (list.shape() != hdf5::Shape{length}) {
    list.fail(fmt::format("has shape {}, but that axis of 'jones' has {} entries",
                          hdf5::to_text(list.shape()), length));
  }
  std::vector<double> values(length);
  list.read(values.data(), list.shape());
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    list.fail("holds a value that is not finite");
  return values;
}

// Beyond either end, an entry stands for no more than the widest gap between two entries.
std::size_t nearest(const std::vector<double>& axis, double value, const std::string& file,
                    const char* name) {
  if (axis.empty()) return 0;
  const auto [lowest, highest] = std::ranges::minmax(axis);
  if (value < lowest || value > highest) {
    std::vector<double> sorted = axis;
    std::ranges::sort(sorted);
    std::adjacent_difference(sorted.begin(), sorted.end(), sorted.begin());
    const double reach = *std::max_element(sorted.begin() + 1, sorted.end());
    if (value < lowest - reach || value > highest + reach) {
      throw InputError(
          fmt::format("{}: its '{}' runs from {} to {}, but the visibilities have {}; cover the "
                      "observation, in MJD and Hz",
                      file, name, lowest, highest, value));
    }
  }
  const auto distance = [=](double entry) { return std::abs(entry - value); };
  return std::ranges::min_element(axis, {}, distance) - axis.begin();
}

}  // namespace

JonesTable::JonesTable(const std::filesystem::path& path, std::size_t sources)
    : name_(path.string()), sources_(sources) {
  const hdf5::Group root = hdf5::Group::open_file(path);
  const hdf5::Dataset jones = root.dataset("jones");
  hdf5::Shape shape = jones.shape();
  if (shape.size() == 4) shape.insert(shape.begin() + 2, 1);
  if (shape.size() == 5) shape.insert(shape.begin(), 1);
  const auto is_bad = [](std::uint64_t extent) { return extent == 0 || extent > max_extent; };
  if (shape.size() != 6 || shape[1] != sources || shape[4] != 2 || shape[5] != 2 ||
      std::ranges::any_of(shape, is_bad)) {
    jones.fail(
        fmt::format("has shape {}; expected [times x] {} sources x stations x channels x 2 x 2, "
                    "each at most {}",
                    hdf5::to_text(jones.shape()), sources, max_extent));
  }
  double count = 1;
  for (const std::uint64_t extent : shape) count *= static_cast<double>(extent);
  require_memory(count * sizeof(std::complex<double>), "the Jones matrices of " + name_);
  times_ = shape[0];
  stations_ = shape[2];
  channels_ = shape[3];
  if (times_ > 1) time_mjd_ = read_axis(root.dataset("time"), times_);
  if (channels_ > 1 && root.has("frequency"))
    frequency_hz_ = read_axis(root.dataset("frequency"), channels_);
  values_.resize(static_cast<std::size_t>(count));
  jones.read(values_.data(), jones.shape());
  for (const std::complex<double> value : values_) {
    if (!std::isfinite(value.real()) || !std::isfinite(value.imag()))
      jones.fail("holds a value that is not finite");
  }
}

PsvProblem::JonesRow JonesTable::row_for(std::int64_t antenna1, std::int64_t antenna2,
                                         double time_mjd) const {
  for (const std::int64_t antenna : {antenna1, antenna2}) {
    if (antenna >= 0 && static_cast<std::size_t>(antenna) < stations_) continue;
    throw InputError(fmt::format("{}: has stations 0 to {}, but the visibilities have antenna {}",
                                 name_, stations_ - 1, antenna));
  }
  if (times_ > 1 && !std::isfinite(time_mjd))
    throw InputError(name_ + ": depends on time, but a time of the visibilities is not finite");
  return {static_cast<std::uint32_t>(antenna1), static_cast<std::uint32_t>(antenna2),
          static_cast<std::uint32_t>(nearest(time_mjd_, time_mjd, name_, "time"))};
}

std::vector<std::size_t> JonesTable::channels_for(std::span<const double> frequency_hz) const {
  if (channels_ == 1) return {0};
  if (frequency_hz_.empty() && channels_ != frequency_hz.size()) {
    throw InputError(fmt::format(
        "{}: has {} channels, but a baseline has {}; add the dataset 'frequency' to tell which",
        name_, channels_, frequency_hz.size()));
  }
  std::vector<std::size_t> channels(frequency_hz.size());
  for (std::size_t k = 0; k < channels.size(); ++k)
    channels[k] =
        frequency_hz_.empty() ? k : nearest(frequency_hz_, frequency_hz[k], name_, "frequency");
  return channels;
}

}  // namespace fringe
