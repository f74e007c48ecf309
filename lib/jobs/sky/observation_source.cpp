#include "jobs/sky/observation_source.hpp"

#include <fmt/format.h>

#include "fringe/error.hpp"
#include "jobs/data_files.hpp"

namespace fringe::jobs {

void check_request(const ObservationRequest& request, const fs::path& output) {
  if (ms::is_set(request.path)) return ms::require_outside(request.path, output);
  if (request.selection == ms::Request()) return;
  throw InputError(request.path.string() +
                   ": is no Measurement Set, so it has no use for --column, --field, --spw or "
                   "--autocorrelations; give them to `convert`");
}

ObservationSource::ObservationSource(const ObservationRequest& request, bool needs_centre)
    : path_(request.path) {
  info_ = ms::is_set(path_) ? selection_.emplace(ms::select(path_, request.selection)).info()
                            : read_info(path_);
  if (!request.centre.empty() || (needs_centre && !selection_))
    info_.centre_deg = phase_centre_deg(request.centre, path_);
  if (needs_centre && !info_.centre_deg) {
    throw InputError(fmt::format("{}: has no usable phase centre: {}; give --centre RA_DEG,DEC_DEG",
                                 path_.string(), info_.why_no_centre));
  }
}

VisibilitySource ObservationSource::open(const ReadOptions& options) const {
  if (!selection_) return open_visibilities(path_, options);
  if (options.quick) throw InputError("--quick needs a visibility file; make one with `convert`");
  return ms::open_stokes(path_, *selection_, options.stokes, options.processes);
}

}  // namespace fringe::jobs
