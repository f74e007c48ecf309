#include "kernels/wide_field/workloads.hpp"

#include <fmt/format.h>

#include "fringe/error.hpp"
#include "support/installation.hpp"
#include "support/statistics.hpp"

namespace fringe::wide_field {
namespace {

constexpr double earth_rad_per_s = 7.292115e-5;
constexpr double degree = std::numbers::pi / 180;

struct Workload {
  const char* name;
  const char* layout;
  double within_m;  // Of the stations' median position.
  int stations;     // 0 for all of those.
  double latitude_deg, declination_deg;
  double seconds;
  double lowest_hz, band_hz;
  int times, channels;  // On the longest baseline.
  bool is_averaged;     // Shorter baselines then have fewer of both.
  int side;
  double pixel_rad;
};

// clang-format off
constexpr std::array<Workload, 5> workloads{{
  {"snapshot",   "ska1-low", 1e6, 128, -26.7, -26.7,     45, 240e6, 7.5e6,  50, 300, true,  8192, 1 / 3e5},
  {"core",       "ska1-low", 1e3,   0, -26.7,   -45, 14'400, 145e6, 9.6e6,  20,  64, false, 1024, 2e-4},
  {"track",      "vla-a",    1e6,   0, 34.08,    45, 28'800,  73e6, 1.6e6, 960,  32, false, 4096, 3.5e-5},
  {"wide-band",  "lofar",    4e4,   0, 52.91,    50, 28'800,  30e6,  30e6,  48,  16, false, 4096, 3e-5},
  {"wide-angle", "ska1-low", 1e3,   0, -26.7,    35,  7'200, 145e6, 9.6e6,  10,  16, false, 4096, 30 * degree / 4096},
}};
// clang-format on

std::int64_t given_or(const Settings& settings, const char* name, std::int64_t own) {
  return settings.integer(name) != 0 ? settings.integer(name) : own;
}

Observation empty_observation(double theta, double lambda) {
  const double side = std::round(theta * lambda);
  if (side < 1 || side > WideFieldProblem::max_side) {
    throw InputError(fmt::format("theta * lambda gives {} pixels a side; it must be from 1 to {}",
                                 side, WideFieldProblem::max_side));
  }
  require_memory(side * side * sizeof(double), fmt::format("an image of {} pixels a side", side));
  return {static_cast<int>(side), static_cast<int>(side), 1 / lambda};
}

Layout stations_of(const Workload& workload, const Settings& settings, const Readers& readers) {
  Layout all = readers.layout(shipped(fmt::format("layouts/{}.csv", workload.layout)));
  std::vector<double> east, north;
  for (const Station& station : all)
    east.push_back(station.east_m), north.push_back(station.north_m);
  std::erase_if(all, [&, e = median(east), n = median(north)](const Station& station) {
    return std::hypot(station.east_m - e, station.north_m - n) >= workload.within_m;
  });
  const std::size_t count =
      given_or(settings, "stations", workload.stations != 0 ? workload.stations : std::ssize(all));
  if (count > all.size()) {
    throw InputError(fmt::format("the workload {} has {} stations, so stations={} is too many",
                                 workload.name, all.size(), count));
  }
  Layout chosen;
  for (std::size_t n = 0; n < count; ++n) chosen.push_back(all[n * all.size() / count]);
  return chosen;
}

std::array<double, 3> uvw_at(const Station& baseline, const Workload& workload, double seconds) {
  const Complex latitude = std::polar(1.0, workload.latitude_deg * degree);
  const Complex declination = std::polar(1.0, workload.declination_deg * degree);
  // The parts towards the equator's meridian point and towards the pole.
  const Complex meridian = Complex(baseline.up_m, baseline.north_m) * latitude;
  const Complex hour =
      Complex(meridian.real(), baseline.east_m) * std::polar(1.0, seconds * earth_rad_per_s);
  const Complex source = Complex(hour.real(), meridian.imag()) * std::conj(declination);
  return {hour.imag(), source.imag(), source.real()};
}

}  // namespace

std::vector<Parameter> workload_parameters() {
  std::vector<std::string> names(workloads.size());
  std::ranges::transform(workloads, names.begin(), &Workload::name);
  return {
      Parameter::choice("direction", {"invert", "predict"}, "Values to an image, or the other way"),
      Parameter::real("epsilon", 1e-4, 1e-11, 1e-1, "The relative L2 error that is allowed"),
      Parameter::choice("workload", names, "The generated observation"),
      Parameter::integer("stations", 0, 2, max_stations,
                         "Stations, at even steps through the layout")
          .or_chosen(),
      Parameter::integer("times", 0, 1, 1'000'000, "Times on the longest baseline").or_chosen(),
      Parameter::integer("channels", 0, 1, 65'536, "Channels on the longest baseline").or_chosen(),
      Parameter::real("theta", 0, 1e-9, 2, "Width of the image in l and m").or_chosen(),
      Parameter::real("lambda", 0, 1, 1e12, "Pixels for each unit of l and m").or_chosen(),
      Parameter::choice("sky", {"lattice", "noise", "corner"},
                        "Nine sources and noise, only noise, or one source in a corner"),
      Parameter::flag("screens", false, "Give each station a Jones screen"),
      Parameter::integer("seed", 1, 0, 1'000'000'000,
                         "Seed of the noise and of the checked sample"),
  };
}

std::vector<std::string> generator_parameters() {
  return {"workload", "stations", "times", "channels", "screens"};
}

Observation generated_observation(const Settings& settings, const Readers& readers) {
  const Workload& workload =
      *std::ranges::find(workloads, settings.text("workload"), &Workload::name);
  const double lambda =
      settings.real("lambda") != 0 ? settings.real("lambda") : 1 / workload.pixel_rad;
  const double theta = settings.real("theta");
  Observation observation =
      empty_observation(theta != 0 ? theta : workload.side * workload.pixel_rad, lambda);
  const Layout stations = stations_of(workload, settings, readers);
  std::vector<std::pair<Observation::Stations, Station>> baselines;
  double longest_m = 0;
  const auto length = [](const Station& b) { return std::hypot(b.east_m, b.north_m, b.up_m); };
  for (std::uint32_t p = 0; p < stations.size(); ++p) {
    for (std::uint32_t q = p + 1; q < stations.size(); ++q) {
      const Station &a = stations[p], &b = stations[q];
      baselines.push_back({{p, q}, {b.east_m - a.east_m, b.north_m - a.north_m, b.up_m - a.up_m}});
      longest_m = std::max(longest_m, length(baselines.back().second));
    }
  }
  const auto count = [&](const char* name, int own, double least_share, const Station& baseline) {
    const auto most = static_cast<double>(given_or(settings, name, own));
    const double share = workload.is_averaged ? std::pow(length(baseline) / longest_m, 2.12) : 1;
    return std::max(1, static_cast<int>(std::lround(most * std::lerp(least_share, 1, share))));
  };
  const auto shape_of = [&](const Station& baseline) {
    return std::pair(count("times", workload.times, 0.1, baseline),
                     count("channels", workload.channels, 1 / 15.0, baseline));
  };
  double bytes = 0;
  for (const auto& [pair, baseline] : baselines)
    bytes += shape_of(baseline).first * (64 + 32.0 * shape_of(baseline).second);
  require_memory(bytes, fmt::format("the workload {} at this size", workload.name));

  std::vector<Observation::Stations> row_stations;
  for (const auto& [pair, baseline] : baselines) {
    const auto [times, channels] = shape_of(baseline);
    std::vector<double> frequency_hz(channels);
    for (int n = 0; n < channels; ++n)
      frequency_hz[n] = workload.lowest_hz + (n + 0.5) / channels * workload.band_hz;
    const std::uint32_t band = observation.band_of(frequency_hz);
    for (int n = 0; n < times; ++n)
      observation.add_row(uvw_at(baseline, workload, ((n + 0.5) / times - 0.5) * workload.seconds),
                          band);
    if (settings.flag("screens")) row_stations.insert(row_stations.end(), times, pair);
  }
  observation.add_screens(std::move(row_stations));
  return observation;
}

Observation observation_from(const VisibilitySource& source, const Settings& settings,
                             StoredValues& values, std::vector<std::string>& warnings) {
  if (settings.real("theta") == 0 || settings.real("lambda") == 0)
    throw InputError(source.name + ": needs the size of its image; set theta and lambda");
  Observation observation = empty_observation(settings.real("theta"), settings.real("lambda"));
  std::size_t lost = 0, allowed = 0;
  source.read([&](const VisibilityBlock& block) {
    if (block.channels() == 0) return;
    for (const double hertz : block.frequency_hz) {
      if (!(hertz > 0 && std::isfinite(hertz)))
        throw InputError(fmt::format("{}: a channel has the frequency {} Hz", source.name, hertz));
    }
    if (values.size() + block.values.size() > allowed) {
      allowed = values.size() + block.values.size() + (1 << 22);
      require_memory(32.0 * static_cast<double>(allowed), "the visibilities of " + source.name);
    }
    const std::uint32_t band = observation.band_of(block.frequency_hz);
    for (std::size_t row = 0; row < block.rows(); ++row) {
      const double* const uvw = &block.uvw_m[3 * row];
      if (!std::isfinite(uvw[0] + uvw[1] + uvw[2])) {
        lost += block.channels();
        continue;
      }
      observation.add_row({uvw[0], uvw[1], uvw[2]}, band);
      const std::size_t first = values.size();
      values.resize(first + block.channels());
      for (std::size_t n = 0; n < block.channels(); ++n) {
        const std::complex<float> value(block.values[row * block.channels() + n]);
        const bool is_finite = std::isfinite(value.real() + value.imag());
        values[first + n] = is_finite ? value : 0;
        lost += is_finite ? 0 : 1;
      }
    }
  });
  if (values.size() == 0) throw InputError(source.name + ": holds no usable visibility");
  if (lost > 0)
    warnings.push_back(
        fmt::format("{}: {} visibilities are not finite, and do not count", source.name, lost));
  return observation;
}

}  // namespace fringe::wide_field
