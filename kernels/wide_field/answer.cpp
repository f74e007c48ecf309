#include "kernels/wide_field/answer.hpp"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "kernels/common/difference.hpp"
#include "kernels/wide_field/direct_sum.hpp"
#include "kernels/wide_field/engine/layered_imager.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

namespace fringe::wide_field {
namespace {

constexpr std::size_t sum_count = 262'139;  // A prime, so that no sum follows a column of pixels.
constexpr double sums_epsilon = 2e-12;
// Terms of the direct sum. With fewer than the first, every output is in the sample.
constexpr double few_terms = 1 << 27;
constexpr double many_terms = 0x1p33;
constexpr double screen_terms = 200;  // What a term with screens costs in predict.

bool inverts(const WideFieldProblem& problem) { return problem.direction == Direction::invert; }

// The corners of the image, and three pixels on each edge.
std::set<std::uint64_t> outer_pixels(const WideFieldProblem& problem, Random& random) {
  const std::uint64_t width = problem.width, top = problem.pixels() - width;
  std::set<std::uint64_t> places{0, width - 1, top, top + width - 1};
  for (int n = 0; n < 3; ++n) {
    places.insert({random.below(width), top + random.below(width),
                   width * random.below(problem.height),
                   width * random.below(problem.height) + width - 1});
  }
  return places;
}

// The first and the last value, and those of the rows that reach farthest in u, v and w.
std::set<std::uint64_t> outer_values(const WideFieldProblem& problem) {
  std::array<std::pair<double, std::uint64_t>, 3> farthest{};
  for (std::size_t row = 0, end = 0; row < problem.rows(); ++row) {
    end += problem.channels_of(row).size();
    for (std::size_t axis = 0; axis < 3; ++axis)
      farthest.at(axis) =
          std::max(farthest.at(axis), {std::abs(problem.uvw_m[row].at(axis)), end - 1});
  }
  return {0, problem.values - 1, farthest[0].second, farthest[1].second, farthest[2].second};
}

std::vector<std::uint64_t> sampled_places(const WideFieldProblem& problem, std::uint64_t seed) {
  const std::size_t outputs = inverts(problem) ? problem.pixels() : problem.values;
  const double each = static_cast<double>(inverts(problem) ? problem.values : problem.pixels()) *
                      (problem.has_screens() && !inverts(problem) ? screen_terms : 1);
  const auto count = static_cast<std::size_t>(
      std::clamp(many_terms / each, 128.0, inverts(problem) ? 512.0 : 2048.0));
  if (outputs <= 2 * count || each * static_cast<double>(outputs) < few_terms) {
    std::vector<std::uint64_t> all(outputs);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  Random random(seed);
  std::set<std::uint64_t> places =
      inverts(problem) ? outer_pixels(problem, random) : outer_values(problem);
  while (places.size() < (inverts(problem) ? std::max<std::size_t>(count, 400) : count))
    places.insert(random.below(outputs));
  return {places.begin(), places.end()};
}

// Sum k takes the outputs whose index leaves k when divided by the number of sums.
template <class Real>
std::vector<double> signed_sums(std::span<const Real> output) {
  std::vector<double> sums(std::min(sum_count, output.size()));
  parallel_ranges(sums.size(), 32, [&](std::size_t, std::size_t begin, std::size_t end) {
    for (std::size_t first = 0; first < output.size(); first += sums.size()) {
      const auto factor = static_cast<std::uint32_t>(mixed(first + 1)) | 1U;
      for (std::size_t k = begin; k < std::min(end, output.size() - first); ++k) {
        const auto bits = static_cast<std::int32_t>((static_cast<std::uint32_t>(k) + 1) * factor);
        sums[k] += (bits < 0 ? -1.0 : 1.0) * output[first + k];
      }
    }
  });
  return sums;
}

std::string place_text(const WideFieldProblem& problem, std::uint64_t place) {
  if (!inverts(problem)) return fmt::format("value {}", place);
  return fmt::format("pixel x={} y={}", place % problem.width, place / problem.width);
}

// Both norms, and the largest difference.
struct Distance {
  double squares = 0;
  double expected_squares = 0;
  Difference largest;

  void take(Complex actual, Complex expected, std::uint64_t place) {
    squares += std::norm(actual - expected);
    expected_squares += std::norm(expected);
    largest.take(actual, expected, place);
  }
  double relative() const { return squares == 0 ? 0 : std::sqrt(squares / expected_squares); }
};

// A fault in a few outputs hides in the norm of millions. Honest errors gather in the corners and
// near bright sources, but in none of the variants and peers by this much.
double local_error(double difference, double mean_square, double peak) {
  return difference == 0 ? 0 : difference / std::max(400 * std::sqrt(mean_square), 2 * peak);
}

}  // namespace

Answer::Answer(const WideFieldProblem& problem, std::span<const std::complex<float>> values,
               std::span<const float> image, std::uint64_t seed)
    : places_(sampled_places(problem, seed)),
      sample_(inverts(problem) ? direct_pixels(problem, values, places_, host_isas().back())
                               : direct_values(problem, image, places_, host_isas().back())) {
  if (places_.size() < (inverts(problem) ? problem.pixels() : problem.values))
    add_sums(problem, values, image);
}

void Answer::add_sums(const WideFieldProblem& given, std::span<const std::complex<float>> values,
                      std::span<const float> image) {
  WideFieldProblem problem = given;
  problem.epsilon = sums_epsilon;
  LayeredImager<double> imager(problem.has_screens() ? plan_image_domain : plan_towers);
  imager.prepare(problem, layered_defaults(host_isas().back()));
  require_memory(
      16.0 * static_cast<double>(problem.values) + 8.0 * static_cast<double>(problem.pixels()),
      "the right answer");
  Buffer<Complex> all_values(problem.values);
  Buffer<double> pixels(problem.pixels());
  std::span<const double> output = pixels.span();
  if (inverts(problem)) {
    std::ranges::copy(values, all_values.begin());
    imager.invert(all_values.span(), pixels.span());
  } else {
    std::ranges::copy(image, pixels.begin());
    imager.predict(pixels.span(), all_values.span());
    output = {reinterpret_cast<const double*>(all_values.data()), 2 * problem.values};
  }
  summary_.own_error = check_sample(problem, output, 1).error;
  // Phases of millions of turns may be a little worse than was asked, in the direct sum too.
  if (!(summary_.own_error < 1e-7)) {
    throw std::logic_error(fmt::format(
        "the output behind the check's sums is {:.1e} from the direct sum", summary_.own_error));
  }
  const auto outputs = static_cast<double>(inverts(problem) ? problem.pixels() : problem.values);
  for (const double part : output) {
    summary_.peak = std::max(summary_.peak, std::abs(part));
    summary_.mean_square += part * part / outputs;
  }
  sums_ = signed_sums(output);
}

Answer::Answer(StoredArrays& stored) {
  stored.read(std::span(&summary_, 1));
  places_.resize(summary_.places);
  sample_.resize(summary_.places);
  sums_.resize(summary_.sums);
  stored.read(std::span(places_));
  stored.read(std::span(sample_));
  stored.read(std::span(sums_));
}

std::vector<std::span<const std::byte>> Answer::arrays() {
  summary_.places = places_.size();
  summary_.sums = sums_.size();
  return {std::as_bytes(std::span(&summary_, 1)), std::as_bytes(std::span(places_)),
          std::as_bytes(std::span(sample_)), std::as_bytes(std::span(sums_))};
}

template <class Real>
Check Answer::check_sample(const WideFieldProblem& problem, std::span<const Real> output,
                           double sign) const {
  Distance distance;
  for (std::size_t n = 0; n < places_.size(); ++n) {
    const std::uint64_t place = places_[n];
    distance.take(inverts(problem) ? Complex(output[place])
                                   : Complex(output[2 * place], output[2 * place + 1]),
                  sign * sample_[n], place);
  }
  const auto count = static_cast<double>(places_.size());
  // A few bright sources can hold nearly all of an image's norm, and a sample then misses them.
  distance.expected_squares = std::max(distance.expected_squares, count * summary_.mean_square);
  const double local = local_error(distance.largest.error, distance.expected_squares / count,
                                   std::max(summary_.peak, distance.largest.largest_expected));
  return {.error = std::max(distance.relative(), local),
          .checked_fraction =
              count / static_cast<double>(inverts(problem) ? problem.pixels() : problem.values),
          .worst = place_text(problem, distance.largest.place)};
}

template <class Real>
Check Answer::check(const WideFieldProblem& problem, std::span<const Real> output,
                    double sign) const {
  Check check = check_sample(problem, output, sign);
  if (sums_.empty()) return check;
  const std::vector<double> sums = signed_sums(output);
  Distance distance;
  for (std::size_t k = 0; k < sums.size(); ++k) distance.take(sums[k], sign * sums_[k], k);
  const double local =
      local_error(distance.largest.error,
                  distance.expected_squares / static_cast<double>(output.size()), summary_.peak);
  const double error = std::max(distance.relative(), local);
  if (error <= check.error || error <= 2 * summary_.own_error || std::isnan(check.error))
    return check;
  check.error = error;
  check.worst = fmt::format(
      "{}, or a multiple of {} numbers after it",
      place_text(problem, distance.largest.place / (inverts(problem) ? 1 : 2)), sums.size());
  return check;
}

template Check Answer::check(const WideFieldProblem&, std::span<const float>, double) const;
template Check Answer::check(const WideFieldProblem&, std::span<const double>, double) const;

}  // namespace fringe::wide_field
