#include "formats/measurement_set.hpp"

#include <casacore/casa/Arrays/Vector.h>
#include <casacore/casa/System/Aipsrc.h>
#include <casacore/measures/Measures/Stokes.h>
#include <casacore/tables/Tables/ArrayColumn.h>
#include <casacore/tables/Tables/RefRows.h>
#include <casacore/tables/Tables/ScalarColumn.h>
#include <casacore/tables/Tables/TableDesc.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "formats/ms_centre.hpp"

namespace fringe::ms {
namespace {

using casacore::ArrayColumn;
using casacore::IPosition;
using casacore::ScalarColumn;
using casacore::Table;
using Rows = std::vector<std::uint64_t>;

// casacore looks for its settings once, and refuses to do so without HOME.
// NOLINTBEGIN(concurrency-mt-unsafe)
void read_settings() {
  const char* const home = std::getenv("HOME");
  if (home != nullptr && *home != 0) return;
  setenv("HOME", "/nonexistent", 1);
  casacore::Aipsrc::aipsHome();
  unsetenv("HOME");
}
// NOLINTEND(concurrency-mt-unsafe)

// By the codes of MFrequency.
std::string spectral_frame_of(int code) {
  constexpr std::array names{"",         "LSRK",     "LSRD",     "BARYCENT", "GEOCENTR",
                             "TOPOCENT", "GALACTOC", "LOCALGRP", "CMBDIPOL"};
  return code >= 0 && code < static_cast<int>(names.size()) ? names.at(code) : "";
}

casacore::RefRows selected(const Rows& rows) {
  return {casacore::Vector<casacore::rownr_t>(rows.begin(), rows.size(), 0), false, true};
}

bool has_cell(const casacore::TableColumn& column, std::uint64_t row) {
  return !column.isNull() && column.isDefined(row) && column.shape(row).product() > 0;
}

// REQUIRES: `out` has room for the cells.
template <class T>
void read_cells(const ArrayColumn<T>& column, const Rows& rows, const IPosition& shape, T* out) {
  if (rows.empty()) return;
  for (const std::uint64_t row : rows) {
    const IPosition found = column.isDefined(row) ? column.shape(row) : IPosition();
    if (!found.isEqual(shape)) {
      throw std::runtime_error("row " + std::to_string(row) + " of " +
                               std::string(column.columnDesc().name()) + " has the shape " +
                               found.toString() + ", and should have " + shape.toString());
    }
    if (column.columnDesc().isFixedShape()) break;
  }
  casacore::Array<T> cells(shape.concatenate(IPosition(1, static_cast<ssize_t>(rows.size()))), out,
                           casacore::SHARE);
  column.getColumnCells(selected(rows), cells);
}

// Calls use(a row's place among `rows`, its cell) for those that have one.
template <class T, class Use>
void for_each_cell(const ArrayColumn<T>& column, const Rows& rows, const IPosition& shape,
                   casacore::Vector<T>& room, const Use& use) {
  if (column.isNull()) return;
  const bool has_all = column.columnDesc().isFixedShape() && has_cell(column, rows[0]);
  Rows present;
  std::vector<std::size_t> places;
  for (std::size_t n = 0; n < rows.size(); ++n) {
    if (!has_all && !has_cell(column, rows[n])) continue;
    present.push_back(rows[n]);
    places.push_back(n);
  }
  const std::size_t each = shape.product();
  if (room.size() < each * present.size()) room.resize(each * present.size());
  read_cells(column, present, shape, room.data());
  for (std::size_t n = 0; n < places.size(); ++n) use(places[n], room.data() + n * each);
}

class Tables final : public MeasurementSet {
 public:
  explicit Tables(const char* path)
      : main_(path, without_lock()),
        antenna1_(main_, "ANTENNA1"),
        antenna2_(main_, "ANTENNA2"),
        field_(main_, "FIELD_ID"),
        band_(main_, "DATA_DESC_ID"),
        time_(main_, "TIME"),
        interval_(main_, "INTERVAL"),
        row_flag_(main_, "FLAG_ROW"),
        uvw_(main_, "UVW"),
        flags_(main_, "FLAG"),
        row_weights_(main_, "WEIGHT") {
    if (main_.tableDesc().isColumn("WEIGHT_SPECTRUM")) weights_.attach(main_, "WEIGHT_SPECTRUM");
  }

  std::vector<std::string> field_names() const override {
    const auto names = ScalarColumn<casacore::String>(subtable(main_, "FIELD"), "NAME").getColumn();
    return {names.begin(), names.end()};
  }

  std::vector<Band> bands() const override {
    const Table table = subtable(main_, "DATA_DESCRIPTION");
    const ScalarColumn<int> window_ids(table, "SPECTRAL_WINDOW_ID");
    const ScalarColumn<int> polarisation_ids(table, "POLARIZATION_ID");
    const Table windows = subtable(main_, "SPECTRAL_WINDOW");
    const Table polarisations = subtable(main_, "POLARIZATION");
    const ArrayColumn<double> frequencies(windows, "CHAN_FREQ"), widths(windows, "CHAN_WIDTH");
    const ScalarColumn<int> frames(windows, "MEAS_FREQ_REF");
    const ArrayColumn<int> codes(polarisations, "CORR_TYPE");
    std::vector<Band> found(table.nrow());
    for (std::uint64_t row = 0; row < table.nrow(); ++row) {
      Band& band = found[row];
      band.window = window_ids(row);
      band.frequency_hz = frequencies(band.window).tovector();
      band.spectral_frame = spectral_frame_of(frames(band.window));
      if (has_cell(widths, band.window)) band.width_hz = widths(band.window).tovector();
      if (band.width_hz.size() != band.frequency_hz.size()) band.width_hz.clear();
      for (double& hertz : band.width_hz) hertz = std::abs(hertz);
      for (const int code : codes(polarisation_ids(row))) {
        const bool is_known = code > 0 && code < casacore::Stokes::NumberOfTypes;
        band.polarisations.push_back(
            is_known ? std::string(casacore::Stokes::name(casacore::Stokes::type(code)))
                     : std::to_string(code));
      }
    }
    return found;
  }

