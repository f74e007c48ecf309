#include "kernels/wide_field/engine/coverage.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace fringe::wide_field {
namespace {

// Each step halves the side, or quarters the height.
constexpr int side_steps = 20;
constexpr int height_steps = 10;
constexpr std::size_t slots_per_sample = 16;

}  // namespace

Coverage::Coverage(const WideFieldProblem& problem, const Survey& survey, std::size_t most_samples)
    : values_(static_cast<double>(problem.values)),
      widest_(2 * std::max({survey.reach[0], survey.reach[1], 1e-9})),
      tallest_(2 * std::max(survey.reach[2], 1e-9)),
      log_counts_(std::size_t{side_steps} * height_steps, -1) {
  const std::size_t samples = std::min(problem.values, most_samples);
  const double rows_each = static_cast<double>(problem.rows()) / static_cast<double>(samples);
  for (std::uint64_t n = 0; n < samples; ++n) {
    // Multiples of two irrational numbers spread evenly, and follow no period of the data.
    const auto pick = [n](double step, std::size_t count) {
      const double turns = static_cast<double>(n) * step;
      return static_cast<std::size_t>((turns - std::floor(turns)) * static_cast<double>(count));
    };
    const std::size_t row = pick(0.7548776662466927, problem.rows());
    const std::span<const double> band = problem.channels_of(row);
    const auto [u, v, w] = problem.uvw_m[row];
    const double per_m = std::copysign(band[pick(0.5698402909980532, band.size())], w) /
                         WideFieldProblem::light_m_per_s;
    const double stretch =
        rows_each * std::abs(band.back() - band[0]) / WideFieldProblem::light_m_per_s;
    uv_length_ += (std::abs(u) + std::abs(v)) * stretch;
    w_length_ += std::abs(w) * stretch;
    u_.push_back(static_cast<float>(u * per_m / widest_));
    v_.push_back(static_cast<float>(v * per_m / widest_));
    w_.push_back(static_cast<float>(w * per_m / tallest_));
  }
}

double Coverage::log_count(int side_step, int height_step) {
  double& known = log_counts_[side_step * height_steps + height_step];
  if (known >= 0) return known;
  const auto across = static_cast<float>(1 << side_step);
  const auto up = static_cast<float>(1 << 2 * height_step);
  const auto hash_bits = std::bit_width(slots_per_sample * u_.size() - 1);
  hits_.assign(std::size_t{1} << hash_bits, 0);
  std::array<int, 4> reached{};  // The boxes that were hit a first, second, third and later time.
  for (std::size_t n = 0; n < u_.size(); ++n) {
    const auto index = [](float place) {
      return static_cast<std::uint32_t>(static_cast<int>(place));
    };
    std::uint32_t hash = index((u_[n] + 1) * across + 0.5F) * 0x9e37'79b1U;
    hash = (hash ^ hash >> 15 ^ index((v_[n] + 1) * across + 0.5F)) * 0x85eb'ca6bU;
    hash = (hash ^ hash >> 13 ^ index(w_[n] * up + 0.499F)) * 0xc2b2'ae35U;
    std::uint8_t& hits = hits_[hash >> (32 - hash_bits)];
    ++reached[hits];
    hits += hits < 3 ? 1 : 0;
  }
  // Chao's estimate of the boxes that the sample missed, from those that it hit once and twice.
  // That is a lower bound, so it is raised by two thirds.
  const double once = reached[0] - reached[1], twice = reached[1] - reached[2];
  const double unseen = std::min(once * once / (1.2 * twice + 2),
                                 once * (values_ / static_cast<double>(u_.size()) - 1));
  return known = std::log(reached[0] + unseen);
}

double Coverage::boxes(double side, double height) {
  const double x = std::clamp(std::log2(widest_ / side), 0.0, side_steps - 1.001);
  const double y = std::clamp(std::log2(tallest_ / height) / 2, 0.0, height_steps - 1.001);
  const auto i = static_cast<int>(x), j = static_cast<int>(y);
  const auto along = [&](int step) {
    return std::lerp(log_count(i, step), log_count(i + 1, step), x - i);
  };
  return std::exp(std::lerp(along(j), along(j + 1), y - j));
}

double Coverage::crowding(double side, double height) const {
  const double across = std::min(widest_ / side, 1e6), up = std::min(tallest_ / height, 1e6);
  const auto index = [](double place) {
    return static_cast<std::uint64_t>(std::llrint(place) + (1 << 20));
  };
  std::vector<std::uint64_t> boxes(u_.size());
  for (std::size_t n = 0; n < boxes.size(); ++n)
    boxes[n] = index(u_[n] * across) << 42 | index(v_[n] * across) << 21 | index(w_[n] * up);
  std::ranges::sort(boxes);
  // The pairs and triples that share a box in the sample give its second and third moments.
  double pairs = 0, triples = 0, before = 0;
  for (std::size_t n = 1; n < boxes.size(); ++n) {
    before = boxes[n] == boxes[n - 1] ? before + 1 : 0;
    pairs += 2 * before;
    triples += 3 * before * (before - 1);
  }
  return pairs > 0 ? 1 + triples / pairs * values_ / static_cast<double>(boxes.size()) : 1;
}

}  // namespace fringe::wide_field
