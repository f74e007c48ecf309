#include "kernels/psv/workload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "fringe/error.hpp"
#include "model/sky.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

namespace fringe::psv {
namespace {

using Vector = PsvProblem::Vector;
constexpr double pi = std::numbers::pi;

// With these, phases reach about 10⁴ rad.
constexpr double field_radius = 0.06;
constexpr double shortest_m = 30;
constexpr double longest_m = 50e3;
constexpr double lowest_hz = 120e6;
constexpr double band_hz = 40e6;
constexpr double declination_rad = -0.5;
constexpr double integration_s = 8;
constexpr double max_terms = 1e15;
constexpr std::size_t checked_terms = std::size_t{1} << 24;
constexpr std::size_t least_checked_places = 256;

void require_room(const Settings& settings) {
  const auto size = [&](const char* name) { return static_cast<double>(settings.integer(name)); };
  const std::string what = fmt::format("{} sources, {} rows and {} channels", size("sources"),
                                       size("rows"), size("channels"));
  const double terms = size("sources") * size("rows") * size("channels");
  if (terms > max_terms)
    throw InputError(
        fmt::format("{} make {:.3g} terms; give at most {:g}", what, terms, max_terms));
  // Fluxes are held twice. So are visibilities, up to the number that is checked.
  const double values = size("channels") * (settings.text("stokes") == "i" ? 1 : 4);
  const double places =
      std::min<double>(size("rows") * size("channels"), checked_terms / size("sources"));
  require_memory((size("sources") + size("rows")) * (16 * values + 128) + places * 72, what);
}

void add_channels(Workload& workload, const Settings& settings, Random random) {
  const std::int64_t channels = settings.integer("channels");
  const double spacing_hz = band_hz / static_cast<double>(channels);
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const double offset = settings.flag("uneven") ? 0.8 * (random.uniform() - 0.5) : 0;
    workload.frequency_hz.push_back(lowest_hz +
                                    (static_cast<double>(channel) + offset) * spacing_hz);
  }
  if (settings.flag("smearing")) workload.channel_width_hz.assign(channels, spacing_hz);
}

// Lengths are uniform in their logarithm.
Vector random_uvw_m(Random& random) {
  const double length_m = shortest_m * std::pow(longest_m / shortest_m, random.uniform());
  const double angle = 2 * pi * random.uniform();
  return {length_m * std::cos(angle), length_m * std::sin(angle),
          length_m * (random.uniform() - 0.5)};
}

// Every baseline of an array, and then of another, until there are enough.
void add_baselines(Workload& workload, std::uint32_t stations, std::size_t rows, Random& random) {
  std::vector<Vector>& at = workload.station_uvw_m;
  for (std::uint32_t q = 0; workload.uvw_m.size() < rows; ++q) {
    const auto [u, v, w] = random_uvw_m(random);
    at.push_back({u / 2, v / 2, w / 2});
    for (std::uint32_t p = q / stations * stations; p < q && workload.uvw_m.size() < rows; ++p) {
      workload.station_rows.push_back({p, q});
      workload.uvw_m.push_back({at[p][0] - at[q][0], at[p][1] - at[q][1], at[p][2] - at[q][2]});
    }
  }
}

void add_rows(Workload& workload, const Settings& settings, Random random) {
  const std::size_t rows = settings.integer("rows");
  workload.uvw_m.reserve(rows);
  if (settings.integer("stations") > 1)
    add_baselines(workload, settings.integer("stations"), rows, random);
  while (workload.uvw_m.size() < rows) workload.uvw_m.push_back(random_uvw_m(random));
  if (!settings.flag("smearing")) return;
  workload.uvw_m_per_s.reserve(workload.uvw_m.size());
  for (const auto& uvw_m : workload.uvw_m)
    workload.uvw_m_per_s.push_back(uvw_rate_m_per_s(uvw_m, declination_rad));
}

// Every source has a power-law spectrum of its own, and every other one may be a Gaussian.
void add_sources(Workload& workload, const Settings& settings, Random random) {
  const std::size_t sources = settings.integer("sources");
  const int count = workload.stokes == PsvProblem::Stokes::i ? 1 : 4;
  workload.flux_jy.reserve(sources * workload.frequency_hz.size() * count);
  for (std::size_t source = 0; source < sources; ++source) {
    const double square = field_radius * field_radius * random.uniform();
    const double angle = 2 * pi * random.uniform();
    workload.directions.push_back({std::sqrt(square) * std::cos(angle),
                                   std::sqrt(square) * std::sin(angle),
                                   -square / (1 + std::sqrt(1 - square))});
    const PsvProblem::Shape shape{1e-4 * random.uniform(), 5e-5 * random.uniform(),
                                  pi * random.uniform()};
    if (settings.flag("gaussians"))
      workload.shapes.push_back(source % 2 == 0 ? shape : PsvProblem::Shape{});
    const double flux_jy = 0.1 + random.uniform();
    const double index = -0.7 + 0.3 * random.normal();
    const std::array shares{1.0, random.uniform() - 0.5, random.uniform() - 0.5,
                            random.uniform() - 0.5};
    for (const double frequency_hz : workload.frequency_hz) {
      const double total_jy = flux_jy * std::pow(frequency_hz / lowest_hz, index);
      for (int k = 0; k < count; ++k) workload.flux_jy.push_back(total_jy * shares[k]);
    }
  }
}

long double path_of(const Vector& uvw, const Vector& direction) {
  long double path = 0;
  for (int k = 0; k < 3; ++k) path += static_cast<long double>(uvw[k]) * direction[k];
  return path;
}

// The mean of a phasor that moves steadily through `turns`, about its value at the middle.
double mean_over(double turns) { return turns == 0 ? 1 : std::sin(pi * turns) / (pi * turns); }

// Whole turns are taken off in extended precision, so that the answer is better than a variant's.
Complex response(const Workload& workload, std::size_t source, std::size_t row,
                 std::size_t channel) {
  const Vector& direction = workload.directions[source];
  const Vector& uvw = workload.uvw_m[row];
  const long double per_m =
      static_cast<long double>(workload.frequency_hz[channel]) / PsvProblem::light_m_per_s;
  const long double turns = per_m * path_of(uvw, direction);
  double factor = 1;
  if (!workload.shapes.empty()) {
    const PsvProblem::Shape& shape = workload.shapes[source];
    const Complex along =
        Complex(uvw[1], uvw[0]) * std::polar(static_cast<double>(per_m), -shape.angle_rad);
    const double square =
        std::norm(Complex(along.real() * shape.major_rad, along.imag() * shape.minor_rad));
    factor = std::exp(-pi * pi * square / std::log(16.0));
  }
  if (!workload.uvw_m_per_s.empty()) {
    factor *=
        mean_over(per_m * path_of(workload.uvw_m_per_s[row], direction) * integration_s) *
        mean_over(turns * workload.channel_width_hz[channel] / workload.frequency_hz[channel]);
  }
  return factor *
         std::polar(1.0,
                    -2 * pi * static_cast<double>(turns - std::rint(static_cast<double>(turns))));
}

}  // namespace

