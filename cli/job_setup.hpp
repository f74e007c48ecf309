// What the commands that do real work share: their options, and the process that a job runs in.
#pragma once

#include <limits>

#include "cli/command.hpp"
#include "harness/progress.hpp"
#include "harness/sweep/variant_choice.hpp"
#include "jobs/data_files.hpp"
#include "jobs/phase_log.hpp"
#include "mpi/ranks.hpp"

namespace fringe::cli {

void declare(Options& options, VariantRequest& request, const std::string& variant_help);
void declare_centre(Options& options, std::string& centre);

// Shows a job's progress and warnings, and gives it this rank's part of the host.
class JobSetup final : public jobs::Observer {
 public:
  // Limits this rank to its part of the host's memory and hardware threads, which `assignments`
  // may overrule. Throws InputError. Collective.
  jobs::Choice choose(const VariantInfo& variant, const Axes& assignments,
                      const std::string& max_memory = {});

  void warn(const std::string& text) override { fringe::warn(text); }
  void begin(const std::string& step, std::size_t steps) override;
  void start_computing() override;
  void part_from_ranks() override;

  double seconds() const { return watch_.seconds(); }
  void print(const std::string& heading, const jobs::GridInputs& inputs, const jobs::Choice& choice,
             const jobs::GridAccount& account) const;

 private:
  Stopwatch watch_;
  Topology topology_ = Topology::of_host();
  std::optional<Progress> progress_;
  double max_memory_bytes_ = std::numeric_limits<double>::infinity();
  ranks::Place among_cpus_;          // Among the ranks that may use the same processors.
  std::optional<Settings> pinning_;  // Until the threads are pinned, if they are to be.
};

// Of `image` and `degrid`.
class GridOptions {
 public:
  void declare(Options& options);
  jobs::GridInputs inputs() const { return {visibilities_, w_kernels_, a_kernels_, problem}; }
  // Throws InputError. Collective.
  jobs::Choice choose(const std::string& kernel, const Registry& registry, JobSetup& setup) const;

  uv::ProblemOptions problem;

 private:
  std::string visibilities_, w_kernels_, a_kernels_, kernel_cache_, threads_, max_memory_;
  VariantRequest request_;
};

}  // namespace fringe::cli
