#include "dataflow/executor.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <thread>

#include "support/stopwatch.hpp"

namespace fringe::dataflow {

Executor::Executor(const planned::Program& program, Pipeline& pipeline, const Choose& choose,
                   bool has_device)
    : program_(program),
      pipeline_(pipeline),
      has_device_(has_device),
      elements_(program.cores + program.gpus),
      fifos_(pipeline.fifos()),
      states_(elements_) {
  allocate();
  // Kernels size their workspaces and their parallel loops by this number.
  const jobs::TeamSize alone(1);
  for (const planned::Actor& actor : program.actors)
    fires_.push_back(pipeline.bind(actor.name, actor.on_gpu && has_device, elements_, choose));
}

void Executor::allocate() {
  std::map<std::string, int> cluster_of;
  for (const planned::Actor& actor : program_.actors) cluster_of[actor.name] = actor.cluster;
  std::map<std::string, const FifoSpec*> users;
  for (const FifoSpec& spec : fifos_) {
    memory_of_.push_back(spec.memory.empty() ? nullptr : &memories_[spec.memory]);
    if (spec.memory.empty()) continue;
    if (cluster_of.at(spec.source) != cluster_of.at(spec.target))
      memory_of_.back()->is_local = false;
    users[spec.memory] = &spec;
  }
  double bytes = 0;
  for (const auto& [name, spec] : users) {
    const Count tokens = memories_[name].is_local ? elements_ * spec->produced : spec->tokens;
    bytes += static_cast<double>(tokens) * static_cast<double>(spec->token_bytes);
  }
  require_memory(bytes, "the FIFOs of this plan");
  for (const auto& [name, spec] : users) {
    FifoMemory& memory = memories_[name];
    memory.parts.resize(memory.is_local ? elements_ : 1);
    for (Buffer<std::byte>& part : memory.parts)
      part.resize((memory.is_local ? spec->produced : spec->tokens) * spec->token_bytes);
  }
}

void Executor::reset() {
  pipeline_.reset();
  // As floats these bytes are NaN.
  for (auto& memory : memories_) {
    for (Buffer<std::byte>& part : memory.second.parts) std::memset(part.data(), 0xff, part.size());
  }
}

void Executor::run_lists() {
  iterate([&](int element) { guarded([&] { program_.run_list(*this, element); }); });
}

std::vector<double> Executor::profile_lists() {
  std::vector<double> total(fires_.size());
  for (Element& element : states_) element.seconds = total;
  run_lists();
  for (Element& element : states_)
    std::ranges::transform(total, std::exchange(element.seconds, {}), total.begin(), std::plus());
  return total;
}

void Executor::run_tasks(const Schedule& schedule,
                         const std::function<void(const Task&, int element)>& run) {
  // OpenMP knows a dependency by an address.
  std::vector<std::vector<const Task*>> inputs;
  for (const TaskId id : schedule.order) {
    inputs.emplace_back();
    for (const TaskId input : schedule.at(id).inputs) inputs.back().push_back(&schedule.at(input));
  }
  std::mutex device;
  const auto run_here = [&](const Task* task, bool on_gpu) {
    guarded([&] {
      std::unique_lock lock(device, std::defer_lock);
      if (on_gpu) lock.lock();
      run(*task, omp_get_thread_num());
    });
  };
  iterate([&](int element) {
    for (std::size_t index = 0; element == 0 && index < inputs.size(); ++index) {
      const Task* const task = &schedule.at(schedule.order[index]);
      const bool on_gpu = schedule.order[index].element >= program_.cores;
      [[maybe_unused]] const Task* const* const before = inputs[index].data();
      [[maybe_unused]] const int count = static_cast<int>(inputs[index].size());
      // clang-format off
#pragma omp task depend(iterator(n = 0 : count), in : before[n][0]) depend(out : task[0]) \
    firstprivate(task, on_gpu) shared(run_here)
      // clang-format on
      run_here(task, on_gpu);
    }
  });
}

void Executor::iterate(const std::function<void(int)>& body) {
  for (iteration_ = 0; static_cast<double>(iteration_) < pipeline_.iterations(); ++iteration_) {
    for (Element& element : states_) element.finished_tasks = 0;
#pragma omp parallel num_threads(elements_)
    {
      omp_set_num_threads(1);
      guarded([&] {
        if (omp_get_num_threads() == elements_) return;
        throw InputError(
            fmt::format("the plan needs {} threads, and OpenMP gives {}; raise "
                        "OMP_THREAD_LIMIT, or plan for fewer cores",
                        elements_, omp_get_num_threads()));
      });
      body(omp_get_thread_num());
    }
    if (has_failed_) std::rethrow_exception(failure_);
  }
}

void Executor::guarded(const std::function<void()>& action) {
  if (has_failed_) return;
  try {
    action();
  } catch (...) {
    if (!has_failed_.exchange(true)) failure_ = std::current_exception();
  }
}

void Executor::fire(int actor, std::int64_t firing, int element) {
  const auto call = [&] { fires_[actor]({iteration_, firing, element, fifos_, memory_of_}); };
  if (states_[element].seconds.empty()) return call();
  states_[element].seconds[actor] += seconds_of(call);
}

void Executor::finish_task(int element) { ++states_[element].finished_tasks; }

void Executor::wait_for(int element, std::int64_t tasks) {
  while (states_[element].finished_tasks < tasks) {
    if (has_failed_) throw std::runtime_error("another element has failed");
    std::this_thread::yield();
  }
}

}  // namespace fringe::dataflow
