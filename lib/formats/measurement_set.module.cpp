#include "formats/measurement_set.hpp"

#include <casacore/casa/Arrays/Vector.h>
#include <casacore/tables/Tables/ArrayColumn.h>
#include <casacore/tables/Tables/ScalarColumn.h>
#include <casacore/tables/Tables/Table.h>
#include <casacore/tables/Tables/TableDesc.h>
#include <casacore/tables/Tables/TableLock.h>
#include <casacore/tables/Tables/TableRecord.h>

#include <cmath>
#include <stdexcept>

namespace fringe::ms {
namespace {

using casacore::ArrayColumn;
using casacore::ScalarColumn;
using casacore::Table;

// It writes no lock file, so the set may be read-only.
casacore::TableLock without_lock() { return {casacore::TableLock::NoLocking}; }

// A column's frame is either fixed, or a code in another column.
std::string frame_of(const Table& table, const casacore::TableColumn& column, std::uint64_t row) {
  if (!column.keywordSet().isDefined("MEASINFO")) return "J2000";
  const casacore::TableRecord& info = column.keywordSet().asRecord("MEASINFO");
  if (!info.isDefined("VarRefCol")) return info.isDefined("Ref") ? info.asString("Ref") : "J2000";
  const casacore::TableColumn frames(table, info.asString("VarRefCol"));
  if (frames.columnDesc().dataType() == casacore::TpString) return frames.asString(row);
  const int code = frames.asInt(row);
  if (info.isDefined("TabRefCodes")) {
    const auto codes = info.toArrayInt("TabRefCodes").tovector();
    for (std::size_t i = 0; i < codes.size(); ++i) {
      if (codes[i] == code) return info.asArrayString("TabRefTypes").tovector().at(i);
    }
  }
  return code == 0 ? "J2000" : "number " + std::to_string(code);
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
        row_flag_(main_, "FLAG_ROW"),
        uvw_(main_, "UVW"),
        flags_(main_, "FLAG") {}

  std::vector<Field> fields() const override {
    const Table table = subtable("FIELD");
    const ScalarColumn<casacore::String> names(table, "NAME");
    const ArrayColumn<double> directions(table, "PHASE_DIR");
    std::vector<Field> found;
    for (std::uint64_t row = 0; row < table.nrow(); ++row) {
      const std::vector<double> angles = directions(row).tovector();
      found.push_back({names(row), {angles.at(0), angles.at(1)}, frame_of(table, directions, row)});
    }
    return found;
  }

  std::vector<Band> bands() const override {
    const Table table = subtable("DATA_DESCRIPTION");
    const ScalarColumn<int> window(table, "SPECTRAL_WINDOW_ID");
    const ScalarColumn<int> polarisation(table, "POLARIZATION_ID");
    const Table windows = subtable("SPECTRAL_WINDOW");
    const Table polarisations = subtable("POLARIZATION");
    const ArrayColumn<double> frequencies(windows, "CHAN_FREQ");
    const ArrayColumn<int> correlations(polarisations, "CORR_TYPE");
    std::vector<Band> found;
    for (std::uint64_t row = 0; row < table.nrow(); ++row) {
      found.push_back({window(row), frequencies(window(row)).tovector(),
                       correlations(polarisation(row)).tovector()});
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

  RowKey key(std::uint64_t row) const override {
    return {antenna1_(row), antenna2_(row), field_(row), band_(row)};
  }

  void use_column(const std::string& name) override { values_.attach(main_, name); }

  Row read(std::uint64_t row, const Band& band, std::complex<float>* values) override {
    const casacore::IPosition shape(2, static_cast<ssize_t>(band.correlations.size()),
                                    static_cast<ssize_t>(band.frequency_hz.size()));
    get(values_, row, shape, value_cell_);
    const bool has_flags = flags_.isDefined(row);
    if (has_flags) get(flags_, row, shape, flag_cell_);
    const bool is_flagged = row_flag_(row);
    for (std::size_t i = 0; i < value_cell_.size(); ++i) {
      values[i] = is_flagged || (has_flags && flag_cell_.data()[i]) ? std::complex<float>(NAN, NAN)
                                                                    : value_cell_.data()[i];
    }
    get(uvw_, row, casacore::IPosition(1, 3), uvw_cell_);
    const double* const uvw = uvw_cell_.data();
    return {time_(row), {uvw[0], uvw[1], uvw[2]}};
  }

 private:
  Table subtable(const char* name) const {
    return main_.keywordSet().asTable(name, without_lock());
  }

  template <class T>
  static void get(const ArrayColumn<T>& column, std::uint64_t row, const casacore::IPosition& shape,
                  casacore::Array<T>& cell) {
    const casacore::IPosition found =
        column.isDefined(row) ? column.shape(row) : casacore::IPosition();
    if (!found.isEqual(shape)) {
      throw std::runtime_error("row " + std::to_string(row) + " of " +
                               std::string(column.columnDesc().name()) + " has the shape " +
                               found.toString() + ", and should have " + shape.toString());
    }
    column.get(row, cell, true);
  }

  Table main_;
  ScalarColumn<int> antenna1_, antenna2_, field_, band_;
  ScalarColumn<double> time_;
  ScalarColumn<bool> row_flag_;
  ArrayColumn<double> uvw_;
  ArrayColumn<bool> flags_;
  ArrayColumn<casacore::Complex> values_;
  casacore::Array<double> uvw_cell_;
  casacore::Array<bool> flag_cell_;
  casacore::Array<casacore::Complex> value_cell_;
};

}  // namespace
}  // namespace fringe::ms

fringe::ms::MeasurementSet* fringe_open_measurement_set(const char* path) {
  return new fringe::ms::Tables(path);
}
