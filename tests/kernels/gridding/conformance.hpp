// Small seeded problems, and the means to run any registered gridder or degridder on them.
#pragma once

#include <gtest/gtest.h>
#include <omp.h>

#include <algorithm>

#include "fringe/isa.hpp"
#include "harness/common_parameters.hpp"
#include "harness/plugins.hpp"
#include "kernels/degridding/kernel.hpp"
#include "kernels/gridding/kernel.hpp"
#include "kernels/uv/coverage.hpp"
#include "kernels/uv/stored_case.hpp"
#include "model/convolution_kernels.hpp"
#include "support/random.hpp"

namespace fringe::conformance {

const Registry& registry();
std::vector<std::string> variant_names(const std::string& kernel);
// As GoogleTest wants it.
std::string test_name(const testing::TestParamInfo<std::string>& info);

struct Sizes {
  int side = 101;
  int support = 7;
  int oversampling = 2;
  int planes = 5;
  int baselines = 12;  // Every other one is short, so that cells are shared.
  int channels = 9;
  bool beams = false;
  bool gentle = false;  // Beams nearly flat, as approximate variants may assume.
};

// Tracks of three rows, some of which reach the grid's edge, with kernels of noise.
uv::Problem random_problem(const Sizes& sizes, uv::Direction direction, Random& random);
Sizes random_sizes(Random& random);

// The variant's defaults, on `threads` threads.
Settings default_settings(const VariantInfo& variant, int threads);
// Any precision, instruction set and thread count, and awkward values of the variant's parameters.
Settings random_settings(const VariantInfo& variant, Random& random);
double tolerance(const VariantInfo& variant, const Settings& settings);

// After `passes` runs.
Grid gridded(const VariantInfo& variant, const Settings& settings, const Geometry& geometry,
             std::span<const Complex> values, int passes = 1);
std::vector<Complex> degridded(const VariantInfo& variant, const Settings& settings,
                               const Geometry& geometry, const Grid& grid);

}  // namespace fringe::conformance
