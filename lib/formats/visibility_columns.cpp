#include "formats/visibility_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"

namespace fringe {

std::uint64_t list_length(const hdf5::Dataset& list) {
  const hdf5::Shape& shape = list.shape();
  if (std::ranges::count_if(shape, [](std::uint64_t extent) { return extent != 1; }) > 1) {
    list.fail(fmt::format("has shape {}; expected a list", hdf5::to_text(shape)));
  }
  return hdf5::element_count(shape);
}

void read_channels(const hdf5::Group& group, const hdf5::Dataset& frequency,
                   const ReadOptions& options, VisibilityBlock& block) {
  block.frequency_hz.resize(list_length(frequency));
  frequency.read(block.frequency_hz.data(), frequency.shape());
  block.channel_width_hz.clear();
  if (!options.widths || !group.has("channel_width")) return;
  const hdf5::Dataset widths = group.dataset("channel_width");
  if (list_length(widths) != block.channels()) {
    widths.fail(fmt::format("has shape {}, but frequency has {} channels",
                            hdf5::to_text(widths.shape()), block.channels()));
  }
  block.channel_width_hz.resize(block.channels());
  widths.read(block.channel_width_hz.data(), widths.shape());
}

void ValueColumns::read(RowRange rows, std::uint64_t channels, VisibilityBlock& block) {
  if (!options_.values) return;
  if (options_.as_stored) {
    read_cells(rows.first, {rows.count, channels, depth()}, true, block.values);
    block.weights = weights_;
  } else if (options_.stokes != 0) {
    const Polarisations labels = own_labels();
    std::optional<StokesSum> sum;
    try {
      sum.emplace(labels, options_.stokes);
    } catch (const InputError& error) {
      values_.fail(error.what());
    }
    read_cells(rows.first, {rows.count, channels, labels.size()}, true, correlations_);
    sum->apply<double>(correlations_, weights_, block);
  } else {
    // The SOW's own files have no labels, and their images know no weights.
    read_cells(rows.first, {rows.count, channels, 1}, !options_.polarisations.empty(),
               block.values);
    for (std::size_t n = 0; n < weights_.size(); ++n) {
      if (!(weights_[n] > 0)) block.values[n] = {NAN, NAN};
    }
  }
}

// The values in a box of rows, channels and polarisations, and their weights if there are any.
void ValueColumns::read_cells(std::uint64_t first, hdf5::Shape box, bool weighs,
                              std::vector<Complex>& values) {
  values.resize(box[0] * box[1] * box[2]);
  box.resize(values_.shape().size());
  values_.read(values.data(), box, first);
  weights_.clear();
  if (!weighs || !group_.has("weight")) return;
  const hdf5::Dataset weights = group_.dataset("weight");
  if (weights.shape() != values_.shape()) {
    weights.fail(fmt::format("has shape {}, but vis has {}; give a weight for each value",
                             hdf5::to_text(weights.shape()), hdf5::to_text(values_.shape())));
  }
  weights_.resize(values.size());
  weights.read(weights_.data(), box, first);
}

// Without labels that fit, the first and the last of two or four are the parallel hands.
Polarisations ValueColumns::own_labels() const {
  const std::uint64_t depth = this->depth();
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

std::uint64_t RowColumns::rows() const {
  const hdf5::Shape& shape = uvw_.shape();
  if (shape.size() != 2 || shape[1] != 3)
    uvw_.fail(fmt::format("has shape {}; expected times x 3", hdf5::to_text(shape)));
  return shape[0];
}

void RowColumns::read(RowRange rows, VisibilityBlock& block) const {
  block.uvw_m.resize(3 * rows.count);
  uvw_.read(block.uvw_m.data(), {rows.count, 3}, rows.first);
  if (options_.widths) read_if_there("integration_time", rows, block.integration_s);
  if (options_.labels) {
    read_list("time", std::nullopt, rows, block.time_mjd);
  } else if (options_.stokes != 0 || options_.as_stored) {
    read_if_there("time", rows, block.time_mjd);
  }
  if (options_.labels || options_.as_stored) read_antennas(rows, block);
}

void RowColumns::try_antennas(RowRange rows, VisibilityBlock& block) const {
  try {
    read_antennas(rows, block);
  } catch (const InputError&) {
    block.antenna1.clear();
    block.antenna2.clear();
  }
}

template <class T>
void RowColumns::read_list(const std::string& name, std::optional<double> fallback, RowRange rows,
                           std::vector<T>& out) const {
  if (fallback && !group_.has(name)) {
    out.assign(rows.count, static_cast<T>(std::clamp(*fallback, -1e15, 1e15)));
    return;
  }
  const hdf5::Dataset list = group_.dataset(name);
  if (list_length(list) != this->rows()) {
    list.fail(fmt::format("has shape {}, but uvw has {} rows", hdf5::to_text(list.shape()),
                          this->rows()));
  }
  out.resize(rows.count);
  hdf5::Shape box = list.shape();
  for (std::uint64_t& extent : box) extent = std::min(extent, rows.count);
  list.read(out.data(), box, rows.first);
}

void RowColumns::read_if_there(const std::string& name, RowRange rows,
                               std::vector<double>& out) const {
  out.clear();
  if (group_.has(name)) read_list(name, std::nullopt, rows, out);
}

void RowColumns::read_antennas(RowRange rows, VisibilityBlock& block) const {
  read_list("antenna1", baseline_ ? std::optional(baseline_->antenna1) : std::nullopt, rows,
            block.antenna1);
  read_list("antenna2", baseline_ ? std::optional(baseline_->antenna2) : std::nullopt, rows,
            block.antenna2);
}

}  // namespace fringe
