#include "kernels/streaming/sizing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace fringe::streaming {
namespace {

// A complex value in single precision. The channels of a baseline share its coordinates.
constexpr double input_bytes_per_sample = 8;

}  // namespace

Sizing size_for(const Telescope& telescope, const SampleTimes& times) {
  const double longest_s = std::max({times.compute_s, times.stream_s, times.input_s});
  // An exact fit must not cost another machine because the product rounded upwards.
  const double load = telescope.samples_per_second() * longest_s * (1 - 1e-12);
  return {std::max(1.0, std::ceil(load)), longest_s == times.compute_s
                                              ? "compute"
                                              : (longest_s == times.stream_s ? "stream" : "input")};
}

SampleTimes sample_times(const Statistics& statistics, double input_bytes_per_second) {
  const Tally total = statistics.total();
  const auto samples = static_cast<double>(total.samples);
  double compute_s =
      (total.work_s + total.reduction_s) / static_cast<double>(statistics.workers.size());
  double stream_s = statistics.master_s;
  (compute_s >= stream_s ? compute_s : stream_s) = statistics.elapsed_s;
  return {compute_s / samples, stream_s / samples, input_bytes_per_sample / input_bytes_per_second};
}

std::vector<Parameter> telescope_parameters() {
  return {
      Parameter::integer("telescope_antennas", 45, 2, 1'000'000,
                         "Sizing: antennas, which make A(A-1)/2 baselines"),
      Parameter::flag("telescope_autocorrelations", false, "Sizing: count A(A+1)/2 baselines"),
      Parameter::integer("telescope_baselines", 0, 0, 1'000'000'000'000,
                         "Sizing: baselines; 0 counts them from the antennas"),
      Parameter::integer("telescope_channels", 50'000, 1, 1'000'000'000, "Sizing: channels"),
      Parameter::real("telescope_integration_s", 10, 1e-9, 1e6, "Sizing: integration time"),
      Parameter::real("input_gbit_per_s", 10, 1e-6, 1e6, "Sizing: one machine's input link"),
  };
}

Telescope telescope_of(const Settings& settings) {
  Telescope telescope{static_cast<double>(settings.integer("telescope_baselines")),
                      static_cast<double>(settings.integer("telescope_channels")),
                      settings.real("telescope_integration_s"), "as given"};
  if (telescope.baselines > 0) return telescope;
  const auto antennas = static_cast<double>(settings.integer("telescope_antennas"));
  const bool with_autocorrelations = settings.flag("telescope_autocorrelations");
  telescope.baselines = antennas * (antennas + (with_autocorrelations ? 1 : -1)) / 2;
  telescope.counted =
      fmt::format("A(A{}1)/2 of {:.0f} antennas", with_autocorrelations ? '+' : '-', antennas);
  return telescope;
}

std::vector<Counter> sizing_counters(const Settings& settings, const Statistics& statistics) {
  const Telescope telescope = telescope_of(settings);
  const SampleTimes times = sample_times(statistics, settings.real("input_gbit_per_s") * 1e9 / 8);
  const Sizing sizing = size_for(telescope, times);
  return {
      {"machines", sizing.machines, "machines", Origin::modelled,
       fmt::format("limited by {}; {:.0f} baselines, {}", sizing.limit, telescope.baselines,
                   telescope.counted)},
      {"telescope_samples_per_second", telescope.samples_per_second(), "1/s", Origin::modelled},
      {"compute_seconds_per_sample", times.compute_s, "s", Origin::modelled},
      {"stream_seconds_per_sample", times.stream_s, "s", Origin::modelled},
      {"input_seconds_per_sample", times.input_s, "s", Origin::modelled},
  };
}

}  // namespace fringe::streaming
