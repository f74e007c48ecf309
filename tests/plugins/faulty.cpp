// Gridders that go wrong, each in one way. They share a plain loop, which `sound` shows to be
// right.
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "fringe/gridding.hpp"

namespace {

using fringe::Complex;
using fringe::Footprint;
using Values = std::vector<Complex>;

// A fault may change the values or the grid before the loop runs.
struct Pass {
  const fringe::Geometry& geometry;
  Values& values;
  fringe::Grid& grid;
};
using Fault = void (*)(const Pass&);

class Faulty final : public fringe::Gridder {
 public:
  explicit Faulty(Fault fault) : fault_(fault) {}

  void prepare(const fringe::Geometry& geometry, const fringe::Settings& /*settings*/) override {
    geometry_ = geometry;
  }

  void run(std::span<const Complex> given, fringe::Grid& grid) override {
    Values values(given.begin(), given.end());
    fault_({geometry_, values, grid});
    const int support = geometry_.kernels->support;
    for (std::size_t n = 0; n < values.size(); ++n) {
      const Footprint& at = geometry_.footprints[n];
      const Complex* kernel = geometry_.kernels->kernel(at.kernel);
      for (int tap = 0; tap < support * support; ++tap) {
        *grid.cell<double>(at.x + tap % support, at.y + tap / support) +=
            std::conj(kernel[tap]) * values[n];
      }
    }
  }

 private:
  Fault fault_;
  fringe::Geometry geometry_;
};

// A baseline's visibilities follow each other in the file, and lie close together.
void drop_longest_baseline(const Pass& pass) {
  const std::span<const Footprint> all = pass.geometry.footprints;
  const auto distance = [](const Footprint& a, const Footprint& b) {
    return std::hypot(a.x - b.x, a.y - b.y);
  };
  const Footprint centre{pass.grid.side() / 2, pass.grid.side() / 2, 0};
  const auto farthest =
      std::ranges::max_element(all, {}, [&](const Footprint& f) { return distance(f, centre); });
  const auto is_near = [&](const Footprint& f) {
    return distance(f, *farthest) < 0.05 * distance(*farthest, centre);
  };
  auto first = farthest;
  while (first != all.begin() && is_near(first[-1])) --first;
  const auto last = std::find_if_not(farthest, all.end(), is_near);
  std::fill_n(pass.values.begin() + (first - all.begin()), last - first, Complex());
}

// Hangs if FRINGE_HANG names a file, in which it leaves its process number.
void hang(const Pass& /*pass*/) {
  const char* path = std::getenv("FRINGE_HANG");
  if (path == nullptr) return;
  std::ofstream(path) << getpid() << '\n';
  sleep(120);
}

void crash(const Pass& /*pass*/) {
  std::fputs("<b>last words</b>\n", stderr);
  std::signal(SIGSEGV, SIG_DFL);  // A sanitizer would catch it.
  std::raise(SIGSEGV);
}

void hog_memory(const Pass& /*pass*/) {
  static fringe::Buffer<char> hoard(std::size_t{600} << 20);
  std::fill(hoard.begin(), hoard.end(), 1);
}

void keep_first_values(const Pass& pass) {
  static const Values first = pass.values;
  pass.values = first;
}

// What happens to files while a sweep runs: FRINGE_MEDDLE is a shell command.
void meddle(const Pass& /*pass*/) {
  static const int status = std::system(std::getenv("FRINGE_MEDDLE"));  // NOLINT(cert-env33-c)
  if (status != 0) throw std::runtime_error("could not meddle");
}

void err_slightly(const Pass& pass) {
  for (Complex& value : pass.values) value *= 1 + 1e-9;
}

}  // namespace

FRINGE_REGISTER(registry) {
  const auto add = [&](const char* name, Fault fault, std::optional<double> tolerance = {}) {
    registry.add(
        {.name = name,
         .idea = "A test of the harness",
         .tolerance = tolerance,
         .kernel = "gridding",
         .precisions = {"f64"},
         .create = [=](const fringe::Settings&) { return std::make_unique<Faulty>(fault); }});
  };
  add("sound", [](const Pass&) {});
  add("does-nothing", [](const Pass& pass) { pass.values.clear(); });
  add("does-half", [](const Pass& pass) { pass.values.resize(pass.values.size() / 2); });
  add("returns-nan", [](const Pass& pass) { pass.values[0] = NAN; });
  add("stray-cell", [](const Pass& pass) { *pass.grid.cell<double>(pass.grid.side() - 1, 0) = 1; });
  add("drops-baseline", drop_longest_baseline);
  add("caches", keep_first_values);
  add("slightly-off", err_slightly);
  add("barely-off", err_slightly, 9.99e-10);
  add("approximate", err_slightly, 1e-8);
  add("crashes", crash);
  add("throws", [](const Pass&) { throw std::runtime_error("out of ideas"); });
  add("exits", [](const Pass&) { _exit(0); });
  add("meddles", meddle);
  add("hangs", hang);
  add("hogs-memory", hog_memory);
}
