// The pipeline behind `image`: read, grid, make Hermitian, transform, write.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "harness/machine/topology.hpp"
#include "kernels/gridding/problem.hpp"

namespace fringe::cli {

struct ImagingJob {
  std::filesystem::path visibilities;
  std::filesystem::path w_kernels;  // Empty for simple imaging.
  std::filesystem::path a_kernels;  // Empty except for Aw-projection.
  std::filesystem::path grid;       // An empty output is not made.
  std::filesystem::path image;
  gridding::ProblemOptions problem;
  bool quick = false;
  bool dense_fft = false;
  bool pin_threads = false;
  const VariantInfo* variant = nullptr;
  Settings settings;
};

struct ImagingResult {
  std::size_t visibilities = 0;
  std::size_t occupied_tiles = 0;
  double executed_flops = 0;
  double gridding_s = 0;
  std::vector<Counter> counters;
  std::vector<std::pair<std::string, double>> phase_seconds;
};

// Warnings go to standard error as they arise. Throws InputError, and then leaves no output.
ImagingResult run_imaging(const ImagingJob& job, const Topology& topology);

}  // namespace fringe::cli
