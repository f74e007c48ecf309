// Which rows of a Measurement Set are used, and how they are read.
#pragma once

#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "formats/measurement_set.hpp"

namespace fringe::ms {

struct Request {
  std::string column;                // Empty for CORRECTED_DATA, or else DATA.
  std::string field;                 // A number or a name. Empty if only one field has rows.
  std::vector<std::string> windows;  // Numbers, and ranges such as "2-5". Empty for all.
  bool autocorrelations = false;

  bool operator==(const Request&) const = default;
};

// It holds nothing of the set open.
class Selection {
 public:
  using Visitor = std::function<void(const std::vector<RowKey>&, const Cells&)>;

  // Scans the rows' keys. Throws InputError if the request does not fit the set, or leaves no rows.
  Selection(const MeasurementSet& set, const Request& request);

  const ObservationInfo& info() const { return info_; }
  const std::vector<Band>& bands() const { return bands_; }
  std::uint64_t autocorrelations_left_out() const { return autocorrelations_left_out_; }

  // The set is read in so many parts, each of a few megabytes.
  std::size_t parts() const { return (rows_ + part_rows_ - 1) / part_rows_; }
  // Of the chosen rows.
  std::vector<RowKey> keys(const MeasurementSet& set, std::size_t part) const;
  // Visits the chosen rows band by band. Their uvw have the SOW's sign, and the axes of
  // info().frame. `cells` is only room to work in.
  void read(const MeasurementSet& set, std::size_t part, Cells& cells, const Visitor& visit) const;

 private:
  // Of the rows of one field in one band.
  struct Census {
    std::uint64_t rows = 0;
    std::uint64_t autocorrelations = 0;
    double first_time_s = HUGE_VAL;
  };

  std::vector<RowKey> all_keys(const MeasurementSet& set, std::size_t part) const;
  bool has(const RowKey& key) const;
  std::map<std::pair<int, int>, Census> take_census(const MeasurementSet& set) const;
  void choose_field(const std::set<int>& present, const std::string& wanted);
  void choose_windows(const std::vector<std::string>& wanted);
  void check_bands(const std::set<int>& used) const;

  std::vector<std::string> fields_;
  std::vector<Band> bands_;
  std::uint64_t rows_;
  std::uint64_t part_rows_;
  int field_ = 0;
  std::set<int> windows_;
  bool autocorrelations_;
  std::uint64_t autocorrelations_left_out_ = 0;
  ObservationInfo info_;
  double v_angle_rad_ = 0;
};

}  // namespace fringe::ms
