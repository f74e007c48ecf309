// A phasor for each station, and for each row the product of two, as in DP3. Lanes are channels, at
// any spacing. On even channels it loses to the recurrence, whose step is cheaper than the product.
#pragma once

#include "kernels/psv/cpu/tiled_problem.hpp"
#include "support/parallel.hpp"

namespace fringe::psv {

// `Fallback` takes the problems that do not factor.
template <class Real, class Fallback>
class ByStation final : public Predictor<Real> {
 public:
  void prepare(const PsvProblem& problem, const Settings& settings) override {
    problem_ = problem;
    groups_.clear();
    if (problem.shapes.empty() && problem.uvw_m_per_s.empty() && problem.channel_width_hz.empty() &&
        !problem.has_jones())
      find_groups();
    if (groups_.empty()) return fallback_.prepare(problem, settings);
    loops_ = FRINGE_FOR_ISA(isa_named(settings.text("isa")),
                            station_loops<Real>)(problem.stokes_count() == 4);
    per_m_.clear();
    for (const double hz : problem.frequency_hz)
      per_m_.push_back(2 * hz / PsvProblem::light_m_per_s);
  }

  void run(const PsvValues<Real>& values) override {
    if (groups_.empty()) return fallback_.run(values);
    const std::size_t lanes = loops_.lanes;
    const std::size_t bands = (problem_.channels() + lanes - 1) / lanes;
    const std::size_t sums = group_rows * problem_.stokes_count() * 2 * lanes;
    scratch_.resize(team_size());
    for (Buffer<Real>& own : scratch_)
      own.resize(sums + group_stations * station_sources * 2 * lanes);
    parallel_for(groups_.size() * bands, [&](std::size_t item) {
      Real* const own = scratch_[thread_index()].data();
      predict(values, groups_[item / bands], item % bands * lanes, own, own + sums);
    });
  }

  std::optional<double> executed_flops() const override {
    if (groups_.empty()) return fallback_.executed_flops();
    double stations = 0;
    for (const Group& group : groups_) stations += static_cast<double>(group.stations);
    const double phasor = 2 + 4 * sine_terms<Real> - (sizeof(Real) == 8 ? 0 : 1);
    const auto products = static_cast<double>(problem_.rows() * (6 + 4 * problem_.stokes_count()));
    return static_cast<double>(problem_.sources() * problem_.channels()) *
           (stations * phasor + products);
  }

  std::vector<Counter> counters() const override {
    return {{"factored_fraction", groups_.empty() ? 0 : 1, "1"}};
  }

 private:
  // These bound a thread's memory.
  static constexpr std::size_t group_rows = 2048;
  static constexpr std::size_t group_stations = 4096;

  // Consecutive rows, and the range of stations that they use.
  struct Group {
    std::size_t row, rows, station, stations;
  };

  void find_groups() {
    for (std::size_t row = 0; row < problem_.station_rows.size(); row += group_rows) {
      const std::size_t rows = std::min(group_rows, problem_.rows() - row);
      std::size_t low = problem_.station_uvw_m.size();
      std::size_t high = 0;
      for (const auto& [p, q] : problem_.station_rows.subspan(row, rows)) {
        low = std::min<std::size_t>({low, p, q});
        high = std::max<std::size_t>({high, p, q});
      }
      if (high - low >= group_stations) return groups_.clear();
      groups_.push_back({row, rows, low, high - low + 1});
    }
  }

  void predict(const PsvValues<Real>& values, const Group& group, std::size_t channel, Real* sums,
               Real* phasors) const {
    const std::size_t lanes = loops_.lanes;
    const std::size_t count = problem_.stokes_count();
    const std::size_t channels = std::min(lanes, problem_.channels() - channel);
    std::fill_n(sums, group.rows * count * 2 * lanes, Real(0));
    for (std::size_t source = 0; source < problem_.sources(); source += station_sources) {
      loops_.add({.directions = problem_.directions[source].data(),
                  .sources = static_cast<int>(
                      std::min<std::size_t>(station_sources, problem_.sources() - source)),
                  .half_turns_per_m = &per_m_[channel],
                  .channels = static_cast<int>(channels),
                  .flux_jy = &values.flux_jy[(source * problem_.channels() + channel) * count],
                  .flux_stride = problem_.channels() * count,
                  .uvw_m = problem_.station_uvw_m[0].data(),
                  .first_station = group.station,
                  .stations = group.stations,
                  .pairs = problem_.station_rows[group.row].data(),
                  .rows = group.rows,
                  .phasors = phasors,
                  .sums = sums});
    }
    for (std::size_t row = 0; row < group.rows; ++row) {
      for (std::size_t lane = 0; lane < channels; ++lane) {
        std::complex<Real>* const out =
            &values
                 .visibilities[((group.row + row) * problem_.channels() + channel + lane) * count];
        const Real* const first = sums + row * count * 2 * lanes + lane;
        for (std::size_t k = 0; k < count; ++k)
          out[k] = {first[2 * k * lanes], first[(2 * k + 1) * lanes]};
        if (count == 4) stokes_to_correlations(problem_.feeds, out);
      }
    }
  }

  PsvProblem problem_;
  std::vector<Group> groups_;
  std::vector<double> per_m_;
  StationLoops<Real> loops_{};
  std::vector<Buffer<Real>> scratch_;
  Fallback fallback_;
};

}  // namespace fringe::psv
