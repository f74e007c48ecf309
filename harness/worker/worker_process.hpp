// Runs one task in a fresh copy of this program, so that nothing it does can harm the caller.
#pragma once

#include <functional>
#include <string>

#include "harness/records/json.hpp"
#include "harness/worker/limits.hpp"

namespace fringe {

struct Reply {
  Json result;
  std::string failure;     // Why there is no result. Empty on success.
  bool bad_input = false;  // The failure was an InputError.
  double peak_bytes = 0;   // The most resident memory that was seen.
};

struct Team {
  int ranks = 1;                       // Several run under mpirun, and share the limit on memory.
  int threads = 1;                     // Of all ranks together.
  std::vector<std::string> wrapper{};  // A profiler's command, with a full path, for a single rank.
};

// Starts `fringebench worker` and waits for it, ending it if it passes a limit.
Reply ask_worker(const Json& request, const Limits& limits, const Team& team = {});

// The worker's side: answers the one request with `serve`, and returns the exit status. Every rank
// serves it, and the answer is that of rank 0, or of the first that fails.
int answer_request(const std::string& mailbox, const std::function<Json(const Json&)>& serve);

}  // namespace fringe
