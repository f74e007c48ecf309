// The parts of a Measurement Set (version 2) that a visibility file needs, without casacore's
// types.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <string>
#include <vector>

namespace fringe::ms {

struct Field {
  std::string name;
  std::array<double, 2> centre_rad{};
  std::string frame;  // Such as "J2000".
};

// A row of the table DATA_DESCRIPTION.
struct Band {
  int window = 0;
  std::vector<double> frequency_hz;
  std::vector<int> correlations;  // casacore's Stokes codes.
};

struct RowKey {
  int antenna1 = 0;
  int antenna2 = 0;
  int field = 0;
  int band = 0;
};

struct Row {
  double time_s = 0;
  std::array<double, 3> uvw_m{};
};

// Faults throw std::exception.
class MeasurementSet {
 public:
  virtual ~MeasurementSet() = default;
  virtual std::vector<Field> fields() const = 0;
  virtual std::vector<Band> bands() const = 0;
  // The columns that hold complex values.
  virtual std::vector<std::string> value_columns() const = 0;
  virtual std::uint64_t rows() const = 0;
  virtual RowKey key(std::uint64_t row) const = 0;
  virtual void use_column(const std::string& name) = 0;
  // `values` is [channel][correlation] of `band`, and gets NaN where they are flagged.
  // REQUIRES: use_column() has been called.
  virtual Row read(std::uint64_t row, const Band& band, std::complex<float>* values) = 0;
};

}  // namespace fringe::ms

// The module's entry. The caller owns the result.
extern "C" fringe::ms::MeasurementSet* fringe_open_measurement_set(const char* path);
