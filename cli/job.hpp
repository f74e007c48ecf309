// What `image` and `degrid` share: their inputs, the variant that does the work, and their timing.
#pragma once

#include <filesystem>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "cli/variant_choice.hpp"
#include "harness/machine/topology.hpp"
#include "harness/progress.hpp"
#include "harness/sweep.hpp"
#include "kernels/gridding/problem.hpp"
#include "support/gpu.hpp"
#include "support/ranks.hpp"

namespace fringe::cli {

struct Job {
  std::filesystem::path visibilities;
  std::filesystem::path w_kernels;  // Empty for simple imaging.
  std::filesystem::path a_kernels;  // Empty except for Aw-projection.
  gridding::ProblemOptions problem;
  double max_memory_bytes = std::numeric_limits<double>::infinity();
  bool pin_threads = false;
  ranks::Place among_cpus{};  // Among the ranks that may use the same processors.
  const VariantInfo* variant = nullptr;
  Settings settings;

  int side() const { return gridding::grid_side(problem.theta, problem.lambda); }
  int threads() const { return static_cast<int>(settings.integer("threads")); }
  bool has_beams() const { return !a_kernels.empty(); }

  gridding::Kernels read_kernels() const;
  // Limits this rank to its part of the host's memory, and returns its part of the hardware
  // threads. Collective.
  int share_host(const Topology& topology);
  // Throws InputError if an output has the name of another, of an input, or of `other_input`.
  void refuse_overwriting(const std::vector<std::filesystem::path>& outputs,
                          const std::filesystem::path& other_input = {}) const;
  // Call it once the reading processes have started, because they would inherit one processor.
  void pin_if_asked(const Topology& topology) const;
};

// Unasked, two jobs on one node would pin themselves to the same cores.
bool asks_for_pinning(const Axes& assignments);

class JobOptions {
 public:
  void declare(Options& options);
  // Also applies --max-memory. Throws InputError. Collective.
  Job job_for(const std::string& kernel, const Registry& registry, const Topology& topology) const;

 private:
  gridding::ProblemOptions problem_;
  std::string visibilities_, w_kernels_, a_kernels_, kernel_cache_, threads_, max_memory_;
  VariantChoice choice_;
};

// What a job has done so far, and how long each phase took.
class JobLog {
 public:
  explicit JobLog(std::size_t phases) : progress_(phases) {}

  // Ends the phase before. A phase that comes again adds to its time.
  void begin(const std::string& phase);
  // Notes a run() of `variant` that has just ended, in the current phase. Collective.
  void add_run(const GridOperator& variant, const Geometry& geometry);
  // Collective.
  void add_other_ranks();
  // Ends the last phase. A phase that never began has taken no time.
  double seconds_in(const std::string& phase);
  double executed_flops() const { return executed_flops_; }
  // Ends the last phase, and prints all this under `heading`.
  void print(const Job& job, const std::string& heading);

 private:
  double end_phase();

  Progress progress_;
  std::optional<gpu::Range> range_;
  Stopwatch total_;
  Stopwatch watch_;
  std::vector<std::pair<std::string, double>> phase_seconds_;
  std::size_t current_ = 0;
  double executed_flops_ = 0;
  double kernel_s_ = 0;
  bool has_run_ = false;
  double other_ranks_bytes_ = 0;
  std::vector<Counter> counters_;
};

}  // namespace fringe::cli
