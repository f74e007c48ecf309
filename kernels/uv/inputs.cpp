#include "kernels/uv/inputs.hpp"

#include <fmt/format.h>

#include <cmath>

#include "fringe/error.hpp"
#include "kernels/uv/sizing.hpp"
#include "model/convolution_kernels.hpp"
#include "model/time_order.hpp"
#include "support/files.hpp"

namespace fringe::uv {
namespace {

bool uses_w(const Settings& settings) { return settings.text("method") != "simple"; }
bool uses_beams(const Settings& settings) { return settings.text("method") == "aw"; }
int whole(const Settings& settings, const char* name) {
  return static_cast<int>(settings.integer(name));
}

Problem problem_of(const VisibilitySource& source, Kernels kernels, const Settings& settings,
                   Direction direction, bool is_generated = false) {
  ProblemOptions options = options_of(settings);
  options.takes_closest_plane = is_generated;
  options.direction = direction;
  return make_problem(settings.text("arrival") == "time" ? in_time_order(source) : source,
                      std::move(kernels), options);
}

int checked_support(double largest_w, double theta) {
  const double support = fitted_support(largest_w, theta);
  if (support > KernelTable::max_support) {
    throw InputError(fmt::format(
        "w up to {:.0f} needs support {}, beyond the limit of {}; lower theta or max_bl", largest_w,
        support, KernelTable::max_support));
  }
  return static_cast<int>(support);
}

KernelTable generated_w_kernels(const Snapshot& snapshot, const Settings& settings) {
  const double theta = settings.real("theta");
  const double largest_w =
      snapshot.largest_w(1000 * settings.real("min_bl"), 1000 * settings.real("max_bl"));
  const int reach = static_cast<int>(largest_w / Snapshot::plane_step) + 1;
  const bool is_fitted = settings.text("sizing") == "fitted";
  std::vector<double> planes = is_fitted ? Snapshot::plane_w(-reach, reach) : Snapshot::plane_w();
  // Planes that no visibility reaches would only take memory.
  std::erase_if(planes, [&](double w) { return std::abs(w) > reach * Snapshot::plane_step; });
  return make_w_kernels(theta, planes,
                        is_fitted ? checked_support(largest_w, theta) : whole(settings, "support"),
                        whole(settings, "oversampling"));
}

Problem generated_problem(const Settings& settings, Direction direction) {
  const Snapshot snapshot = generated_snapshot(settings);
  require_memory(static_cast<double>(snapshot.visibilities()) * bytes_per_visibility,
                 fmt::format("a snapshot of {} stations", snapshot.stations()));
  Kernels kernels{uses_w(settings) ? generated_w_kernels(snapshot, settings) : single_tap()};
  if (uses_beams(settings)) {
    kernels.beams = make_noisy_beams(snapshot.stations(), Snapshot::beam_times_mjd(),
                                     Snapshot::beam_frequencies_hz(snapshot.band()),
                                     kernels.w.support, settings.integer("seed"));
  }
  return problem_of(snapshot.source(), std::move(kernels), settings, direction, true);
}

KernelInfo with_input_parameters(KernelInfo info) {
  constexpr double longest_km = 1e6;
  const std::vector<Parameter> generated{
      Parameter::integer("stations", 64, 2, max_stations, "Stations of the generated array"),
      Parameter::integer("support", Snapshot::support, 1, KernelTable::max_support,
                         "Side of a generated kernel, in cells"),
      Parameter::choice(
          "sizing", {"fixed", "fitted"},
          "Generate `support` and the SOW's w-planes, or what the baselines' w needs"),
      Parameter::integer("oversampling", Snapshot::oversampling, 1, KernelTable::max_oversampling,
                         "Offsets of a generated w-kernel within a cell, on each axis"),
      Parameter::real("frequency_mhz", Band().lowest_hz / 1e6, 1, 1e5,
                      "Lower edge of the generated band, which is 7.5 MHz wide"),
      Parameter::integer("channels", Band().channels, 1, 65'536,
                         "Channels on the longest generated baseline; the shortest have a 15th"),
      Parameter::integer("seed", Snapshot::seed, 0, 1'000'000'000, "Seed of the generated array"),
  };
  info.parameters.push_back(Parameter::choice("method", {"w", "simple", "aw"},
                                              "W-projection, the single tap 1, or Aw-projection"));
  for (const Parameter& parameter : generated) {
    info.parameters.push_back(parameter);
    info.generator_parameters.push_back(parameter.name);
  }
  info.parameters.insert(
      info.parameters.end(),
      {Parameter::real("theta", Snapshot::theta, 1e-9, 1.4, "Field of view, in radians"),
       Parameter::real("lambda", Snapshot::lambda, 1, 1e12,
                       "Width of the grid in wavelengths; it has theta * lambda cells"),
       Parameter::real("min_bl", 0, 0, longest_km, "Shortest baseline used, in km"),
       Parameter::real("max_bl", longest_km, 0, longest_km, "Baselines used are shorter, in km"),
       Parameter::flag("clip", false,
                       "Drop footprints that leave the grid, instead of refusing them"),
       Parameter::choice(
           "arrival", {"file", "time"},
           "The order of the input: the file's, or by time as a correlator gives it")});
  if (info.items.empty()) info.items = "visibilities";
  return info;
}

}  // namespace

VisibilityKernel::VisibilityKernel(KernelInfo info, FileReaders readers)
    : KernelBase(with_input_parameters(std::move(info))), readers_(std::move(readers)) {}

std::vector<fs::path> VisibilityKernel::data_files(const Settings& settings,
                                                   const fs::path& data) const {
  std::vector<fs::path> files{data / "vis.h5"};
  if (uses_w(settings)) files.push_back(data / "wkern.h5");
  if (uses_beams(settings)) files.push_back(data / "akern.h5");
  return files;
}

Problem VisibilityKernel::problem_for(const Settings& settings, const fs::path& data,
                                      Direction direction) const {
  if (data.empty()) return generated_problem(settings, direction);
  const std::vector<fs::path> files = data_files(settings, data);
  const double theta = settings.real("theta");
  Kernels kernels{uses_w(settings) ? readers_.w_kernels(files[1], theta) : single_tap()};
  if (uses_beams(settings)) kernels.beams = readers_.a_kernels(files[2], theta);
  const bool labels = uses_beams(settings) || settings.text("arrival") == "time";
  return problem_of(readers_.visibilities(files[0], labels), std::move(kernels), settings,
                    direction);
}

ProblemOptions options_of(const Settings& settings) {
  return {.theta = settings.real("theta"),
          .lambda = settings.real("lambda"),
          .min_baseline_km = settings.real("min_bl"),
          .max_baseline_km = settings.real("max_bl"),
          .clip = settings.flag("clip"),
          .clip_remedy = "the parameter clip=true"};
}

KernelTraits snapshot_traits() {
  return {.size_parameters = {"stations", "channels"},
          .length_parameter = "stations",
          .length_exponent = 2,
          .model = "gridding",
          .demand = "visibilities",
          .is_snapshot = true,
          .prepares_every_batch = true};
}

Snapshot generated_snapshot(const Settings& settings) {
  return Snapshot(
      on_curved_earth(synthetic_layout(whole(settings, "stations"), settings.integer("seed"))),
      {1e6 * settings.real("frequency_mhz"), whole(settings, "channels")});
}

InputSummary summary_of(const Problem& problem) {
  InputSummary summary{.warnings = problem.warnings};
  summary.found.set("support", std::int64_t{problem.kernels.w.support});
  summary.found.set("oversampling", std::int64_t{problem.kernels.w.oversampling});
  return summary;
}

}  // namespace fringe::uv
