// Hands tasks to the team.
#pragma once

#include <atomic>
#include <cstddef>
#include <vector>

#include "kernels/uv/tuned/buckets.hpp"
#include "support/parallel.hpp"

namespace fringe::uv {

// Consecutive tasks that one thread takes.
struct Job {
  std::size_t first;
  std::size_t end;
};

// Jobs that may run at the same time. The team finishes one phase before it starts the next.
using Phase = std::vector<Job>;

inline Phase each_alone(std::size_t tasks) {
  Phase jobs;
  for (std::size_t task = 0; task < tasks; ++task) jobs.push_back({task, task + 1});
  return jobs;
}

inline Phase each_label(std::span<const Task> tasks) {
  Phase jobs;
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    if (task == 0 || tasks[task][0].label != tasks[task - 1][0].label) jobs.push_back({task, task});
    ++jobs.back().end;
  }
  return jobs;
}

// Into how many equal parts to cut work whose cost is only roughly known.
inline std::uint32_t shares_for_team() { return team_size() == 1 ? 1 : 4 * team_size(); }

// Calls body(task, next) for every task, where `next` is what the same thread will take then, or
// `task` again if that is not known.
template <class Body>
void run_phase(const Phase& jobs, const Body& body) {
  std::atomic<std::size_t> taken = 0;
  // Relaxed, so that it orders nothing else and hides no race from ThreadSanitizer.
  const auto take = [&] { return taken.fetch_add(1, std::memory_order_relaxed); };
  parallel_for(team_size(), [&](std::size_t) {
    for (std::size_t job = take(); job < jobs.size();) {
      const std::size_t last = jobs[job].end - 1;
      for (std::size_t task = jobs[job].first; task < last; ++task) body(task, task + 1);
      // Near the end, a job that was taken early could keep an idle thread from it.
      const bool looks_ahead =
          taken.load(std::memory_order_relaxed) + 2 * team_size() < jobs.size();
      if (looks_ahead) job = take();
      body(last, looks_ahead && job < jobs.size() ? jobs[job].first : last);
      if (!looks_ahead) job = take();
    }
  });
}

}  // namespace fringe::uv
