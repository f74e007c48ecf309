#include "formats/ms_selection.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"
#include "support/text.hpp"

namespace fringe::ms {
namespace {

std::uint64_t rows_in_part(const std::vector<Band>& bands) {
  constexpr std::size_t part_visibilities = 1 << 17, most_rows = 1 << 14;
  std::size_t channels = part_visibilities / most_rows;
  for (const Band& band : bands) channels = std::max(channels, band.frequency_hz.size());
  return std::max<std::size_t>(1, part_visibilities / channels);
}

std::string column_named(const MeasurementSet& set, std::string wanted) {
  const std::vector<std::string> known = set.value_columns();
  if (known.empty()) throw InputError("it has no column of complex values");
  if (wanted.empty())
    wanted = std::ranges::count(known, "CORRECTED_DATA") > 0 ? "CORRECTED_DATA" : "DATA";
  if (std::ranges::count(known, wanted) > 0) return wanted;
  for (const std::string& name : known) {
    if (lower_case(name) == lower_case(wanted)) return name;
  }
  throw InputError("--column: " + unknown_name("column", wanted, known));
}

}  // namespace

Selection::Selection(const MeasurementSet& set, const Request& request)
    : fields_(set.field_names()),
      bands_(set.bands()),
      rows_(set.rows()),
      part_rows_(rows_in_part(bands_)),
      autocorrelations_(request.autocorrelations) {
  info_.column = column_named(set, request.column);
  choose_windows(request.windows);
  const auto census = take_census(set);
  std::set<int> fields, used;
  for (const auto& [key, counts] : census) fields.insert(key.first);
  choose_field(fields, request.field);
  double first_time_s = HUGE_VAL;
  for (const auto& [key, counts] : census) {
    if (!has({0, 1, key.first, key.second})) continue;
    const std::uint64_t left_out = autocorrelations_ ? 0 : counts.autocorrelations;
    autocorrelations_left_out_ += left_out;
    if (counts.rows > left_out) used.insert(key.second);
    first_time_s = std::min(first_time_s, counts.first_time_s);
  }
  if (used.empty()) {
    throw InputError(autocorrelations_left_out_ > 0
                         ? "nothing is usable: it has only autocorrelations"
                         : "nothing is usable: that field has no rows in those spectral windows");
  }
  check_bands(used);
  info_.field = fields_[field_];
  info_.polarisations = bands_[*used.begin()].polarisations;
  info_.spectral_frame = bands_[*used.begin()].spectral_frame;
  v_angle_rad_ = set.describe(field_, first_time_s, info_);
}

bool Selection::has(const RowKey& key) const {
  return key.field == field_ && windows_.contains(bands_.at(key.band).window) &&
         (autocorrelations_ || key.antenna1 != key.antenna2);
}

std::vector<RowKey> Selection::all_keys(const MeasurementSet& set, std::size_t part) const {
  return set.keys(part * part_rows_, std::min(part_rows_, rows_ - part * part_rows_));
}

std::vector<RowKey> Selection::keys(const MeasurementSet& set, std::size_t part) const {
  std::vector<RowKey> chosen = all_keys(set, part);
  std::erase_if(chosen, [&](const RowKey& key) { return !has(key); });
  return chosen;
}

void Selection::read(const MeasurementSet& set, std::size_t part, Cells& cells,
                     const Visitor& visit) const {
  std::map<int, std::pair<std::vector<std::uint64_t>, std::vector<RowKey>>> by_band;
  for (std::uint64_t row = part * part_rows_; const RowKey& key : all_keys(set, part)) {
    if (has(key)) {
      auto& [rows, keys] = by_band[key.band];
      rows.push_back(row);
      keys.push_back(key);
    }
    ++row;
  }
  const double cosine = std::cos(v_angle_rad_), sine = std::sin(v_angle_rad_);
  for (const auto& [band, chosen] : by_band) {
    set.read(chosen.first, bands_[band], info_.column, cells);
    for (std::size_t at = 0; at < cells.uvw_m.size(); at += 3) {
      const double u = cells.uvw_m[at], v = cells.uvw_m[at + 1];
      cells.uvw_m[at] = -(u * cosine + v * sine);
      cells.uvw_m[at + 1] = -(v * cosine - u * sine);
      cells.uvw_m[at + 2] *= -1;
    }
    visit(chosen.second, cells);
  }
}

auto Selection::take_census(const MeasurementSet& set) const
    -> std::map<std::pair<int, int>, Census> {
  std::map<std::pair<int, int>, Census> census;
  for (std::uint64_t part = 0, row = 0; part < parts(); ++part) {
    for (const RowKey& key : all_keys(set, part)) {
      const bool has_field = key.field >= 0 && key.field < std::ssize(fields_);
      if (!has_field || key.band < 0 || key.band >= std::ssize(bands_)) {
        throw InputError(fmt::format("row {} has the {} {}, which is not described", row,
                                     has_field ? "DATA_DESC_ID" : "FIELD_ID",
                                     has_field ? key.band : key.field));
      }
      Census& counts = census[{key.field, key.band}];
      ++counts.rows;
      counts.autocorrelations += key.antenna1 == key.antenna2 ? 1 : 0;
      counts.first_time_s = std::min(counts.first_time_s, key.time_s);
      ++row;
    }
  }
  return census;
}

void Selection::choose_field(const std::set<int>& present, const std::string& wanted) {
  if (present.empty()) throw InputError("nothing is usable: it has no rows");
  std::vector<std::string> labels;
  std::vector<int> named;
  for (const int field : present) {
    labels.push_back(fmt::format("{} ({})", field, fields_[field]));
    if (wanted.empty() || wanted == fields_[field]) named.push_back(field);
    if (wanted != std::to_string(field)) continue;
    field_ = field;
    return;
  }
  if (named.size() != 1) {
    throw InputError(fmt::format(
        "{}; give --field with one of {}",
        named.empty() ? "it has no rows of the field '" + wanted + "'" : "it has several fields",
        join(labels)));
  }
  field_ = named[0];
}

void Selection::choose_windows(const std::vector<std::string>& wanted) {
  std::set<int> known;
  for (const Band& band : bands_) known.insert(band.window);
  if (wanted.empty()) windows_ = known;
  for (const std::string& range : wanted) {
    const std::vector<std::string> ends = split(range, '-');
    const auto window_at = [&](const std::string& text) {
      return std::ranges::find_if(known, [&](int id) { return std::to_string(id) == text; });
    };
    const auto first = window_at(ends.front());
    const auto last = window_at(ends.back());
    if (ends.size() > 2 || first == known.end() || last == known.end() || *first > *last) {
      throw InputError(
          fmt::format("--spw '{}': its spectral windows are {}; give some, such as 0,2 or 0-3",
                      range, fmt::join(known, ", ")));
    }
    windows_.insert(first, std::next(last));
  }
}

void Selection::check_bands(const std::set<int>& used) const {
  const Band& first = bands_[*used.begin()];
  for (const int index : used) {
    const Band& band = bands_[index];
    if (band.polarisations != first.polarisations) {
      throw InputError(
          fmt::format("the spectral windows {} and {} differ in polarisations; choose with --spw",
                      first.window, band.window));
    }
    if (band.polarisations.empty() || band.polarisations.size() > 4 || band.frequency_hz.empty() ||
        !std::ranges::all_of(band.frequency_hz,
                             [](double hz) { return hz > 0 && std::isfinite(hz); })) {
      throw InputError(fmt::format(
          "the spectral window {} needs positive frequencies and 1 to 4 polarisations; leave it "
          "out with --spw",
          band.window));
    }
  }
}

}  // namespace fringe::ms
