#include <fmt/format.h>

#include <map>

#include "formats/packed_file.hpp"
#include "fringe/error.hpp"

namespace fringe {
namespace {

// A dataset that grows. One that gets nothing is not made.
template <class T>
class GrowingColumn {
 public:
  GrowingColumn(const hdf5::Group& top, const char* name) : top_(top), name_(name) {}

  // False if earlier rows were of another shape, or if only they or only these are absent.
  bool add(const std::vector<T>& values, const hdf5::Shape& row) {
    const std::optional<hdf5::Shape> given = values.empty() ? std::nullopt : std::optional(row);
    if (!std::exchange(is_started_, true)) row_ = given;
    if (given != row_) return false;
    held_.insert(held_.end(), values.begin(), values.end());
    if (held_.size() >= block_visibilities) flush();
    return true;
  }

  void flush() {
    if (held_.empty() || !row_) return;
    if (!dataset_) dataset_ = top_.create_growing<T>(name_, *row_, held_.size());
    dataset_->append<T>(held_);
    held_.clear();
  }

  const char* name() const { return name_; }

 private:
  const hdf5::Group& top_;
  const char* name_;
  bool is_started_ = false;
  std::optional<hdf5::Shape> row_;
  std::vector<T> held_;
  std::optional<hdf5::Dataset> dataset_;
};

std::string bytes_of(const std::vector<double>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)};
}

class Packer {
 public:
  Packer(std::string name, const hdf5::Group& top) : name_(std::move(name)), top_(top) {}

  void add(const VisibilityBlock& block) {
    const std::pair antennas(block.antenna1.at(0), block.antenna2.at(0));
    const auto put = [&](auto& column, const auto& values, const hdf5::Shape& row) {
      if (column.add(values, row)) return;
      throw InputError(
          fmt::format("{}: baseline {}/{} differs from those before it in '{}'; to be packed, all "
                      "need the same datasets and polarisations",
                      name_, antennas.first, antennas.second, column.name()));
    };
    const auto [band, is_new] = bands_.try_emplace(
        {bytes_of(block.frequency_hz), bytes_of(block.channel_width_hz)}, channels_);
    if (is_new) {
      put(frequency_, block.frequency_hz, {});
      put(widths_, block.channel_width_hz, {});
      channels_ += std::ssize(block.frequency_hz);
    }
    const hdf5::Shape cell{1, block.values.size() / block.rows() / block.channels()};
    put(values_, block.values, cell);
    put(weights_, block.weights, cell);
    put(uvw_, block.uvw_m, {3});
    put(time_, block.time_mjd, {});
    put(integration_, block.integration_s, {});
    put(antenna1_, block.antenna1, {});
    put(antenna2_, block.antenna2, {});
    // A long baseline comes in several blocks.
    if (antennas != last_antennas_ || table_.end()[-2] != band->second)
      table_.insert(table_.end(), {0, band->second, std::ssize(block.frequency_hz)});
    table_.end()[-3] += std::ssize(block.antenna1);
    last_antennas_ = antennas;
  }

  void finish() {
    if (table_.empty()) throw InputError(name_ + ": it has no visibilities to pack");
    const auto flush = [](auto&... columns) { (columns.flush(), ...); };
    flush(frequency_, widths_, values_, weights_, uvw_, time_, integration_, antenna1_, antenna2_);
    top_.write(packed_table, {table_.size() / 3, 3}, table_.data());
  }

 private:
  std::string name_;
  const hdf5::Group& top_;
  GrowingColumn<double> frequency_{top_, "frequency"}, widths_{top_, "channel_width"},
      uvw_{top_, "uvw"}, time_{top_, "time"}, integration_{top_, "integration_time"};
  GrowingColumn<std::int64_t> antenna1_{top_, "antenna1"}, antenna2_{top_, "antenna2"};
  GrowingColumn<Complex> values_{top_, "vis"};
  GrowingColumn<float> weights_{top_, "weight"};
  // The first channel of each list of frequencies and widths. They compare as bytes, for NaN's
  // sake.
  std::map<std::pair<std::string, std::string>, std::int64_t> bands_;
  std::int64_t channels_ = 0;
  std::vector<std::int64_t> table_;
  std::optional<std::pair<std::int64_t, std::int64_t>> last_antennas_;
};

}  // namespace

void write_packed(const VisibilitySource& source, const hdf5::Group& top) {
  Packer packer(source.name, top);
  source.read([&](const VisibilityBlock& block) { packer.add(block); });
  packer.finish();
}

}  // namespace fringe
