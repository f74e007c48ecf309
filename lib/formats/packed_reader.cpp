#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "formats/packed_file.hpp"
#include "fringe/buffer.hpp"

namespace fringe {
namespace {

// So many values are read at a time, which stay in the second-level cache.
constexpr std::uint64_t slab_values = 1 << 15;

// Rows, first channel and channels.
using PackedBaseline = std::array<std::int64_t, 3>;

std::vector<PackedBaseline> read_table(const hdf5::Dataset& table) {
  const hdf5::Shape& shape = table.shape();
  if (shape.size() != 2 || shape[1] != 3)
    table.fail(fmt::format("has shape {}; expected baselines x 3", hdf5::to_text(shape)));
  require_memory(100.0 * static_cast<double>(shape[0]), "the table of baselines");
  std::vector<PackedBaseline> rows(shape[0]);
  if (!rows.empty()) table.read(reinterpret_cast<std::int64_t*>(rows.data()), shape);
  return rows;
}

std::uint64_t stored_values(const hdf5::Dataset& values) {
  const hdf5::Shape& shape = values.shape();
  if (shape.size() != 3 || shape[1] != 1 || shape[2] == 0 || shape[0] > std::uint64_t{1} << 40) {
    values.fail(
        fmt::format("has shape {}; expected values x 1 x polarisations, with at most 2^40 values",
                    hdf5::to_text(shape)));
  }
  return shape[0];
}

// An array that was not read stays empty.
template <class T>
void copy_range(const std::vector<T>& all, std::uint64_t first, std::uint64_t count,
                std::vector<T>& own) {
  if (all.empty()) return own.clear();
  own.assign(&all[first], &all[first] + count);
}

}  // namespace

PackedIndex::PackedIndex(const hdf5::Group& top, GroupReading options)
    : options_(std::move(options)) {
  const hdf5::Dataset table = top.dataset(packed_table);
  const hdf5::Dataset frequency = top.dataset("frequency");
  require_memory(16.0 * static_cast<double>(list_length(frequency)), "the frequencies");
  read_channels(top, frequency, options_, channels_);
  const std::uint64_t all_rows = RowColumns(top, std::nullopt, options_).rows();
  const std::uint64_t all_values = stored_values(top.dataset("vis"));
  const std::uint64_t part_values = std::min(block_visibilities, all_values / 8 / options_.shares);

  std::uint64_t row = 0, value = 0, part_start = 0, turn = 0;
  Part part;
  const auto end_part = [&] {
    if (!part.empty() && std::cmp_equal(turn++ % options_.shares, options_.share))
      parts_.push_back(part);
    part.clear();
    part_start = value;
  };
  for (const PackedBaseline& given : read_table(table)) {
    const std::uint64_t rows = given[0], channel = given[1], channels = given[2];
    if (channels == 0 || channels > max_channels || channel > channels_.channels() ||
        channels > channels_.channels() - channel || rows > (all_values - value) / channels) {
      table.fail(
          fmt::format("the baseline [{}, {}, {}] does not fit the {} frequencies and {} values",
                      given[0], given[1], given[2], channels_.channels(), all_values));
    }
    const std::uint64_t taken_channels = options_.quick ? 1 : channels;
    const std::uint64_t taken_rows = options_.quick ? std::min<std::uint64_t>(rows, 1) : rows;
    const std::uint64_t step = block_visibilities / channels;
    for (std::uint64_t first = 0; first < taken_rows; first += step) {
      const std::uint64_t count = std::min(step, taken_rows - first);
      part.push_back({{row + first, count},
                      {value + first * channels, count * taken_channels},
                      {channel, taken_channels}});
    }
    row += rows;
    value += rows * channels;
    if (value - part_start >= part_values) end_part();
  }
  end_part();
  if (row != all_rows || value != all_values) {
    table.fail(fmt::format("it adds up to {} rows and {} values, but uvw has {} and vis {}", row,
                           value, all_rows, all_values));
  }
}

void PackedIndex::read(const hdf5::Group& top, std::size_t part, const BlockVisitor& visit) const {
  const RowColumns coordinates(top, std::nullopt, options_);
  ValueColumns values(top, top.dataset("vis"), options_);
  VisibilityBlock slab, block;
  const Part& pieces = parts_[part];
  for (auto first = pieces.begin(), last = first; first != pieces.end(); first = ++last) {
    const std::uint64_t row = first->rows.first, value = first->values.first;
    while (last + 1 != pieces.end() && last[1].values.first - value < slab_values) ++last;
    coordinates.read({row, last->rows.first + last->rows.count - row}, slab);
    values.read({value, last->values.first + last->values.count - value}, 1, slab);
    for (const auto& [rows, own_values, channels] : std::span(first, last + 1)) {
      copy_range(channels_.frequency_hz, channels.first, channels.count, block.frequency_hz);
      copy_range(channels_.channel_width_hz, channels.first, channels.count,
                 block.channel_width_hz);
      copy_range(slab.uvw_m, 3 * (rows.first - row), 3 * rows.count, block.uvw_m);
      copy_range(slab.time_mjd, rows.first - row, rows.count, block.time_mjd);
      copy_range(slab.antenna1, rows.first - row, rows.count, block.antenna1);
      copy_range(slab.antenna2, rows.first - row, rows.count, block.antenna2);
      copy_range(slab.integration_s, rows.first - row, rows.count, block.integration_s);
      copy_range(slab.values, own_values.first - value, own_values.count, block.values);
      copy_range(slab.weights, own_values.first - value, own_values.count, block.weights);
      visit(block);
    }
  }
}

}  // namespace fringe
