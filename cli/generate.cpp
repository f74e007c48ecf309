#include <fmt/format.h>

#include <optional>

#include "cli/command.hpp"
#include "cli/w_kernels.hpp"
#include "formats/kernel_files.hpp"
#include "formats/layout_file.hpp"
#include "formats/visibility_file.hpp"
#include "fringe/error.hpp"
#include "harness/progress.hpp"
#include "kernels/gridding/problem.hpp"
#include "model/snapshot.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

struct GenerateArguments {
  std::string what;
  std::string out;
  std::optional<int> stations;
  std::string layout;
  WKernelRequest w_kernels;
};

Layout choose_layout(const GenerateArguments& arguments) {
  const Layout given = arguments.layout.empty() ? Layout() : read_layout(arguments.layout);
  const int most = given.empty() ? max_stations : static_cast<int>(given.size());
  const int count = arguments.stations.value_or(given.empty() ? 512 : most);
  if (count < 2 || count > most) {
    throw InputError(fmt::format("--stations {}: give a number from 2 to {}{}", count, most,
                                 given.empty() ? "" : ", the stations in " + arguments.layout));
  }
  return given.empty() ? on_curved_earth(synthetic_layout(count, Snapshot::seed))
                       : thinned(given, count);
}

// A little more than the four files take, with HDF5's headers for each group.
double disk_bytes(const Snapshot& snapshot) {
  return 17.0 * static_cast<double>(snapshot.visibilities()) +
         4200.0 * static_cast<double>(snapshot.baselines()) +
         260e3 * static_cast<double>(snapshot.stations()) + 64e6;
}

int generate_snapshot(const GenerateArguments& arguments) {
  if (arguments.w_kernels.is_given())
    throw InputError("--for, --theta, --support and --oversampling belong to `generate wkern`");
  if (arguments.out.empty()) throw InputError("--out is required; name a folder for the snapshot");
  const Snapshot snapshot(choose_layout(arguments));
  const fs::path out = arguments.out;
  make_folder(out);
  require_disk(out, disk_bytes(snapshot), "the snapshot");
  {
    const std::array phase_centre_deg{0.0, Snapshot::declination_deg};
    // By far the longest step comes first, and is counted baseline by baseline.
    constexpr std::size_t baselines_per_step = 1000;
    Progress progress(snapshot.baselines() / baselines_per_step + 4);
    const VisibilitySource source = snapshot.source();
    std::size_t baseline = 0;
    write_visibilities({source.name,
                        [&](const BlockVisitor& visit) {
                          source.read([&](const VisibilityBlock& block) {
                            if (baseline++ % baselines_per_step == 0) progress.begin("vis.h5");
                            visit(block);
                          });
                        }},
                       out / "vis.h5", phase_centre_deg);
    progress.begin("quick.h5");
    write_quick_visibilities(snapshot.quick(), out / "quick.h5", phase_centre_deg);
    progress.begin("wkern.h5");
    write_w_kernels(make_w_kernels(Snapshot::theta, Snapshot::plane_w(), Snapshot::support,
                                   Snapshot::oversampling),
                    out / "wkern.h5", Snapshot::theta);
    progress.begin("akern.h5");
    write_a_kernels(
        make_noisy_beams(snapshot.stations(), Snapshot::beam_times_mjd(),
                         Snapshot::beam_frequencies_hz(), Snapshot::support, Snapshot::seed),
        out / "akern.h5", Snapshot::theta);
  }
  const double lambda =
      std::max(Snapshot::lambda,
               gridding::lambda_to_hold(snapshot.largest_uv(), Snapshot::theta, Snapshot::support));
  fmt::print(
      "{} stations, {} baselines up to {:.1f} km, {} visibilities\n"
      "Wrote vis.h5, quick.h5, wkern.h5 and akern.h5 in {}; use them with theta {} and lambda {}\n",
      snapshot.stations(), snapshot.baselines(), snapshot.longest_baseline_m() / 1000,
      snapshot.visibilities(), out.string(), Snapshot::theta, lambda);
  return 0;
}

int generate(const GenerateArguments& arguments) {
  if (arguments.what == "snapshot") return generate_snapshot(arguments);
  if (arguments.what != "wkern")
    throw InputError(unknown_name("kind of data", arguments.what, {"snapshot", "wkern"}));
  if (arguments.stations || !arguments.layout.empty())
    throw InputError("--stations and --layout belong to `generate snapshot`");
  arguments.w_kernels.write(arguments.out);
  return 0;
}

Action generate_command(Options& options) {
  const auto arguments = std::make_shared<GenerateArguments>();
  options.add("what", "snapshot|wkern", arguments->what, "What to generate", Need::required);
  options.add("--out", "DIR", arguments->out,
              "The folder; for wkern also FILE.h5 (default: wkern.h5 beside VIS.h5)");
  options.add("--stations", "N", arguments->stations,
              "snapshot: keep so many stations, near and far (default: all)");
  options.add("--layout", "FILE", arguments->layout,
              "snapshot: station positions (default: 512, like SKA1-Low)");
  arguments->w_kernels.declare(options);
  return [arguments](const Context&) { return generate(*arguments); };
}

const bool has_generate = add_command(
    {"generate", "Write the SOW's snapshot, or w-kernels for your visibilities", generate_command});

}  // namespace
}  // namespace fringe::cli
