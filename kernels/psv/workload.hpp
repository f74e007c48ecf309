// A generated sky and observation, and the visibilities that they should give.
#pragma once

#include <vector>

#include "fringe/psv.hpp"

namespace fringe::psv {

std::vector<Parameter> workload_parameters();

struct Workload {
  // The same settings give the same values. Throws InputError if they are too large.
  explicit Workload(const Settings& settings);

  // Refers to this object.
  PsvProblem problem() const;

  PsvProblem::Stokes stokes;
  std::vector<PsvProblem::Vector> directions;
  std::vector<PsvProblem::Shape> shapes;
  std::vector<PsvProblem::Vector> uvw_m;
  std::vector<PsvProblem::Vector> uvw_m_per_s;
  std::vector<PsvProblem::Vector> station_uvw_m;
  std::vector<std::array<std::uint32_t, 2>> station_rows;
  std::vector<double> frequency_hz;
  std::vector<double> channel_width_hz;
  std::vector<double> flux_jy;
};

// Where the answer is known, as row · channels + channel: everywhere, or in a large problem at
// places that cover all baseline lengths and channels.
std::vector<std::size_t> checked_places(const PsvProblem& problem);

// The correlations at each of `places`. It shares no code with any variant.
std::vector<Complex> reference_answer(const Workload& workload,
                                      std::span<const std::size_t> places);

}  // namespace fringe::psv
