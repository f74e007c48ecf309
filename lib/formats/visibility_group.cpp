#include "formats/visibility_group.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"

namespace fringe {
namespace {

using hdf5::Dataset;
using hdf5::Group;
using hdf5::Shape;

constexpr std::uint64_t max_group_visibilities = (std::uint64_t{1} << 32) - 1;

// The length of a list, which people also save as a scalar, a single row or a single column.
std::uint64_t list_length(const Dataset& list) {
  const Shape& shape = list.shape();
  if (std::ranges::count_if(shape, [](std::uint64_t extent) { return extent != 1; }) > 1) {
    list.fail(fmt::format("has shape {}; expected a list", hdf5::to_text(shape)));
  }
  std::uint64_t length = 1;
  for (const std::uint64_t extent : shape) length *= extent;
  return length;
}

// The datasets of one baseline, or of a whole quick file, with their shapes checked.
class GroupReader {
 public:
  GroupReader(const Group& group, Dataset values, std::optional<BaselineName> baseline,
              const GroupReading& options)
      : group_(group),
        values_(std::move(values)),
        uvw_(group.dataset("uvw")),
        frequency_(group.dataset("frequency")),
        baseline_(baseline),
        options_(options) {}

  void read(VisibilityBlock& block, const BlockVisitor& visit) {
    if (!check_shapes()) return;
    block.frequency_hz.resize(channels_);
    frequency_.read(block.frequency_hz.data(), frequency_.shape());
    if (options_.quick) block.frequency_hz.resize(1);
    if (options_.widths) read_widths(block);
    // A quick file has one row for each baseline already.
    const std::uint64_t end = baseline_ ? (options_.quick ? 1 : rows_) : edge(options_.share + 1);
    const std::uint64_t step = std::max<std::uint64_t>(1, block_visibilities / block.channels());
    for (std::uint64_t first = baseline_ ? 0 : edge(options_.share); first < end; first += step) {
      const std::uint64_t count = std::min(step, end - first);
      block.uvw_m.resize(3 * count);
      uvw_.read(block.uvw_m.data(), {count, 3}, first);
      if (options_.values)
        options_.stokes != 0 ? read_stokes(first, count, block) : read_values(first, count, block);
      if (options_.widths) read_if_there("integration_time", first, count, block.integration_s);
      if (options_.stokes != 0 && !options_.labels)
        read_if_there("time", first, count, block.time_mjd);
      if (options_.labels) {
        read_labels(first, count, block);
      } else if (!baseline_) {
        try_antennas(first, count, block);
      }
      visit(block);
    }
  }

 private:
  std::uint64_t edge(int share) const { return rows_ * share / options_.shares; }

  // False if the group holds no visibilities.
  bool check_shapes() {
    const Shape& shape = values_.shape();
    const Shape& uvw = uvw_.shape();
    const auto is_empty = [](const Shape& s) { return std::ranges::count(s, 0) > 0; };
    if (is_empty(shape) && is_empty(uvw)) return false;
    if (uvw.size() != 2 || uvw[1] != 3) {
      uvw_.fail(fmt::format("has shape {}; expected times x 3", hdf5::to_text(uvw)));
    }
    rows_ = uvw[0];
    channels_ = list_length(frequency_);
    if (shape.size() < 2 || shape.size() > 3 || shape[0] != rows_ || shape[1] != channels_ ||
        (shape.size() == 3 && shape[2] == 0)) {
      values_.fail(fmt::format(
          "has shape {}, but uvw has {} rows and frequency {} channels; expected {} x {} x "
          "polarisations",
          hdf5::to_text(shape), rows_, channels_, rows_, channels_));
    }
    if (channels_ == 0) return false;
    if (channels_ > max_channels || rows_ > max_group_visibilities / channels_) {
      values_.fail(fmt::format("has shape {}; the limits are {} channels and {} visibilities",
                               hdf5::to_text(shape), max_channels, max_group_visibilities));
    }
    return true;
  }

  // The values in a box of rows, channels and polarisations, and their weights if there are any.
  void read_cells(std::uint64_t first, Shape box, bool weighs, std::vector<Complex>& values) {
    values.resize(box[0] * box[1] * box[2]);
    box.resize(values_.shape().size());
    values_.read(values.data(), box, first);
    weights_.clear();
    if (!weighs || !group_.has("weight")) return;
    const Dataset weights = group_.dataset("weight");
    if (weights.shape() != values_.shape()) {
      weights.fail(fmt::format("has shape {}, but vis has {}; give a weight for each value",
                               hdf5::to_text(weights.shape()), hdf5::to_text(values_.shape())));
    }
    weights_.resize(values.size());
    weights.read(weights_.data(), box, first);
  }

