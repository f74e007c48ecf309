#include "formats/ms_selection.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"
#include "support/text.hpp"

namespace fringe::ms {
namespace {

constexpr std::size_t max_baselines = 1 << 23;

std::string column_named(const MeasurementSet& set, const std::string& wanted) {
  const std::vector<std::string> known = set.value_columns();
  if (known.empty()) throw InputError("it has no column of complex values");
  if (std::ranges::count(known, wanted) > 0) return wanted;
  for (const std::string& name : known) {
    if (lower_case(name) == lower_case(wanted)) return name;
  }
  throw InputError("--column: " + unknown_name("column", wanted, known));
}

}  // namespace

Selection::Selection(MeasurementSet& set, const Request& request)
    : fields_(set.fields()), bands_(set.bands()), autocorrelations_(request.autocorrelations) {
  set.use_column(column_named(set, request.column));
  choose_windows(request.windows);
  choose_field(set, request.field);
  for (std::uint64_t row = 0; row < set.rows(); ++row) {
    const RowKey key = set.key(row);
    if (key.band < 0 || key.band >= std::ssize(bands_)) {
      throw InputError(
          fmt::format("row {} has the DATA_DESC_ID {}, which is not described", row, key.band));
    }
    if (has(key)) {
      ++rows_[{key.antenna1, key.antenna2}][key.band];
    } else if (has({0, 1, key.field, key.band})) {
      ++autocorrelations_left_out_;
    }
    if (rows_.size() > max_baselines)
      throw InputError(fmt::format("it has more than {} baselines", max_baselines));
  }
  if (rows_.empty()) {
    throw InputError(autocorrelations_left_out_ > 0
                         ? "nothing is usable: it has only autocorrelations"
                         : "nothing is usable: that field has no rows in those spectral windows");
  }
  check_bands();
}

bool Selection::has(const RowKey& key) const {
  return key.field == field_ && windows_.contains(bands_.at(key.band).window) &&
         (autocorrelations_ || key.antenna1 != key.antenna2);
}

void Selection::choose_field(const MeasurementSet& set, const std::string& wanted) {
  std::set<int> present;
  for (std::uint64_t row = 0; row < set.rows(); ++row) {
    const int field = set.key(row).field;
    if (field < 0 || field >= std::ssize(fields_))
      throw InputError(
          fmt::format("row {} has the FIELD_ID {}, which is not described", row, field));
    present.insert(field);
  }
  if (present.empty()) throw InputError("nothing is usable: it has no rows");
  std::vector<std::string> labels;
  std::vector<int> named;
  for (const int field : present) {
    labels.push_back(fmt::format("{} ({})", field, fields_[field].name));
    if (wanted.empty() || wanted == fields_[field].name) named.push_back(field);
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

void Selection::check_bands() {
  std::set<int> used;
  for (const auto& [antennas, counts] : rows_) {
    for (const auto& [band, count] : counts) used.insert(band);
  }
  const Band& first = bands_[*used.begin()];
  correlations_ = first.correlations;
  for (const int index : used) {
    const Band& band = bands_[index];
    if (band.correlations != correlations_) {
      throw InputError(
          fmt::format("the spectral windows {} and {} differ in polarisations; choose with --spw",
                      first.window, band.window));
    }
    if (band.correlations.empty() || band.correlations.size() > 4 || band.frequency_hz.empty() ||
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
