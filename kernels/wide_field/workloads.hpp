// The inputs of the kernel: generated observations of real arrays, or a user's visibilities.
#pragma once

#include <functional>

#include "kernels/wide_field/observation.hpp"
#include "model/stations.hpp"
#include "model/visibilities.hpp"

namespace fringe::wide_field {

// Kernels know no file format.
struct Readers {
  std::function<Layout(const fs::path&)> layout;
  std::function<VisibilitySource(const fs::path&, bool labels)> visibilities;
};

// Inputs are single-precision numbers, so that both precisions see the same.
using StoredValues = Buffer<std::complex<float>>;

std::vector<Parameter> workload_parameters();
// Those that `--data` replaces.
std::vector<std::string> generator_parameters();

// Both throw InputError. The second also fills `values`, and says what it left out.
Observation generated_observation(const Settings& settings, const Readers& readers);
Observation observation_from(const VisibilitySource& source, const Settings& settings,
                             StoredValues& values, std::vector<std::string>& warnings);

// What the parameters `sky` and `seed` describe: the input of invert, and that of predict.
StoredValues sky_values(const WideFieldProblem& problem, const Settings& settings);
template <class Real>
Buffer<Real> sky_image(const WideFieldProblem& problem, const Settings& settings);

}  // namespace fringe::wide_field
