// A problem as the inner loops take it, cut into tiles of rows and channels.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "fringe/buffer.hpp"
#include "fringe/psv.hpp"
#include "kernels/psv/cpu/loops.hpp"

namespace fringe::psv {

// The step between the channels, if they are evenly spaced to within their own rounding.
inline std::optional<double> even_step_hz(std::span<const double> frequency_hz) {
  if (frequency_hz.size() < 3) return std::nullopt;  // The recurrence would save nothing.
  const double first_hz = frequency_hz.front();
  const double last_hz = frequency_hz.back();
  const double step_hz = (last_hz - first_hz) / static_cast<double>(frequency_hz.size() - 1);
  const double slack_hz =
      2 * std::numeric_limits<double>::epsilon() * std::max(std::abs(first_hz), std::abs(last_hz));
  for (std::size_t k = 0; k < frequency_hz.size(); ++k) {
    if (std::abs(frequency_hz[k] - first_hz - static_cast<double>(k) * step_hz) > slack_hz)
      return std::nullopt;
  }
  return step_hz;
}

// In place, from the sums of I, Q, U and V.
template <class Real>
void stokes_to_correlations(PsvProblem::Feeds feeds, std::complex<Real>* four) {
  const bool circular = feeds == PsvProblem::Feeds::circular;
  const std::complex<Real> total = four[0];
  const std::complex<Real> difference = four[circular ? 3 : 1];
  const std::complex<Real> cross = four[circular ? 1 : 2];
  const std::complex<Real> quadrature = four[circular ? 2 : 3];
  const std::complex<Real> turned(-quadrature.imag(), quadrature.real());
  four[0] = total + difference;
  four[1] = cross + turned;
  four[2] = cross - turned;
  four[3] = total - difference;
}

template <class Real>
class TiledProblem {
 public:
  TiledProblem() = default;
  TiledProblem(const PsvProblem& problem, Isa isa, bool may_recur)
      : problem_(problem),
        loops_(FRINGE_FOR_ISA(isa, psv_loops<Real>)()),
        step_hz_(may_recur ? even_step_hz(problem.frequency_hz) : std::nullopt),
        sources_(problem.sources()),
        rows_(problem.rows()),
        channels_(problem.channels()) {
    for (std::size_t k = 0; k < sources_.size(); ++k) sources_[k] = source_at(k);
    for (std::size_t k = 0; k < rows_.size(); ++k) rows_[k] = row_at(k);
    for (std::size_t k = 0; k < channels_.size(); ++k) {
      channels_[k] = {2 * problem.frequency_hz[k] / light,
                      problem.channel_width_hz.empty() ? 0 : problem.channel_width_hz[k] / light};
    }
    const auto& widths_hz = problem.channel_width_hz;
    const double lowest_hz = std::min(problem.frequency_hz.front(), problem.frequency_hz.back());
    envelopes_recur_ =
        recurs() && !problem.has_jones() &&
        lowest_hz > anchor_channels<Real> * std::abs(step_hz_.value_or(0)) &&
        std::ranges::adjacent_find(widths_hz, std::not_equal_to()) == widths_hz.end();
  }

  std::size_t sources() const { return sources_.size(); }
  bool recurs() const { return step_hz_.has_value(); }
  // Consecutive tiles share their channels, and so their fluxes.
  std::size_t tiles() const { return row_vectors() * bands(); }
  // The Reals in one tile's sums.
  std::size_t tile_size() const {
    return std::min<std::size_t>(channels_.size(), tile_channels) * problem_.correlations() * 2 *
           loops_.lanes;
  }

  // Adds the sources [begin, end) to a tile's sums.
  void add(const PsvValues<Real>& values, std::size_t tile, std::size_t begin, std::size_t end,
           Real* sums) const {
    const std::size_t matrices = 8 * problem_.jones_channels;
    loops_.add({.sources = sources_.data(),
                .rows = rows_.data(),
                .channels = channels_.data(),
                .row_count = rows_.size(),
                .channel_count = channels_.size(),
                .stokes_count = static_cast<int>(problem_.stokes_count()),
                .correlations = static_cast<int>(problem_.correlations()),
                .circular = problem_.feeds == PsvProblem::Feeds::circular,
                .smears_time = !problem_.uvw_m_per_s.empty(),
                .smears_frequency = !problem_.channel_width_hz.empty(),
                .recurs = recurs(),
                .step_per_m = 2 * step_hz_.value_or(0) / light,
                .envelopes_recur = envelopes_recur_,
                .flux_jy = values.flux_jy.data(),
                .jones = problem_.has_jones() ? reinterpret_cast<const Real*>(values.jones.data())
                                              : nullptr,
                .jones_source_stride = matrices * problem_.jones_stations,
                .jones_channel_stride = problem_.jones_channels > 1 ? 8U : 0U},
               tile_at(tile), begin, end, sums);
  }

