// Stands in for likwid's markers. It writes each thread's count of regions to LIKWID_FILEPATH.
#include <omp.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace {

enum class State { unknown, stopped, running };

bool is_open = false;
thread_local State state = State::unknown;
std::array<int, 64> calls{};

int change(State from, State to) {
  if (!is_open || state != from) return -EFAULT;
  state = to;
  return 0;
}

}  // namespace

extern "C" {

// The real one would miss the threads that exist already.
void likwid_markerInit() {
  const bool is_alone =
      std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}) == 1;
  is_open = is_alone && std::getenv("LIKWID_FILEPATH") != nullptr;
}
int likwid_markerRegisterRegion(const char* /*tag*/) {
  return change(State::unknown, State::stopped);
}
int likwid_markerStartRegion(const char* /*tag*/) { return change(State::stopped, State::running); }

int likwid_markerStopRegion(const char* /*tag*/) {
  ++calls.at(omp_get_thread_num());
  return change(State::running, State::stopped);
}

void likwid_markerClose() {
  std::ofstream file(std::getenv("LIKWID_FILEPATH"));
  for (int thread = 0; thread < omp_get_max_threads(); ++thread) file << calls.at(thread) << '\n';
}
}
