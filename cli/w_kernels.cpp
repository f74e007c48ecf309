#include "cli/w_kernels.hpp"

#include <fmt/format.h>

#include "cli/job.hpp"
#include "formats/kernel_files.hpp"
#include "formats/visibility_file.hpp"
#include "fringe/error.hpp"
#include "kernels/gridding/sizing.hpp"
#include "model/snapshot.hpp"
#include "support/text.hpp"

namespace fringe::cli {

void WKernelRequest::declare(Options& options) {
  options.add("--for", "VIS.h5", visibilities_, "wkern: the visibilities whose w range to cover");
  options.add("--theta", "T", theta_, "wkern: field of view, in radians (default: suggested)");
  options.add("--support", "N", support_, "wkern: side of a kernel (default: what w needs)");
  options.add("--oversampling", "N", oversampling_, "wkern: offsets within a cell (default: 8)");
}

fs::path WKernelRequest::target_of(const std::string& out) const {
  if (out.empty()) {
    fs::path beside = fs::path(visibilities_).replace_filename("wkern.h5");
    if (!fs::exists(beside)) return beside;
    throw InputError(beside.string() + ": exists already; name it or another file with --out");
  }
  const std::string extension = lower_case(fs::path(out).extension().string());
  return extension == ".h5" || extension == ".hdf5" ? fs::path(out) : fs::path(out) / "wkern.h5";
}

void WKernelRequest::write(const std::string& out) const {
  if (visibilities_.empty()) throw InputError("generate wkern needs --for VIS.h5");
  if (theta_) Parameter::real("--theta", 1, 1e-9, 1.4, "").accept(*theta_);
  Parameter::integer("--support", 1, 1, KernelTable::max_support, "")
      .accept(std::int64_t{support_.value_or(1)});
  const int oversampling = oversampling_.value_or(Snapshot::oversampling);
  Parameter::integer("--oversampling", 1, 1, KernelTable::max_oversampling, "")
      .accept(std::int64_t{oversampling});
  const fs::path target = target_of(out);
  Job().refuse_overwriting({target}, visibilities_);

  const gridding::Reach reach =
      gridding::reach_of(open_visibilities(visibilities_, {.labels = false, .values = false}));
  const gridding::Sizing sizing = gridding::sizing_for(reach, theta_, support_);
  if (const double needed = gridding::fitted_support(reach.w, sizing.theta);
      needed > sizing.support) {
    warn(fmt::format("the largest w needs support {}, so its kernels are cut short", needed));
  }
  const KernelTable table =
      make_w_kernels(sizing.theta, sizing.plane_w, sizing.support, oversampling);
  if (target.has_parent_path()) make_folder(target.parent_path());
  write_w_kernels(table, target, sizing.theta);
  fmt::print(
      "|u| and |v| reach {:.0f} wavelengths, and |w| {:.0f}\n"
      "Wrote {} planes with support {} and oversampling {} to {}\n"
      "For a {} pixel image, use --theta {} --lambda {}\n",
      reach.uv, reach.w, sizing.plane_w.size(), sizing.support, oversampling, target.string(),
      gridding::grid_side(sizing.theta, sizing.lambda), sizing.theta, sizing.lambda);
}

}  // namespace fringe::cli
