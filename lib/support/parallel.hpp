#pragma once

#include <omp.h>

#include <atomic>
#include <cstddef>
#include <exception>

namespace fringe {

// Calls body(index) for each index below `count`, handing them out in order to the OpenMP team.
// An exception stops further calls and is thrown again here; leaving the region would abort.
template <class Body>
void parallel_for(std::size_t count, const Body& body) {
  std::exception_ptr failure;
  std::atomic<bool> failed = false;
#pragma omp parallel for schedule(dynamic)
  for (std::size_t index = 0; index < count; ++index) {
    if (failed.load(std::memory_order_relaxed)) continue;
    try {
      body(index);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

// Calls body(part, begin, end) for `parts` equal ranges that together cover [0, count).
template <class Body>
void parallel_ranges(std::size_t count, std::size_t parts, const Body& body) {
  parallel_for(parts, [&](std::size_t part) {
    body(part, count * part / parts, count * (part + 1) / parts);
  });
}

inline std::size_t team_size() { return omp_get_max_threads(); }
inline std::size_t thread_index() { return omp_get_thread_num(); }

}  // namespace fringe
