// The parts of a Measurement Set (version 2) that are read, without casacore's types.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <string>
#include <vector>

#include "model/observation_info.hpp"

namespace fringe::ms {

// A row of the table DATA_DESCRIPTION.
struct Band {
  int window = 0;
  std::vector<double> frequency_hz;
  std::vector<double> width_hz;  // Empty if the set has none.
  std::string spectral_frame;
  std::vector<std::string> polarisations;
};

struct RowKey {
  int antenna1 = 0;
  int antenna2 = 0;
  int field = 0;
  int band = 0;
  double time_s = 0;
};

// Rows of one band, as they are stored.
struct Cells {
  std::vector<double> uvw_m;  // [row][3]
  std::vector<double> interval_s;
  std::vector<std::complex<float>> values;  // [row][channel][polarisation]
  std::vector<float> weights;               // The same. Zero where a value is flagged.
};

// Faults throw std::exception.
class MeasurementSet {
 public:
  virtual ~MeasurementSet() = default;
  virtual std::vector<std::string> field_names() const = 0;
  virtual std::vector<Band> bands() const = 0;
  // The columns that hold complex values.
  virtual std::vector<std::string> value_columns() const = 0;
  virtual std::uint64_t rows() const = 0;
  virtual std::vector<RowKey> keys(std::uint64_t first, std::uint64_t count) const = 0;
  // Fills in the telescope, and the field's centre at that time. Returns the angle from the north
  // of `info.frame`, through east, to the axis v of the set's uvw.
  virtual double describe(int field, double time_s, ObservationInfo& info) const = 0;
  // REQUIRES: `rows` ascend, and there is one.
  virtual void read(const std::vector<std::uint64_t>& rows, const Band& band,
                    const std::string& column, Cells& cells) const = 0;
};

}  // namespace fringe::ms

// The module's entry. The caller owns the result.
extern "C" fringe::ms::MeasurementSet* fringe_open_measurement_set(const char* path);
