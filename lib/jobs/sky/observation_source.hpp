// A Measurement Set or a visibility file, as the jobs on the real sky read it.
#pragma once

#include <optional>

#include "formats/ms_reading.hpp"
#include "formats/visibility_file.hpp"

namespace fringe::jobs {

struct ObservationRequest {
  fs::path path;
  ms::Request selection;  // Only for a Measurement Set.
  std::string centre;     // "RA_DEG,DEC_DEG", or empty for its own.
};

// Throws InputError if the options do not suit the kind of input, or `output` lies inside it.
void check_request(const ObservationRequest& request, const fs::path& output);

// Faults throw InputError.
class ObservationSource {
 public:
  // Unless it `needs_centre`, it may have none.
  ObservationSource(const ObservationRequest& request, bool needs_centre);

  const ObservationInfo& info() const { return info_; }
  // REQUIRES: `options` names a Stokes parameter.
  VisibilitySource open(const ReadOptions& options) const;

 private:
  fs::path path_;
  std::optional<ms::Selection> selection_;
  ObservationInfo info_;
};

}  // namespace fringe::jobs