std::vector<Parameter> workload_parameters() {
  return {
      Parameter::integer("sources", 100, 1, 10'000'000, "Sources in the sky"),
      Parameter::integer("rows", 2016, 1, 100'000'000, "Baselines times integrations"),
      Parameter::integer("stations", 0, 0, 4096,
                         "From 2, rows are the baselines of arrays so large"),
      Parameter::integer("channels", 64, 1, 65536, "Channels between 120 and 160 MHz"),
      Parameter::choice("stokes", {"i", "full"}, "Stokes I alone, or all four correlations"),
      Parameter::flag("uneven", false, "Channels are unevenly spaced"),
      Parameter::flag("gaussians", false, "Every other source is a Gaussian"),
      Parameter::flag("smearing", false, "Each term is smeared over time and frequency"),
      Parameter::integer("seed", 1, 0, 1'000'000'000, "Seed of the sky and the baselines"),
  };
}

Workload::Workload(const Settings& settings)
    : stokes(settings.text("stokes") == "i" ? PsvProblem::Stokes::i : PsvProblem::Stokes::full) {
  require_room(settings);
  const std::uint64_t seed = 3 * settings.integer("seed");
  add_channels(*this, settings, Random(seed));
  add_rows(*this, settings, Random(seed + 1));
  add_sources(*this, settings, Random(seed + 2));
}

PsvProblem Workload::problem() const {
  return {.stokes = stokes,
          .directions = directions,
          .uvw_m = uvw_m,
          .frequency_hz = frequency_hz,
          .shapes = shapes,
          .uvw_m_per_s = uvw_m_per_s,
          .integration_s = integration_s,
          .channel_width_hz = channel_width_hz,
          .station_uvw_m = station_uvw_m,
          .station_rows = station_rows};
}

std::vector<std::size_t> checked_places(const PsvProblem& problem) {
  const std::size_t all = problem.rows() * problem.channels();
  std::vector<std::size_t> places(
      std::min(all, std::max(checked_terms / problem.sources(), least_checked_places)));
  if (places.size() == all) {
    std::iota(places.begin(), places.end(), 0);
    return places;
  }
  std::vector<std::pair<double, std::size_t>> by_length(problem.rows());
  for (std::size_t row = 0; row < problem.rows(); ++row)
    by_length[row] = {std::hypot(problem.uvw_m[row][0], problem.uvw_m[row][1]), row};
  std::ranges::sort(by_length);
  // A stride with no factor in common with the channels visits each before any comes again.
  auto stride = static_cast<std::size_t>(0.618 * static_cast<double>(problem.channels()));
  while (std::gcd(stride, problem.channels()) != 1) ++stride;
  for (std::size_t k = 0; k < places.size(); ++k) {
    const std::size_t row = by_length[k * problem.rows() / places.size()].second;
    places[k] = row * problem.channels() + k * stride % problem.channels();
  }
  std::ranges::sort(places);
  return places;
}

std::vector<Complex> reference_answer(const Workload& workload,
                                      std::span<const std::size_t> places) {
  const PsvProblem problem = workload.problem();
  const std::size_t count = problem.stokes_count();
  std::vector<Complex> answer(places.size() * count);
  const std::size_t each = problem.channels() * count;
  std::vector<std::size_t> lit;
  for (std::size_t source = 0; source < problem.sources(); ++source) {
    if (std::ranges::any_of(std::span(workload.flux_jy).subspan(source * each, each),
                            [](double flux_jy) { return flux_jy != 0; }))
      lit.push_back(source);
  }
  parallel_ranges(
      places.size(), 16 * team_size(),
      [&](std::size_t /*part*/, std::size_t begin, std::size_t end) {
        for (std::size_t k = begin; k < end; ++k) {
          const std::size_t channel = places[k] % problem.channels();
          std::array<Complex, 4> sums{};
          for (const std::size_t source : lit) {
            const Complex value =
                response(workload, source, places[k] / problem.channels(), channel);
            const double* const flux_jy =
                &workload.flux_jy[(source * problem.channels() + channel) * count];
            for (std::size_t s = 0; s < count; ++s) sums[s] += flux_jy[s] * value;
          }
          const auto [i, q, u, v] = sums;
          const std::array linear{i + q, u + Complex(0, 1) * v, u - Complex(0, 1) * v, i - q};
          std::copy_n(linear.begin(), count, &answer[k * count]);
        }
      });
  return answer;
}

}  // namespace fringe::psv