  // The SOW's own files have no labels, and their images know no weights.
  void read_values(std::uint64_t first, std::uint64_t count, VisibilityBlock& block) {
    read_cells(first, {count, block.channels(), 1}, !options_.polarisations.empty(), block.values);
    for (std::size_t n = 0; n < weights_.size(); ++n) {
      if (!(weights_[n] > 0)) block.values[n] = {NAN, NAN};
    }
  }

  void read_stokes(std::uint64_t first, std::uint64_t count, VisibilityBlock& block) {
    const Polarisations labels = own_labels();
    std::optional<StokesSum> sum;
    try {
      sum.emplace(labels, options_.stokes);
    } catch (const InputError& error) {
      values_.fail(error.what());
    }
    read_cells(first, {count, block.channels(), labels.size()}, true, correlations_);
    sum->apply<double>(correlations_, weights_, block);
  }

  // Without labels that fit, the first and the last of two or four are the parallel hands.
  Polarisations own_labels() const {
    const std::uint64_t depth = values_.shape().size() == 3 ? values_.shape()[2] : 1;
    const Polarisations& given = options_.polarisations;
    if (options_.has_only_first) return {given.empty() ? "I" : given[0]};
    if (given.size() == depth) return given;
    if (options_.stokes == 'I' && depth <= 2)
      return depth == 1 ? Polarisations{"I"} : Polarisations{"XX", "YY"};
    if (options_.stokes == 'I' && depth == 4) return four_correlations(false);
    values_.fail(fmt::format(
        "Stokes {} needs the names of its {} polarisations; give the group /vis an attribute "
        "'polarisations', such as 'XX XY YX YY'",
        options_.stokes, depth));
  }

  void read_widths(VisibilityBlock& block) const {
    block.channel_width_hz.clear();
    if (!group_.has("channel_width")) return;
    const Dataset widths = group_.dataset("channel_width");
    if (list_length(widths) != channels_) {
      widths.fail(fmt::format("has shape {}, but frequency has {} channels",
                              hdf5::to_text(widths.shape()), channels_));
    }
    block.channel_width_hz.resize(channels_);
    widths.read(block.channel_width_hz.data(), widths.shape());
    block.channel_width_hz.resize(block.channels());
  }

  void read_if_there(const std::string& name, std::uint64_t first, std::uint64_t count,
                     std::vector<double>& out) const {
    out.clear();
    if (group_.has(name)) read_label(name, std::nullopt, first, count, out);
  }

  template <class T>
  void read_label(const std::string& name, std::optional<double> fallback, std::uint64_t first,
                  std::uint64_t count, std::vector<T>& out) const {
    if (fallback && !group_.has(name)) {
      out.assign(count, static_cast<T>(std::clamp(*fallback, -1e15, 1e15)));
      return;
    }
    const Dataset list = group_.dataset(name);
    if (list_length(list) != rows_) {
      list.fail(
          fmt::format("has shape {}, but uvw has {} rows", hdf5::to_text(list.shape()), rows_));
    }
    out.resize(count);
    Shape box = list.shape();
    for (std::uint64_t& extent : box) extent = std::min(extent, count);
    list.read(out.data(), box, first);
  }

  void read_labels(std::uint64_t first, std::uint64_t count, VisibilityBlock& block) const {
    read_label("time", std::nullopt, first, count, block.time_mjd);
    read_antennas(first, count, block);
  }

  // They tell a quick file's baselines apart, but nobody has asked for them, so a fault is none.
  void try_antennas(std::uint64_t first, std::uint64_t count, VisibilityBlock& block) const {
    try {
      read_antennas(first, count, block);
    } catch (const InputError&) {
      block.antenna1.clear();
      block.antenna2.clear();
    }
  }

  void read_antennas(std::uint64_t first, std::uint64_t count, VisibilityBlock& block) const {
    read_label("antenna1", baseline_ ? std::optional(baseline_->antenna1) : std::nullopt, first,
               count, block.antenna1);
    read_label("antenna2", baseline_ ? std::optional(baseline_->antenna2) : std::nullopt, first,
               count, block.antenna2);
  }

  const Group& group_;
  Dataset values_;
  Dataset uvw_;
  Dataset frequency_;
  std::optional<BaselineName> baseline_;
  const GroupReading& options_;
  std::uint64_t rows_ = 0;
  std::uint64_t channels_ = 0;
  std::vector<Complex> correlations_;
  std::vector<float> weights_;
};

}  // namespace

void read_group(const Group& group, std::optional<BaselineName> baseline,
                const GroupReading& options, VisibilityBlock& block, const BlockVisitor& visit) {
  if (std::optional<Dataset> values = group.find_dataset("vis")) {
    GroupReader(group, std::move(*values), baseline, options).read(block, visit);
  } else if (group.has("uvw") || group.has("frequency")) {
    group.fail("the dataset 'vis' is missing");
  }
}

}  // namespace fringe
