// Runs a pipeline's kernels on the OpenMP team, which has a thread for each element.
#pragma once

#include <atomic>
#include <exception>

#include "dataflow/pipelines/pipeline.hpp"
#include "dataflow/schedule.hpp"
#include "fringe/planned.hpp"

namespace fringe::dataflow {

class Executor final : public planned::Runtime {
 public:
  // Allocates and prepares. `program` and `pipeline` must outlive it. Throws InputError.
  Executor(const planned::Program& program, Pipeline& pipeline, const Choose& choose,
           bool has_device);

  // Before each pass. Poisons the FIFOs, so that no token of the pass before can be right.
  void reset();
  // A pass, in which each thread runs its element's list.
  void run_lists();
  // The same, which returns the seconds of each actor's firings.
  std::vector<double> profile_lists();
  // A pass, in which OpenMP hands the same tasks to any thread as they become ready.
  void run_tasks(const Schedule& schedule,
                 const std::function<void(const Task&, int element)>& run);

  void fire(int actor, std::int64_t firing, int element) override;
  void finish_task(int element) override;
  void wait_for(int element, std::int64_t tasks) override;
  bool has_device() const override { return has_device_; }

 private:
  struct alignas(64) Element {
    std::atomic<Count> finished_tasks = 0;
    std::vector<double> seconds;  // By actor, during a profile.
  };

  void allocate();
  // Calls body(element) on every thread, for one iteration after another.
  void iterate(const std::function<void(int)>& body);
  // An exception must not leave a parallel region, so this keeps the first.
  void guarded(const std::function<void()>& action);

  const planned::Program& program_;
  Pipeline& pipeline_;
  bool has_device_;
  int elements_;
  std::vector<FifoSpec> fifos_;
  std::map<std::string, FifoMemory> memories_;
  std::vector<FifoMemory*> memory_of_;  // By FIFO.
  std::vector<Pipeline::Fire> fires_;
  Count iteration_ = 0;
  std::vector<Element> states_;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace fringe::dataflow
