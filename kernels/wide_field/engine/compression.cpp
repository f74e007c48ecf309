#include "kernels/wide_field/engine/compression.hpp"

#include "kernels/wide_field/field.hpp"
#include "support/parallel.hpp"

namespace fringe::wide_field {
namespace {

// A choice is one of these for a band: 1, 2, 4 ... 32 segments of 2, 4, 6 ... 32 nodes, or none.
constexpr std::size_t halvings = 6;
constexpr std::size_t node_steps = 16;
constexpr std::size_t choices_per_band = halvings * node_steps + 1;
constexpr std::size_t most_bands = 1 << 14;
// What making one entry of a scheme's matrices costs, and what compressing one channel does, each
// as a share of gridding one point.
constexpr double entry_cost = 0.5;
constexpr double channel_cost = 0.12;

int nodes_of(std::size_t step) { return 2 * static_cast<int>(step) + 2; }

// The largest c for which `nodes` interpolate exp(icx) on [-1, 1]. The error is close to twice the
// Bessel function of that order, which grows until c is the order.
double widest_phase(int nodes, double tolerance) {
  const auto error = [&](double c) {
    const double ratio = c / nodes, root = std::sqrt(1 - ratio * ratio);
    return 2.5 * std::pow(ratio * std::exp(root) / (1 + root), nodes) /
           std::sqrt(two_pi * nodes * root);
  };
  double low = 0, high = 0.8 * nodes;
  for (int round = 0; round < 30; ++round) {
    const double middle = (low + high) / 2;
    (error(middle) < tolerance ? low : high) = middle;
  }
  return low;
}

std::span<const double> segment_of(std::span<const double> band, std::size_t index,
                                   std::size_t segments) {
  const std::size_t first = band.size() * index / segments;
  return band.subspan(first, band.size() * (index + 1) / segments - first);
}

// Of the widest segment, for each number of segments.
std::array<double, halvings> segment_widths_hz(std::span<const double> band) {
  std::array<double, halvings> widths{};
  for (std::size_t halving = 0; halving < halvings && band.size() >> halving > 0; ++halving) {
    for (std::size_t index = 0; index < 1U << halving; ++index) {
      const auto [low, high] = std::ranges::minmax(segment_of(band, index, 1U << halving));
      widths.at(halving) = std::max(widths.at(halving), high - low);
    }
  }
  return widths;
}

// The Lagrange polynomials of the nodes at x, by the barycentric formula.
void interpolate_at(double x, std::span<const Complex> nodes, std::span<double> weights) {
  double sum = 0;
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    const double distance = x - nodes[k].real();
    weights[k] = (k % 2 == 0 ? 1 : -1) * nodes[k].imag() / (distance == 0 ? 1e-30 : distance);
    sum += weights[k];
  }
  for (double& weight : weights) weight *= 1 / sum;
}

}  // namespace

template <class Real>
Compression<Real>::Compression(const WideFieldProblem& problem, double tolerance, Isa isa)
    : problem_(problem),
      loops_(FRINGE_FOR_ISA(isa, wide_field_point_loops<Real>)()),
      lanes_(FRINGE_FOR_ISA(isa, wide_field_layer_loops<Real>)().lanes),
      frequency_hz_(problem.frequency_hz.begin(), problem.frequency_hz.end()),
      points_(problem.values) {
  if (tolerance > 0 && problem.values > 2 * problem.rows() && problem.bands() <= most_bands) {
    const std::vector<std::uint32_t> uses = choose(tolerance);
    scheme_indices_.resize(uses.size(), -1);
    for (std::size_t choice = 0; choice < uses.size(); ++choice) {
      const std::size_t own = choice % choices_per_band;
      if (uses[choice] == 0 || own == choices_per_band - 1) continue;
      const std::span<const double> band = problem.band(choice / choices_per_band);
      const std::size_t segments = std::size_t{1} << own / node_steps;
      const int nodes = nodes_of(own % node_steps);
      const auto channels = static_cast<double>(band.size());
      const double saved = channels - static_cast<double>(segments) * nodes;
      if (uses[choice] * (saved - channel_cost * channels) < entry_cost * channels * nodes)
        continue;
      scheme_indices_[choice] = static_cast<std::int32_t>(schemes_.size());
      add_scheme(band, segments, nodes);
      points_ -= uses[choice] * static_cast<std::size_t>(saved);
    }
  }
  frequency_hz_.resize(frequency_hz_.size() + max_lanes, frequency_hz_.back());
}

