#include "jobs/generate.hpp"

#include <fmt/format.h>

#include "formats/kernel_files.hpp"
#include "formats/layout_file.hpp"
#include "formats/own_files.hpp"
#include "formats/visibility_file.hpp"
#include "fringe/error.hpp"
#include "support/text.hpp"

namespace fringe::jobs {

namespace {

Layout choose_layout(const std::string& layout, std::optional<int> stations) {
  const Layout given = layout.empty() ? Layout() : read_layout(layout);
  const int most = given.empty() ? max_stations : static_cast<int>(given.size());
  const int count = stations.value_or(given.empty() ? 512 : most);
  if (count < 2 || count > most) {
    throw InputError(fmt::format("--stations {}: give a number from 2 to {}{}", count, most,
                                 given.empty() ? "" : ", the stations in " + layout));
  }
  return given.empty() ? on_curved_earth(synthetic_layout(count, Snapshot::seed))
                       : subsampled(given, count);
}

// A little more than the four files take, with HDF5's headers for each group.
double disk_bytes(const Snapshot& snapshot) {
  return 17.0 * static_cast<double>(snapshot.visibilities()) +
         4200.0 * static_cast<double>(snapshot.baselines()) +
         260e3 * static_cast<double>(snapshot.stations()) + 64e6;
}

fs::path target_of(const std::string& out, const WKernelJob& job) {
  if (out.empty()) return fs::path(job.visibilities).replace_filename("wkern.h5");
  const std::string extension = lower_case(fs::path(out).extension().string());
  return extension == ".h5" || extension == ".hdf5" ? fs::path(out) : fs::path(out) / "wkern.h5";
}

}  // namespace

Snapshot generate_snapshot(const fs::path& folder, const std::string& layout,
                           std::optional<int> stations, FileLayout file_layout, bool force,
                           Observer& observer) {
  Snapshot snapshot(choose_layout(layout, stations));
  own::check({own::snapshot_visibilities(folder / "vis.h5"),
              own::snapshot_visibilities(folder / "quick.h5"), own::w_kernels(folder / "wkern.h5"),
              own::a_kernels(folder / "akern.h5")},
             {layout}, force);
  make_folder(folder);
  require_disk(folder, disk_bytes(snapshot), "the snapshot");
  const std::array phase_centre_deg{0.0, Snapshot::declination_deg};
  // By far the longest step comes first, and is counted baseline by baseline.
  constexpr std::size_t baselines_per_step = 1000;
  const std::size_t steps = snapshot.baselines() / baselines_per_step + 4;
  const VisibilitySource source = snapshot.source();
  std::size_t baseline = 0;
  write_visibilities({source.name,
                      [&](const BlockVisitor& visit) {
                        source.read([&](const VisibilityBlock& block) {
                          if (baseline++ % baselines_per_step == 0) observer.begin("vis.h5", steps);
                          visit(block);
                        });
                      }},
                     folder / "vis.h5", phase_centre_deg, file_layout);
  observer.begin("quick.h5", steps);
  write_quick_visibilities(snapshot.quick(), folder / "quick.h5", phase_centre_deg);
  observer.begin("wkern.h5", steps);
  write_w_kernels(make_w_kernels(Snapshot::theta, Snapshot::plane_w(), Snapshot::support,
                                 Snapshot::oversampling),
                  folder / "wkern.h5", Snapshot::theta);
  observer.begin("akern.h5", steps);
  write_a_kernels(
      make_noisy_beams(snapshot.stations(), Snapshot::beam_times_mjd(),
                       Snapshot::beam_frequencies_hz(), Snapshot::support, Snapshot::seed),
      folder / "akern.h5", Snapshot::theta);
  return snapshot;
}

GeneratedWKernels generate_w_kernels(const WKernelJob& job, const std::string& out, bool force,
                                     Observer& observer) {
  if (job.visibilities.empty()) throw InputError("generate wkern needs --for VIS.h5");
  if (job.theta) Parameter::real("--theta", 1, 1e-9, 1.4, "").accept(*job.theta);
  Parameter::integer("--support", 1, 1, KernelTable::max_support, "")
      .accept(std::int64_t{job.support.value_or(1)});
  const int oversampling = job.oversampling.value_or(Snapshot::oversampling);
  Parameter::integer("--oversampling", 1, 1, KernelTable::max_oversampling, "")
      .accept(std::int64_t{oversampling});
  const fs::path target = target_of(out, job);
  own::check({own::w_kernels(target)}, {job.visibilities}, force);

  const uv::Reach reach =
      uv::reach_of(open_visibilities(job.visibilities, {.labels = false, .values = false}));
  const uv::Sizing sizing = uv::sizing_for(reach, job.theta, job.support);
  if (const double needed = uv::fitted_support(reach.w, sizing.theta); needed > sizing.support) {
    observer.warn(
        fmt::format("the largest w needs support {}, so its kernels are cut short", needed));
  }
  const KernelTable table =
      make_w_kernels(sizing.theta, sizing.plane_w, sizing.support, oversampling);
  if (target.has_parent_path()) make_folder(target.parent_path());
  write_w_kernels(table, target, sizing.theta);
  return {target, reach, sizing, oversampling};
}

}  // namespace fringe::jobs
