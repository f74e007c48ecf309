// Which rows of a Measurement Set are converted.
#pragma once

#include <map>
#include <set>

#include "formats/measurement_set.hpp"

namespace fringe::ms {

struct Request {
  std::string column = "DATA";
  std::string field;                 // A number or a name. Empty if only one field has rows.
  std::vector<std::string> windows;  // Numbers, and ranges such as "2-5". Empty for all.
  bool autocorrelations = false;
};

using Antennas = std::pair<int, int>;

class Selection {
 public:
  // Scans the rows' keys, and chooses the set's column. Throws InputError if the request does not
  // fit the set, or leaves no rows.
  Selection(MeasurementSet& set, const Request& request);

  bool has(const RowKey& key) const;
  const Field& field() const { return fields_[field_]; }
  const std::vector<Band>& bands() const { return bands_; }
  const std::vector<int>& correlations() const { return correlations_; }
  // The number of chosen rows of each baseline, by band.
  const std::map<Antennas, std::map<int, std::uint64_t>>& rows() const { return rows_; }
  std::uint64_t autocorrelations_left_out() const { return autocorrelations_left_out_; }

 private:
  void choose_field(const MeasurementSet& set, const std::string& wanted);
  void choose_windows(const std::vector<std::string>& wanted);
  void check_bands();

  std::vector<Field> fields_;
  std::vector<Band> bands_;
  int field_ = 0;
  std::set<int> windows_;
  bool autocorrelations_;
  std::vector<int> correlations_;
  std::map<Antennas, std::map<int, std::uint64_t>> rows_;
  std::uint64_t autocorrelations_left_out_ = 0;
};

}  // namespace fringe::ms
