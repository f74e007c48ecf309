#include "dataflow/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "dataflow/engine.hpp"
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

// Sums the times of one element's firings, by actor.
class TimedRuntime final : public planned::Runtime {
 public:
  TimedRuntime(planned::Runtime& inner, std::size_t actors) : inner_(inner), seconds_(actors) {}

  void fire(int actor, std::int64_t firing, int element) override {
    seconds_[actor] += seconds_of([&] { inner_.fire(actor, firing, element); });
  }
  void finish_task(int element) override { inner_.finish_task(element); }
  void wait_for(int element, std::int64_t tasks) override { inner_.wait_for(element, tasks); }
  bool has_device() const override { return inner_.has_device(); }
  double seconds(std::size_t actor) const { return seconds_[actor]; }

 private:
  planned::Runtime& inner_;
  std::vector<double> seconds_;
};

// NaN if any value is.
double error_of(std::span<const double> actual, std::span<const double> expected) {
  double largest = 0, worst = 0;
  for (std::size_t index = 0; index < expected.size() && !std::isnan(worst); ++index) {
    largest = std::max(largest, std::abs(expected[index]));
    const double error = std::abs(actual[index] - expected[index]);
    if (!(error <= worst)) worst = error;
  }
  return worst == 0 ? 0 : worst / largest;
}

}  // namespace

std::vector<Waits> waits_of(const Schedule& schedule, int element) {
  std::vector<Waits> all;
  Waits known;
  for (const Task& task : schedule.elements[element]) {
    Waits& waits = all.emplace_back();
    for (const Place input : task.inputs) {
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
  planned::Program program{plan.pipeline, plan.parameters, {}, machine.cores};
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
  planned::Program program = program_of(plan, pipeline);
  std::vector<std::vector<double>> seconds(program.actors.size());
  std::mutex adding;
  program.run_list = [&, run_list = program.run_list](planned::Runtime& runtime, int element) {
    TimedRuntime timed(runtime, seconds.size());
    run_list(timed, element);
    const std::lock_guard lock(adding);
    for (std::size_t actor = 0; actor < seconds.size(); ++actor)
      seconds[actor].back() += timed.seconds(actor);
  };
  Engine engine(program, pipeline, choose, false);
  // The median of three leaves out a slow first pass.
  for (int pass = 0; pass < 3; ++pass) {
    for (std::vector<double>& of_actor : seconds) of_actor.push_back(0);
    engine.reset();
    engine.run_lists();
  }
  Values times;
  for (std::size_t index = 0; index < seconds.size(); ++index) {
    const Actor& actor = plan.flat.actors[index];
    const double firings =
        std::ceil(pipeline.iterations()) * static_cast<double>(actor.repetitions);
    times[actor.name] = std::llround(1e9 * median(seconds[index]) / firings);
  }
  return times;
}

bool Outcome::is_right() const {
  return std::ranges::all_of(timings, [&](const Timing& each) { return each.error <= tolerance; });
}

Outcome run_plan(const Plan& plan, Pipeline& pipeline, const Choose& choose, bool has_device,
                 int repetitions) {
  const planned::Program program = program_of(plan, pipeline);
  Engine engine(program, pipeline, choose, has_device);
  const Yardstick yardstick = pipeline.yardstick(choose);
  const std::span<const double> expected = yardstick.run();
  Timing lists{"lists"}, tasks{"tasks"}, plain{yardstick.name};
  const auto checked_pass = [&](Timing& timing, const std::function<void()>& run) {
    engine.reset();
    timing.seconds.push_back(seconds_of(run));
    const double error = error_of(pipeline.outputs()[0].values, expected);
    if (!std::isnan(timing.error) && !(error <= timing.error)) timing.error = error;
  };
  for (int pass = 0; pass <= repetitions; ++pass) {
    if (yardstick.is_tuned && pass > 0) plain.seconds.push_back(seconds_of(yardstick.run));
    checked_pass(tasks, [&] {
      engine.run_tasks(plan.schedule.value(), [&](const Task& task, int element) {
        run_task(plan, task, engine, element);
      });
    });
    checked_pass(lists, [&] { engine.run_lists(); });
  }
  Outcome outcome{pipeline.iterations(), yardstick.name, yardstick.tolerance, {lists, tasks}};
  for (Timing& timing : outcome.timings) {
    timing.seconds.erase(timing.seconds.begin());
    if (!(timing.error <= yardstick.tolerance)) timing.seconds.clear();
  }
  if (yardstick.is_tuned) outcome.timings.push_back(plain);
  return outcome;
}

}  // namespace fringe::dataflow
