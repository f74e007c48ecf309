#include "kernels/correlator/lane_tiles.hpp"

#include <algorithm>
#include <array>

#include "kernels/correlator/stages.hpp"
#include "support/parallel.hpp"
#include "support/stopwatch.hpp"

namespace fringe::correlator {

bool suits_lanes(const Problem& problem) {
  constexpr int longest = 2048;
  return problem.has_fringes() && problem.length <= longest &&
         transform_length(problem.length) == problem.length;
}

template <class Real>
LaneTiles<Real>::LaneTiles(const Problem& problem, const XShape& shape, Isa isa)
    : problem_(problem),
      shape_(shape),
      loops_(FRINGE_FOR_ISA(isa, correlator_lane_loops<Real>)()),
      plan_(problem.length),
      // An odd number of cache lines keeps the rows in different sets.
      pitch_(16 * (problem.length * problem.voltages.components() / 16 | 1)),
      scratch_(team_size()) {
  for (int channel = 0; channel < shape.channels; ++channel)
    positions_.push_back(plan_.position_of(channel));
  const std::size_t lanes = loops_.lanes;
  for (Scratch& own : scratch_) {
    own.samples.resize(lanes * pitch_);
    own.line.resize(2 * lanes * (problem.length + 1));
  }
}

// Lanes beyond the last block hold earlier samples, and are not stored.
template <class Real>
void LaneTiles<Real>::make(const VoltageSource& source, Interval batch, std::int64_t tile,
                           Real* spectra, StepSeconds& seconds) {
  constexpr std::size_t most_lanes = 16;
  Scratch& own = scratch_[thread_index()];
  const int length = problem_.length, streams = shape_.streams;
  const std::int64_t first = tile * loops_.lanes;
  const auto count =
      static_cast<int>(std::min<std::int64_t>(loops_.lanes, batch.size() * streams - first));
  std::array<std::int64_t, most_lanes> starts{};
  std::array<double, most_lanes> slopes{};
  std::array<Turns, most_lanes> turns{};
  const auto stream_of = [&](int lane) { return static_cast<int>((first + lane) % streams); };
  Stopwatch watch;
  for (int lane = 0; lane < count; ++lane) {
    const std::int64_t block = batch.first + (first + lane) / streams;
    const BlockStart start = coarse_delay(problem_, stream_of(lane), block);
    starts.at(lane) = start.sample;
    slopes.at(lane) = start.fraction / length;
    turns.at(lane) = fringe_turns(problem_, stream_of(lane), block);
  }
  seconds_in(seconds, Step::coarse_delay) += watch.lap();
  for (int lane = 0; lane < count; ++lane)
    source.unpack(stream_of(lane), Interval{0, length}.shifted(starts.at(lane)),
                  &own.samples[lane * pitch_]);
  seconds_in(seconds, Step::unpack) += watch.lap();
  loops_.rotate(own.samples.data(), pitch_, problem_.voltages.is_complex, length, turns.data(),
                own.line.data());
  seconds_in(seconds, Step::fringe_rotation) += watch.lap();
  loops_.transform(plan_.view(), true, own.line.data(), {0, length}, own.line.data());
  seconds_in(seconds, Step::fft) += watch.lap();
  const std::size_t channel_pitch = std::size_t{2} * streams * shape_.spectra;
  for (const ChannelRange channels :
       {ChannelRange{0, length / 2, 0}, {length / 2, shape_.channels, length}})
    loops_.store(own.line.data(), positions_.data(), channels, slopes.data(), count,
                 spectra + 2 * first, channel_pitch);
  seconds_in(seconds, Step::fractional_sample) += watch.lap();
}

template class LaneTiles<float>;
template class LaneTiles<double>;

}  // namespace fringe::correlator