  // Writes a tile's sums as visibilities.
  void reorder(const Real* sums, std::size_t index, const PsvValues<Real>& values) const {
    using Value = std::complex<Real>;
    const Tile tile = tile_at(index);
    const std::size_t lanes = loops_.lanes;
    const std::size_t count = problem_.correlations();
    for (std::size_t lane = 0; lane < std::min(lanes, rows_.size() - tile.row); ++lane) {
      Value* const out =
          &values.visibilities[((tile.row + lane) * channels_.size() + tile.channel) * count];
      const auto sum = [&](std::size_t k) {
        return Value(sums[2 * k * lanes + lane], sums[(2 * k + 1) * lanes + lane]);
      };
      for (std::size_t k = 0; k < tile.channels * count; ++k) out[k] = sum(k);
      if (count == 1 || problem_.has_jones()) continue;
      for (int k = 0; k < tile.channels; ++k) stokes_to_correlations(problem_.feeds, out + 4 * k);
    }
  }

  // The additions and multiplications of vectors in a run() that adds each tile's sources in
  // `blocks` calls.
  struct Flops {
    double phase;  // Always in double.
    double rest;   // In Real.
    double in_real() const { return rest + (sizeof(Real) == 8 ? phase : 0); }
  };
  Flops flops(std::size_t blocks) const {
    const double channels = channels_.size();
    const std::size_t anchors = (channels_.size() - 1) / anchor_channels<Real> + 1;
    const bool drifts = !problem_.uvw_m_per_s.empty();
    const bool smear_recurs = envelopes_recur_ && (drifts || !problem_.channel_width_hz.empty());
    const double phasors = (recurs() ? bands() + anchors : channels) * (smear_recurs ? 2 : 1);
    double sincs = drifts && !smear_recurs ? channels : 0;
    const double scalings = smear_recurs ? 2 * channels : sincs + problem_.channel_width_hz.size();
    for (std::size_t k = 0; k < problem_.channel_width_hz.size(); ++k)
      sincs += k % tile_channels == 0 || channels_[k].width_per_m != channels_[k - 1].width_per_m;
    const double exponential = 4 + 2 * exponential_terms<Real>;
    const double shaping = envelopes_recur_ ? (bands() + 2 * anchors) * exponential + 3 * channels
                                            : channels * exponential;
    const double gaussians = std::ranges::count(sources_, true, &LoopSource::gaussian);
    const double reduction = sizeof(Real) == 8 ? 1 : 4;
    const double polynomial = 2 * (sine_terms<Real> - 1);

    // For one source and row.
    const double phase = bands() * (drifts ? 10 : 5) + (phasors + sincs) * reduction + sincs;
    const double rest = phasors * (5 + 2 * polynomial) + sincs * (6 + polynomial) + 2 * scalings +
                        (recurs() ? 7 * anchors + 4 * channels : 0) +
                        channels * (problem_.has_jones() ? 128 : 4 * problem_.stokes_count());
    const double rows = rows_.size();
    return {rows * (sources() * phase + gaussians * bands() * 9),
            rows * (sources() * rest + gaussians * shaping) + additions(blocks)};
  }
  // The flops in adding to every visibility so many times.
  double additions(std::size_t times) const { return 2.0 * times * problem_.visibility_count(); }

 private:
  static constexpr double light = PsvProblem::light_m_per_s;

  std::size_t row_vectors() const { return (rows_.size() - 1) / loops_.lanes + 1; }
  std::size_t bands() const { return (channels_.size() - 1) / tile_channels + 1; }

  Tile tile_at(std::size_t index) const {
    const std::size_t channel = index / row_vectors() * tile_channels;
    return {index % row_vectors() * loops_.lanes, channel,
            static_cast<int>(std::min<std::size_t>(tile_channels, channels_.size() - channel))};
  }

  LoopSource source_at(std::size_t index) const {
    const auto [l, m, n] = problem_.directions[index];
    if (problem_.shapes.empty()) return {l, m, n};
    const auto [major, minor, angle] = problem_.shapes[index];
    constexpr double scale = std::numbers::pi / (4 * std::numbers::ln2);
    const double sine = scale * std::sin(angle);
    const double cosine = scale * std::cos(angle);
    return {l,
            m,
            n,
            major * sine,
            major * cosine,
            minor * cosine,
            -minor * sine,
            major != 0 || minor != 0};
  }

  LoopRow row_at(std::size_t index) const {
    const auto [u, v, w] = problem_.uvw_m[index];
    LoopRow row{u, v, w};
    if (!problem_.uvw_m_per_s.empty()) {
      const auto [du, dv, dw] = problem_.uvw_m_per_s[index];
      const double time_s = problem_.integration_s;
      row = {u, v, w, du * time_s, dv * time_s, dw * time_s};
    }
    if (problem_.has_jones()) {
      const PsvProblem::JonesRow where = problem_.jones_rows[index];
      const std::size_t start = where.time * problem_.sources() * problem_.jones_stations;
      row.first = (start + where.first) * 8 * problem_.jones_channels;
      row.second = (start + where.second) * 8 * problem_.jones_channels;
    }
    return row;
  }

  PsvProblem problem_;
  Loops<Real> loops_{};
  std::optional<double> step_hz_;
  // It needs channels of one width, and frequencies that at most double from an anchor to the next.
  bool envelopes_recur_ = false;
  Buffer<LoopSource> sources_;
  Buffer<LoopRow> rows_;
  Buffer<LoopChannel> channels_;
};

}  // namespace fringe::psv
