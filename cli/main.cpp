#include <sched.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "cli/command.hpp"
#include "fringe/error.hpp"
#include "harness/worker/worker.hpp"
#include "kernels/all_kernels.hpp"
#include "mpi/ranks.hpp"

// Only in a worker of `races`, which has the sanitizer loaded into it.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" [[gnu::weak]] void __tsan_init();

namespace {

// With OMP_PROC_BIND set, loading OpenMP binds the first thread to one core, and the job's cpuset
// would be lost. This runs before any library starts.
std::array<cpu_set_t, 8> job_cpus;
bool knows_job_cpus = false;
void save_job_cpus() {
  if (__tsan_init != nullptr) __tsan_init();  // It must start before any call that it replaces.
  knows_job_cpus = sched_getaffinity(0, sizeof job_cpus, job_cpus.data()) == 0;
}
[[gnu::section(".preinit_array"), gnu::used]] void (*const at_start)() = save_job_cpus;

int run(int argc, char** argv) {
  // The program that names source lines for the sanitizer must start without it.
  if (__tsan_init != nullptr) unsetenv("LD_PRELOAD");
  const std::unique_ptr<fringe::Registry> registry = fringe::builtin_registry();
  if ((argc == 2 || argc == 3) && std::string_view(argv[1]) == "worker")
    return fringe::run_worker(*registry, argc == 3 ? argv[2] : "");
  const int status = fringe::cli::dispatch(argc, argv, *registry);
  if (std::fflush(stdout) != 0) throw fringe::InputError("cannot write to standard output");
  return status;
}

int fail(const char* message, int status) {
  if (fringe::ranks::fail(status)) {
    const std::string rank = "rank " + std::to_string(fringe::ranks::index()) + ": ";
    std::fprintf(stderr, "fringebench: %s%s\n", fringe::ranks::count() > 1 ? rank.c_str() : "",
                 message);
  }
  fringe::ranks::leave();
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  if (knows_job_cpus) sched_setaffinity(0, sizeof job_cpus, job_cpus.data());
  // A limit on file sizes then fails the write, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  // Ignoring this, which a caller can pass on, would hide how workers end.
  std::signal(SIGCHLD, SIG_DFL);
  try {
    return run(argc, argv);
  } catch (const fringe::ranks::OtherFailed& other) {
    fringe::ranks::leave();
    return other.status;
  } catch (const fringe::InputError& error) {
    return fail(error.what(), 2);
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return fail("ran out of memory; use a smaller problem", 2);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}
