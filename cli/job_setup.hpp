// What the commands that do real work share: their options, and the process that a job runs in.
#pragma once

#include <limits>

#include "cli/command.hpp"
#include "harness/progress.hpp"
#include "harness/sweep/variant_choice.hpp"
#include "jobs/data_files.hpp"
#include "jobs/phase_log.hpp"
#include "jobs/sky/observation_source.hpp"
#include "mpi/ranks.hpp"

namespace fringe::cli {

void declare(Options& options, VariantRequest& request, const std::string& variant_help);
// Validates --epsilon. Throws InputError.
std::optional<double> accepted_epsilon(std::optional<double> given);
// Float, where the variant has it and it can hold a result to `epsilon`.
Axes default_precision(const VariantInfo& imager, std::optional<double> epsilon);

// Which data of a Measurement Set to use.
class SelectionOptions {
 public:
  void declare(Options& options);
  ms::Request request() const;

 private:
  ms::Request request_;
  std::vector<std::string> windows_;
};

// "Field 3C196 at 123.400000, 48.217500 degrees; column DATA; polarisations XX YY"
std::string description_of(const ObservationInfo& info);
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
  // The time of each phase, the peak memory and the counters.
  std::string table_of(const jobs::GridAccount& account) const;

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
  void declare(Options& options, const std::string& input_name, const std::string& input_help);
  // Throws InputError if only one of theta and lambda is given.
  bool has_grid() const;
  jobs::GridInputs inputs() const;
  std::size_t batch() const;  // 0 unless it is given.
  // Both throw InputError, and are collective. The second adds only the threads and the memory.
  jobs::Choice choose(const std::string& kernel, const Registry& registry, JobSetup& setup) const;
  jobs::Choice choose(const VariantInfo& variant, const Axes& defaults, const Axes& given,
                      JobSetup& setup) const;

  uv::ProblemOptions problem;
  VariantRequest request;

 private:
  std::optional<double> theta_, lambda_;
  std::string visibilities_, w_kernels_, a_kernels_, kernel_cache_, threads_, max_memory_, batch_;
};

}  // namespace fringe::cli