  std::vector<std::string> value_columns() const override {
    std::vector<std::string> names;
    for (const casacore::String& name : main_.tableDesc().columnNames()) {
      const casacore::ColumnDesc& column = main_.tableDesc().columnDesc(name);
      if (column.isArray() && column.dataType() == casacore::TpComplex) names.push_back(name);
    }
    return names;
  }

  std::uint64_t rows() const override { return main_.nrow(); }

  std::vector<RowKey> keys(std::uint64_t first, std::uint64_t count) const override {
    const casacore::RefRows range(first, first + count - 1);
    const auto antenna1 = antenna1_.getColumnCells(range),
               antenna2 = antenna2_.getColumnCells(range);
    const auto field = field_.getColumnCells(range), band = band_.getColumnCells(range);
    const auto time = time_.getColumnCells(range);
    std::vector<RowKey> found(count);
    for (std::size_t n = 0; n < count; ++n)
      found[n] = {antenna1[n], antenna2[n], field[n], band[n], time[n]};
    return found;
  }

  double describe(int field, double time_s, ObservationInfo& info) const override {
    const Table observations = subtable(main_, "OBSERVATION");
    if (observations.nrow() > 0)
      info.telescope = ScalarColumn<casacore::String>(observations, "TELESCOPE_NAME")(0);
    for (const double metres :
         ScalarColumn<double>(subtable(main_, "ANTENNA"), "DISH_DIAMETER").getColumn()) {
      if (metres > 0 && (info.dish_diameter_m == 0 || metres < info.dish_diameter_m))
        info.dish_diameter_m = metres;
    }
    return find_centre(main_, field, time_s, info);
  }

  void read(const Rows& rows, const Band& band, const std::string& column,
            Cells& cells) const override {
    const IPosition shape(2, static_cast<ssize_t>(band.polarisations.size()),
                          static_cast<ssize_t>(band.frequency_hz.size()));
    cells.uvw_m.resize(3 * rows.size());
    read_cells(uvw_, rows, IPosition(1, 3), cells.uvw_m.data());
    cells.interval_s = interval_.getColumnCells(selected(rows)).tovector();
    cells.values.resize(rows.size() * shape.product());
    read_cells(ArrayColumn<casacore::Complex>(main_, column), rows, shape, cells.values.data());
    cells.weights.resize(cells.values.size());
    read_weights(rows, shape, cells.weights.data());
    apply_flags(rows, shape, cells.weights.data());
  }

 private:
  // WEIGHT_SPECTRUM, else WEIGHT, else 1.
  void read_weights(const Rows& rows, const IPosition& shape, float* weights) const {
    const std::size_t each = shape.product(), depth = shape[0];
    std::vector<bool> has_spectrum(rows.size());
    for_each_cell(weights_, rows, shape, weight_room_, [&](std::size_t n, const float* cell) {
      has_spectrum[n] = true;
      std::copy_n(cell, each, weights + n * each);
    });
    if (std::count(has_spectrum.begin(), has_spectrum.end(), false) == 0) return;
    for (std::size_t n = 0; n < rows.size(); ++n) {
      if (!has_spectrum[n]) std::fill_n(weights + n * each, each, 1.0F);
    }
    for_each_cell(row_weights_, rows, shape.getFirst(1), weight_room_,
                  [&](std::size_t n, const float* cell) {
                    for (std::size_t at = 0; !has_spectrum[n] && at < each; at += depth)
                      std::copy_n(cell, depth, weights + n * each + at);
                  });
  }

  void apply_flags(const Rows& rows, const IPosition& shape, float* weights) const {
    const std::size_t each = shape.product();
    for_each_cell(flags_, rows, shape, flag_room_, [&](std::size_t n, const bool* cell) {
      if (std::memchr(cell, 1, each) == nullptr) return;
      for (std::size_t at = 0; at < each; ++at)
        weights[n * each + at] = cell[at] ? 0 : weights[n * each + at];
    });
    const casacore::Vector<bool> row_flags = row_flag_.getColumnCells(selected(rows));
    for (std::size_t n = 0; n < rows.size(); ++n) {
      if (row_flags[n]) std::fill_n(weights + n * each, each, 0.0F);
    }
  }

  Table main_;
  ScalarColumn<int> antenna1_, antenna2_, field_, band_;
  ScalarColumn<double> time_, interval_;
  ScalarColumn<bool> row_flag_;
  ArrayColumn<double> uvw_;
  ArrayColumn<bool> flags_;
  ArrayColumn<float> row_weights_, weights_;
  mutable casacore::Vector<float> weight_room_;
  mutable casacore::Vector<bool> flag_room_;
};

}  // namespace
}  // namespace fringe::ms

fringe::ms::MeasurementSet* fringe_open_measurement_set(const char* path) {
  fringe::ms::read_settings();
  return new fringe::ms::Tables(path);
}
