#include "dataflow/engine.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <thread>

namespace fringe::dataflow {
namespace {

// Kernels size their workspaces and their parallel loops by this number.
class OneThread {
 public:
  OneThread() { omp_set_num_threads(1); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

}  // namespace

Engine::Engine(const planned::Program& program, Pipeline& pipeline, const Choose& choose,
               bool has_device)
    : program_(program),
      pipeline_(pipeline),
      has_device_(has_device),
      elements_(program.cores + program.gpus),
      wires_(pipeline.wires()),
      finished_(elements_) {
  allocate();
  const OneThread alone;
  for (const planned::Actor& actor : program.actors)
    fires_.push_back(pipeline.bind(actor.name, actor.on_gpu && has_device, elements_, choose));
}

void Engine::allocate() {
  std::map<std::string, int> cluster_of;
  for (const planned::Actor& actor : program_.actors) cluster_of[actor.name] = actor.cluster;
  std::map<std::string, const Wire*> users;
  for (const Wire& wire : wires_) {
    stores_.push_back(wire.memory.empty() ? nullptr : &memories_[wire.memory]);
    if (wire.memory.empty()) continue;
    if (cluster_of.at(wire.source) != cluster_of.at(wire.target)) stores_.back()->is_local = false;
    users[wire.memory] = &wire;
  }
  double bytes = 0;
  for (const auto& [name, wire] : users) {
    const Count tokens = memories_[name].is_local ? elements_ * wire->produced : wire->tokens;
    bytes += static_cast<double>(tokens) * static_cast<double>(wire->token_bytes);
  }
  require_memory(bytes, "the FIFOs of this plan");
  for (const auto& [name, wire] : users) {
    Store& store = memories_[name];
    store.parts.resize(store.is_local ? elements_ : 1);
    for (Buffer<std::byte>& part : store.parts)
      part.resize((store.is_local ? wire->produced : wire->tokens) * wire->token_bytes);
  }
}

void Engine::reset() {
  pipeline_.reset();
  // As floats these bytes are NaN.
  for (auto& memory : memories_) {
    for (Buffer<std::byte>& part : memory.second.parts) std::memset(part.data(), 0xff, part.size());
  }
}

void Engine::run_lists() {
  iterate([&](int element) { guarded([&] { program_.run_list(*this, element); }); });
}

void Engine::run_tasks(const Schedule& schedule,
                       const std::function<void(const Task&, int element)>& run) {
  // OpenMP knows a dependency by an address.
  std::vector<std::vector<const Task*>> inputs;
  for (const Place place : schedule.order) {
    inputs.emplace_back();
    for (const Place input : schedule.at(place).inputs)
      inputs.back().push_back(&schedule.at(input));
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
#pragma omp task depend(iterator(n = 0                                               \
                                 : count),                                           \
                        in                                                           \
                        : before[n][0]) depend(out                                   \
                                               : task[0]) firstprivate(task, on_gpu) \
    shared(run_here)
      run_here(task, on_gpu);
    }
  });
}

void Engine::iterate(const std::function<void(int)>& body) {
  for (iteration_ = 0; static_cast<double>(iteration_) < pipeline_.iterations(); ++iteration_) {
    for (Tally& tally : finished_) tally.tasks = 0;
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

void Engine::guarded(const std::function<void()>& action) {
  if (has_failed_) return;
  try {
    action();
  } catch (...) {
    if (!has_failed_.exchange(true)) failure_ = std::current_exception();
  }
}

void Engine::fire(int actor, std::int64_t firing, int element) {
  fires_[actor]({iteration_, firing, element, wires_, stores_});
}

void Engine::finish_task(int element) { ++finished_[element].tasks; }

void Engine::wait_for(int element, std::int64_t tasks) {
  while (finished_[element].tasks < tasks) {
    if (has_failed_) throw std::runtime_error("another element has failed");
    std::this_thread::yield();
  }
}

}  // namespace fringe::dataflow
