// What the generated observations see.
#include "kernels/wide_field/engine/rows.hpp"
#include "kernels/wide_field/workloads.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

namespace fringe::wide_field {
namespace {

// The pixels of the sources, which all lie above the horizon.
std::vector<std::array<int, 2>> sources_of(const Field& field, const std::string& sky) {
  const double corner = std::min(1.0, 0.999 / std::hypot(field.l(0), field.m(0)));
  const auto at = [&](double across, double up) {
    const int x = field.width / 2, y = field.height / 2;
    return std::array{x + static_cast<int>(across * corner * x),
                      y + static_cast<int>(up * corner * y)};
  };
  if (sky == "corner") return {at(-1, -1)};
  std::vector<std::array<int, 2>> sources;
  for (int n = 0; n < 9 && sky == "lattice"; ++n) {
    const int column = n % 3 - 1, row = n / 3 - 1;
    sources.push_back(at(0.64 * column, 0.64 * row));
  }
  return sources;
}

// Of unit variance. It depends on nothing but its arguments, so threads may take any part.
float noise_at(std::uint64_t index, std::uint64_t seed) {
  const std::uint64_t bits = mixed(index + (seed << 40));
  const auto sum = static_cast<int>((bits >> 40) + (bits & 0xff'ffff)) - 0xff'ffff;
  return static_cast<float>(sum) * (2.4494897F * 0x1p-24F);
}

}  // namespace

StoredValues sky_values(const WideFieldProblem& problem, const Settings& settings) {
  const Field field(problem);
  const std::vector<std::array<int, 2>> sources = sources_of(field, settings.text("sky"));
  const float noise = settings.text("sky") == "corner" ? 0 : 1;
  const std::uint64_t seed = settings.integer("seed");
  StoredValues values(problem.values);
  const std::vector<RowRange> parts =
      split_rows(problem, {0, problem.rows(), 0, problem.values}, 64);
  parallel_for(parts.size(), [&](std::size_t part) {
    std::size_t first = parts[part].first_value;
    for (std::size_t row = parts[part].begin; row < parts[part].end; ++row) {
      const std::span<const double> band = problem.channels_of(row);
      for (std::size_t n = first; n < first + band.size(); ++n)
        values[n] = {noise * noise_at(2 * n, seed), noise * noise_at(2 * n + 1, seed)};
      for (const auto [x, y] : sources) {
        const auto [u, v, w] = problem.uvw_m[row];
        const double l = field.l(x), m = field.m(y);
        const double per_hz =
            -(u * l + v * m + w * n_minus_1(l * l + m * m)) / WideFieldProblem::light_m_per_s;
        // Generated channels are evenly spaced.
        const Complex step = turned(band.size() > 1 ? per_hz * (band[1] - band[0]) : 0);
        Complex term = turned(per_hz * band[0]);
        for (std::size_t n = first; n < first + band.size(); ++n, term *= step)
          values[n] += std::complex<float>(term);
      }
      first += band.size();
    }
  });
  return values;
}

template <class Real>
Buffer<Real> sky_image(const WideFieldProblem& problem, const Settings& settings) {
  Buffer<Real> image(problem.pixels());
  // The lattice's sources and its noise have the same energy.
  const float noise =
      settings.text("sky") == "corner" ? 0 : 3 / std::sqrt(static_cast<float>(image.size()));
  const std::uint64_t seed = settings.integer("seed");
  parallel_ranges(image.size(), team_size(), [&](std::size_t, std::size_t n, std::size_t end) {
    for (; n < end; ++n) image[n] = noise * noise_at(n, seed);
  });
  for (const auto [x, y] : sources_of(Field(problem), settings.text("sky")))
    image[static_cast<std::size_t>(y) * problem.width + x] = 1;
  return image;
}

template Buffer<float> sky_image(const WideFieldProblem&, const Settings&);
template Buffer<double> sky_image(const WideFieldProblem&, const Settings&);

}  // namespace fringe::wide_field
