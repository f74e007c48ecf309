// Gridders that add nothing, and go wrong on the rank that FRINGE_FAULTY_RANK names. Every rank
// first leaves its process number in the folder FRINGE_PIDS.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "fringe/gridding.hpp"

namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

class FaultyRank final : public fringe::Gridder {
 public:
  explicit FaultyRank(void (*fault)()) : fault_(fault) {
    std::ofstream(variable("FRINGE_PIDS") + '/' + std::to_string(getpid())) << '\n';
  }

  void prepare(const fringe::Geometry& /*geometry*/,
               const fringe::Settings& /*settings*/) override {}

  void run(std::span<const fringe::Complex> /*values*/, fringe::Grid& /*grid*/) override {
    if (variable("OMPI_COMM_WORLD_RANK") == variable("FRINGE_FAULTY_RANK")) fault_();
  }

 private:
  void (*fault_)();
};

void crash() {
  std::signal(SIGSEGV, SIG_DFL);  // A sanitizer would catch it.
  std::raise(SIGSEGV);
}

void hog_memory() {
  static fringe::Buffer<char> hoard(std::size_t{900} << 20);
  std::fill(hoard.begin(), hoard.end(), 1);
}

}  // namespace

FRINGE_REGISTER(registry) {
  // `run` starts ranks for a distributed variant, and `image` shares out the work of any other.
  for (const bool distributed : {true, false}) {
    const auto add = [&](const std::string& name, void (*fault)()) {
      registry.add(
          {.name = (distributed ? "rank-" : "inner-") + name,
           .idea = "A test of the ranks",
           .distributed = distributed,
           .kernel = "gridding",
           .precisions = {"f64"},
           .create = [=](const fringe::Settings&) { return std::make_unique<FaultyRank>(fault); }});
    };
    add("idles", [] {});
    add("crashes", crash);
    add("throws", [] { throw std::runtime_error("out of ideas"); });
    add("exits", [] { _exit(0); });
    add("hangs", [] { sleep(120); });
    add("hogs-memory", hog_memory);
  }
}