// Gives each row the fewest segments that serve, and counts the rows of each choice.
template <class Real>
std::vector<std::uint32_t> Compression<Real>::choose(double tolerance) {
  std::array<double, node_steps> widest{};
  for (std::size_t step = 0; step < node_steps; ++step)
    widest.at(step) = widest_phase(nodes_of(step), tolerance);
  std::vector<std::array<double, halvings>> widths_hz(problem_.bands());
  parallel_for(widths_hz.size(),
               [&](std::size_t band) { widths_hz[band] = segment_widths_hz(problem_.band(band)); });
  const Field field(problem_);
  const double per_m_hz = std::numbers::pi / WideFieldProblem::light_m_per_s;
  const double l = -field.l(0) * per_m_hz, m = -field.m(0) * per_m_hz, z = field.depth() * per_m_hz;
  choices_.resize(problem_.rows());
  std::vector<std::vector<std::uint32_t>> uses(team_size());
  parallel_ranges(
      problem_.rows(), uses.size(), [&](std::size_t part, std::size_t row, std::size_t end) {
        uses[part].resize(problem_.bands() * choices_per_band);
        // Rows that follow each other mostly need the same nodes.
        for (std::size_t step = 0; row < end; ++row) {
          const auto [u, v, w] = problem_.uvw_m[row];
          const double per_hz = std::abs(u) * l + std::abs(v) * m + std::abs(w) * z;
          const std::size_t band = problem_.row_bands[row];
          std::size_t own = choices_per_band - 1;
          for (std::size_t halving = 0; halving < halvings; ++halving) {
            const double phase = per_hz * widths_hz[band][halving];
            if (phase > widest.back()) continue;
            while (step > 0 && phase <= widest[step - 1]) --step;
            while (phase > widest[step]) ++step;
            own = halving * node_steps + step;
            break;
          }
          ++uses[part][choices_[row] = static_cast<std::uint32_t>(band * choices_per_band + own)];
        }
      });
  for (std::size_t part = 1; part < uses.size(); ++part)
    std::ranges::transform(uses[0], uses[part], uses[0].begin(), std::plus());
  return std::move(uses[0]);
}

template <class Real>
void Compression<Real>::add_scheme(std::span<const double> band, std::size_t segments, int nodes) {
  const auto padded = [&](std::size_t count) { return (count + lanes_ - 1) / lanes_ * lanes_; };
  Scheme& scheme = schemes_.emplace_back();
  scheme.nodes = {static_cast<std::uint32_t>(frequency_hz_.size()),
                  static_cast<std::uint32_t>(segments * nodes), true};
  std::vector<Complex> circle(nodes);
  for (int k = 0; k < nodes; ++k) circle[k] = turned((k + 0.5) / (2 * nodes));
  std::vector<double> weights(nodes);
  for (std::size_t index = 0; index < segments; ++index) {
    const std::span<const double> hertz = segment_of(band, index, segments);
    const auto [low, high] = std::ranges::minmax(hertz);
    // The nodes run the way that the channels do.
    const double middle = (low + high) / 2,
                 half = (band[0] < band.back() ? -1 : 1) * (high - low) / 2;
    for (const Complex node : circle) frequency_hz_.push_back(middle + half * node.real());
    Segment& segment = scheme.segments.emplace_back(
        Segment{static_cast<int>(hertz.size()), Buffer<Real>(hertz.size() * padded(nodes)),
                Buffer<Real>(nodes * padded(hertz.size()))});
    for (std::size_t channel = 0; channel < hertz.size(); ++channel) {
      interpolate_at(half == 0 ? 0 : (hertz[channel] - middle) / half, circle, weights);
      for (int k = 0; k < nodes; ++k) {
        segment.to_nodes[channel * padded(nodes) + k] =
            segment.to_channels[k * padded(hertz.size()) + channel] = static_cast<Real>(weights[k]);
      }
    }
  }
}

template <class Real>
std::size_t Compression<Real>::compressed_values(const RowRange& range) const {
  std::size_t count = 0;
  for (std::size_t row = range.begin; row < range.end && !schemes_.empty(); ++row) {
    if (const Scheme* scheme = scheme_of(row)) count += scheme->nodes.count;
  }
  return count;
}

// Calls move(segment, its nodes, its first real among the values, and among the compressed ones).
template <class Real>
template <class Move>
void Compression<Real>::for_segments(const RowRange& range, const Move& move) const {
  std::size_t given = 0, compressed = 0;
  for (std::size_t row = range.begin; row < range.end && !schemes_.empty(); ++row) {
    const Scheme* scheme = scheme_of(row);
    if (scheme == nullptr) {
      given += 2 * problem_.channels_of(row).size();
      continue;
    }
    const auto nodes = scheme->nodes.count / static_cast<std::uint32_t>(scheme->segments.size());
    for (const Segment& segment : scheme->segments) {
      move(segment, static_cast<int>(nodes), given, compressed);
      given += 2 * segment.channels;
      compressed += 2 * nodes;
    }
  }
}

template <class Real>
void Compression<Real>::compress(const RowRange& range, const Real* values,
                                 Real* compressed) const {
  for_segments(range, [&](const Segment& segment, int nodes, std::size_t from, std::size_t to) {
    loops_.resample(segment.to_nodes.data(), values + from, segment.channels, compressed + to,
                    nodes);
  });
}

template <class Real>
void Compression<Real>::expand(const RowRange& range, const Real* compressed, Real* values) const {
  for_segments(range, [&](const Segment& segment, int nodes, std::size_t to, std::size_t from) {
    loops_.resample(segment.to_channels.data(), compressed + from, nodes, values + to,
                    segment.channels);
  });
}

template class Compression<float>;
template class Compression<double>;

}  // namespace fringe::wide_field
