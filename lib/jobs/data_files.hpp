// The SOW's files, for the jobs and kernels that work on a uv grid.
#pragma once

#include <optional>

#include "jobs/job.hpp"
#include "kernels/uv/inputs.hpp"
#include "kernels/wide_field/workloads.hpp"

namespace fringe::jobs {

struct GridInputs {
  fs::path visibilities;
  fs::path w_kernels;  // Empty for simple imaging.
  fs::path a_kernels;  // Empty except for Aw-projection.
  uv::ProblemOptions problem;

  int side() const { return uv::grid_side(problem.theta, problem.lambda); }
  bool has_beams() const { return !a_kernels.empty(); }
  std::string method() const { return has_beams() ? "aw" : (w_kernels.empty() ? "simple" : "w"); }
  uv::Kernels read_kernels() const;
};

uv::FileReaders file_readers();
wide_field::Readers wide_field_readers();

// Writes vis.h5 into `folder`, and wkern.h5 if there is a table.
void write_data_files(const Snapshot& snapshot, const KernelTable* w_kernels, double theta,
                      const fs::path& folder);

// Right ascension and declination, from "RA_DEG,DEC_DEG" or, if that is empty, from the file.
// Throws InputError if neither has them.
std::array<double, 2> phase_centre_deg(const std::string& given, const fs::path& visibilities);

}  // namespace fringe::jobs
