// Small seeded observations, their sums in long double, and the means to run any imager on them.
#pragma once

#include "kernels/wide_field/observation.hpp"
#include "tests/kernels/gridding/conformance.hpp"

namespace fringe::wide_field::cases {

struct Sizes {
  int width = 40;
  int height = 40;
  double field = 0.2;  // Of the longer side.
  double uv = 0.45;    // The reach of u and v, in cycles for each pixel.
  double w = 3;        // The reach of w, in turns at the image's corner.
  int rows = 30;
  int channels = 5;   // Of the widest band.
  double band = 0.3;  // Its width, as a share of its highest frequency.
  bool is_shuffled = false;
  double short_rows = 0.05;  // The reach of every other row, as a share of the rest's.
};

inline Observation observation_of(const Sizes& sizes, Random& random) {
  const double pixel = sizes.field / std::max(sizes.width, sizes.height);
  Observation observation(sizes.width, sizes.height, pixel);
  std::vector<std::uint32_t> bands;
  for (const int channels : {sizes.channels, (sizes.channels + 1) / 2}) {
    std::vector<double> hertz(channels);
    for (double& one : hertz)
      one = WideFieldProblem::light_m_per_s * (1 - sizes.band * random.uniform());
    if (!sizes.is_shuffled) std::ranges::sort(hertz);
    bands.push_back(observation.band_of(hertz));
  }
  const double depth = std::max(1e-6, -n_minus_1(sizes.field * sizes.field / 2));
  for (int row = 0; row < sizes.rows; ++row) {
    // Every other baseline is short, so that cells are shared and channels can be compressed.
    const auto within = [&](double reach) {
      return (row % 2 == 0 ? 1 : sizes.short_rows) * reach * (2 * random.uniform() - 1);
    };
    observation.add_row(
        {within(sizes.uv / pixel), within(sizes.uv / pixel), within(sizes.w / depth)},
        bands[row % 3 / 2]);
  }
  return observation;
}

// Calls use(value's index, pixel's index, the term of predict). It shares no code with the product.
template <class Use>
void for_terms(const WideFieldProblem& problem, const Use& use) {
  for (int pixel = 0; pixel < problem.width * problem.height; ++pixel) {
    const int x = pixel % problem.width - problem.width / 2,
              y = pixel / problem.width - problem.height / 2;
    const long double l = x * problem.pixel_rad, m = y * problem.pixel_rad;
    if (l * l + m * m > 1) continue;
    const long double z = -(l * l + m * m) / (1 + std::sqrt(1 - l * l - m * m));
    std::size_t value = 0;
    for (std::size_t row = 0; row < problem.rows(); ++row) {
      const double* const uvw = problem.uvw_m[row].data();
      const long double per_hz = (uvw[0] * l + uvw[1] * m + uvw[2] * z) / 299792458;
      for (const double hertz : problem.channels_of(row)) {
        const auto turns =
            static_cast<double>(per_hz * hertz - static_cast<std::int64_t>(per_hz * hertz));
        use(value++, pixel, Complex(std::cos(two_pi * turns), -std::sin(two_pi * turns)));
      }
    }
  }
}

// Both inputs, in numbers that a float holds.
struct Inputs {
  std::vector<Complex> values;
  std::vector<double> image;
};

inline Inputs noise_for(const WideFieldProblem& problem, Random& random) {
  Inputs inputs{std::vector<Complex>(problem.values), std::vector<double>(problem.pixels())};
  const auto part = [&] { return std::round(1024 * random.normal()) / 1024; };
  for (Complex& value : inputs.values) value = {part(), part()};
  for (double& pixel : inputs.image) pixel = part();
  return inputs;
}

// One source in the first pixel above the horizon.
inline Inputs corner_for(const WideFieldProblem& problem) {
  Inputs inputs{std::vector<Complex>(problem.values), std::vector<double>(problem.pixels())};
  int corner = -1;
  for_terms(problem, [&](std::size_t value, int pixel, Complex term) {
    if (corner < 0) corner = pixel;
    if (pixel == corner) inputs.values[value] = std::complex<float>(term);
  });
  inputs.image[corner] = 1;
  return inputs;
}

// As the output of the problem's direction.
inline std::vector<Complex> summed(const WideFieldProblem& problem, const Inputs& inputs) {
  const bool inverts = problem.direction == Direction::invert;
  std::vector<Complex> sums(inverts ? problem.pixels() : problem.values);
  for_terms(problem, [&](std::size_t value, int pixel, Complex term) {
    if (inverts) sums[pixel] += (inputs.values[value] * std::conj(term)).real();
    if (!inverts) sums[value] += inputs.image[pixel] * term;
  });
  return sums;
}

template <class Real>
std::vector<Complex> output_in(Variant& variant, const Inputs& inputs, Direction direction) {
  auto& imager = dynamic_cast<WideFieldImager<Real>&>(variant);
  std::vector<std::complex<Real>> values(inputs.values.begin(), inputs.values.end());
  std::vector<Real> image(inputs.image.begin(), inputs.image.end());
  if (direction == Direction::invert) {
    std::ranges::fill(image, NAN);
    imager.invert(values, image);
    return {image.begin(), image.end()};
  }
  std::ranges::fill(values, NAN);
  imager.predict(image, values);
  return {values.begin(), values.end()};
}

class Imager {
 public:
  Imager(const std::string& name, const WideFieldProblem& problem, const Settings& changes) {
    const VariantInfo& info = conformance::registry().variant("wide-field", name);
    settings_ = conformance::default_settings(info, 1);
    for (const auto& [key, value] : changes.values()) settings_.set(key, value);
    omp_set_num_threads(static_cast<int>(settings_.integer("threads")));
    variant_ = info.create(settings_);
    in_precision([&](auto& imager) { imager.prepare(problem, settings_); });
  }

  std::vector<Complex> output(const Inputs& inputs, Direction direction) {
    return is_float() ? output_in<float>(*variant_, inputs, direction)
                      : output_in<double>(*variant_, inputs, direction);
  }

  double counter(const std::string& name) {
    std::vector<Counter> all;
    in_precision([&](auto& imager) { all = imager.counters(); });
    const auto found = std::ranges::find(all, name, &Counter::name);
    return found == all.end() ? NAN : found->value.value_or(NAN);
  }

 private:
  bool is_float() const { return settings_.text("precision") == "f32"; }
  template <class Use>
  void in_precision(const Use& use) {
    is_float() ? use(dynamic_cast<WideFieldImager<float>&>(*variant_))
               : use(dynamic_cast<WideFieldImager<double>&>(*variant_));
  }

  Settings settings_;
  std::unique_ptr<Variant> variant_;
};

inline Settings settings_of(const std::vector<std::pair<std::string, Value>>& values) {
  Settings settings;
  for (const auto& [name, value] : values) settings.set(name, value);
  return settings;
}

inline double l2_error(const std::vector<Complex>& actual, const std::vector<Complex>& expected) {
  double squares = 0, norm = 0;
  for (std::size_t n = 0; n < actual.size(); ++n) {
    squares += std::norm(actual[n] - expected[n]);
    norm += std::norm(expected[n]);
  }
  return std::sqrt(squares / norm);
}

}  // namespace fringe::wide_field::cases
