// Runs a plan of a pipeline, checks its result and measures its time.
#pragma once

#include "dataflow/pipelines/pipeline.hpp"
#include "dataflow/plan.hpp"
#include "fringe/planned.hpp"

namespace fringe::dataflow {

// The plan as the executor takes it, and as an emitted program states it. It refers to `plan`,
// which must have a schedule. Throws InputError for what no kernel can run.
planned::Program program_of(const Plan& plan, const Pipeline& pipeline);

// What a task must wait for: so many finished tasks of an element. Those that its own list has
// waited for already are left out. By task of `element`.
using Waits = std::map<int, Count>;
std::vector<Waits> waits_of(const Schedule& schedule, int element);

// The nanoseconds of a firing of each actor, while so many cores share caches and memory.
Values profile(Plan plan, int cores, Pipeline& pipeline, const Choose& choose);

struct Timing {
  std::string name;
  std::vector<double> seconds;  // Of each pass. Empty if the result was wrong.
  double error = 0;             // The largest, over the largest magnitude of the reference.
};

struct Measurements {
  double iterations = 0;  // In a pass.
  bool ran_on_device = false;
  std::string reference;
  double tolerance = 0;
  std::vector<Timing> timings;  // The lists, OpenMP's tasks, and a tuned reference.
  double predicted_s = 0;       // Of a pass.
  std::optional<std::string> why_not_comparable;  // With the prediction.

  bool is_right() const;
};

// The ways of running take turns, after a pass each that is not timed. The pipeline is left with
// the result of the lists.
Measurements run_plan(const Plan& plan, Pipeline& pipeline, const Choose& choose, bool has_device,
                      int repetitions);

}  // namespace fringe::dataflow
