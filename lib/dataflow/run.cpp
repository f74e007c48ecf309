#include "dataflow/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "dataflow/executor.hpp"
#include "kernels/common/difference.hpp"
#include "support/statistics.hpp"
#include "support/stopwatch.hpp"

namespace fringe::dataflow {
namespace {

constexpr int most_threads = 1024;

void run_task(const Plan& plan, const Task& task, planned::Runtime& runtime, int element) {
  const Cluster& cluster = plan.clusters[task.cluster];
  for (Count loop = 0; loop < cluster.loops; ++loop) {
    for (const std::size_t actor : cluster.members)
      runtime.fire(static_cast<int>(actor), task.firing * cluster.loops + loop, element);
  }
}

// NaN if any value is.
double error_of(std::span<const double> actual, std::span<const double> expected) {
  Difference difference;
  for (std::size_t at = 0; at < expected.size(); ++at)
    difference.take(actual[at], expected[at], at);
  return difference.relative();
}

}  // namespace

std::vector<Waits> waits_of(const Schedule& schedule, int element) {
  std::vector<Waits> all;
  Waits known;
  for (const Task& task : schedule.elements[element]) {
    Waits& waits = all.emplace_back();
    for (const TaskId input : task.inputs) {
      if (input.element == element || input.position < known[input.element]) continue;
      waits[input.element] = known[input.element] = input.position + 1;
    }
  }
  return all;
}

planned::Program program_of(const Plan& plan, const Pipeline& pipeline) {
  const Machine& machine = plan.machine;
  if (machine.gpus > 1)
    throw InputError("the CUDA variants use one device; run or emit a plan for --gpus 0 or 1");
  if (machine.cores > most_threads)
    throw InputError(fmt::format("run or emit a plan for at most {} cores", most_threads));
  planned::Program program{plan.flat.pipeline, plan.flat.parameters, {}, machine.cores};
  program.actors.resize(plan.flat.actors.size());
  const std::vector<CostRule> rules = pipeline.cost_rules();
  for (std::size_t index = 0; index < plan.clusters.size(); ++index) {
    const Cluster& cluster = plan.clusters[index];
    for (const std::size_t member : cluster.members) {
      const std::string& name = plan.flat.actors[member].name;
      program.actors[member] = {name, static_cast<int>(index), cluster.on_gpu};
      if (!cluster.on_gpu) continue;
      program.gpus = 1;
      if (std::ranges::any_of(rules, [&](auto& rule) { return rule.on_gpu && rule.actor == name; }))
        continue;
      throw InputError(
          fmt::format("{}: '{}' has no CUDA variant; take it out of [gpu_ns]", machine.path, name));
    }
  }
  const Schedule& schedule = plan.schedule.value();
  std::vector<std::vector<Waits>> waits(program.cores + program.gpus);
  for (int element = 0; element < std::ssize(waits); ++element)
    waits[element] = waits_of(schedule, element);
  program.run_list = [&plan, &schedule, waits](planned::Runtime& runtime, int element) {
    for (std::size_t position = 0; position < waits[element].size(); ++position) {
      for (const auto& [other, tasks] : waits[element][position]) runtime.wait_for(other, tasks);
      run_task(plan, schedule.elements[element][position], runtime, element);
      runtime.finish_task(element);
    }
  };
  return program;
}

Values profile(Plan plan, int cores, Pipeline& pipeline, const Choose& choose) {
  // Equal times are enough to spread the tasks.
  plan.machine = {.path = plan.flat.place, .cores = cores, .cpu_ns = {{"*", 1}}};
  map_plan(plan, true);
  const planned::Program program = program_of(plan, pipeline);
  Executor executor(program, pipeline, choose, false);
  // The median of three leaves out a slow first pass.
  std::array<std::vector<double>, 3> passes;
  for (std::vector<double>& seconds : passes) {
    executor.reset();
    seconds = executor.profile_lists();
  }
  Values times;
  for (std::size_t index = 0; index < plan.flat.actors.size(); ++index) {
    const Actor& actor = plan.flat.actors[index];
    const double firings =
        std::ceil(pipeline.iterations()) * static_cast<double>(actor.repetitions);
    const double seconds = median({passes[0][index], passes[1][index], passes[2][index]});
    times[actor.name] = std::llround(1e9 * seconds / firings);
  }
  return times;
}

bool Measurements::is_right() const {
  return std::ranges::all_of(timings, [&](const Timing& each) { return each.error <= tolerance; });
}

Measurements run_plan(const Plan& plan, Pipeline& pipeline, const Choose& choose, bool has_device,
                      int repetitions) {
  const planned::Program program = program_of(plan, pipeline);
  Executor executor(program, pipeline, choose, has_device);
  const Reference reference = pipeline.reference(choose);
  const std::span<const double> expected = reference.run();
  Timing lists{"lists"}, tasks{"tasks"}, plain{reference.name};
  const auto checked_pass = [&](Timing& timing, const std::function<void()>& run) {
    executor.reset();
    timing.seconds.push_back(seconds_of(run));
    const double error = error_of(pipeline.outputs()[0].values, expected);
    if (!std::isnan(timing.error) && !(error <= timing.error)) timing.error = error;
  };
  for (int pass = 0; pass <= repetitions; ++pass) {
    if (reference.is_tuned && pass > 0) plain.seconds.push_back(seconds_of(reference.run));
    checked_pass(tasks, [&] {
      executor.run_tasks(plan.schedule.value(), [&](const Task& task, int element) {
        run_task(plan, task, executor, element);
      });
    });
    checked_pass(lists, [&] { executor.run_lists(); });
  }
  Measurements measured{std::ceil(pipeline.iterations()),
                        has_device,
                        reference.name,
                        reference.tolerance,
                        {lists, tasks}};
  for (Timing& timing : measured.timings) {
    timing.seconds.erase(timing.seconds.begin());
    if (!(timing.error <= reference.tolerance)) timing.seconds.clear();
  }
  if (reference.is_tuned) measured.timings.push_back(plain);
  measured.predicted_s =
      1e-9 * static_cast<double>(plan.schedule.value().makespan) * measured.iterations;
  if (pipeline.iterations() < 0.95 * measured.iterations)
    measured.why_not_comparable = "the input leaves much of the last iteration empty";
  if (!measured.is_right()) measured.why_not_comparable = "a result is wrong";
  return measured;
}

}  // namespace fringe::dataflow
