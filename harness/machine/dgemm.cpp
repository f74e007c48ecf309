#include <dlfcn.h>

#include <algorithm>
#include <vector>

#include "harness/machine/build_info.hpp"
#include "harness/machine/ceilings.hpp"
#include "support/openblas.hpp"
#include "support/stopwatch.hpp"

namespace fringe {

Counter measure_dgemm(const Topology& topology) {
  Counter rate{"dgemm", std::nullopt, "flop/s", Origin::measured, "OpenBLAS is not installed"};
  topology.start_team(topology.place(1, "spread"), "first-touch");
  void* const library = load_openblas(build_info.openblas);
  if (library == nullptr) return rate;
  using Dgemm = void (*)(int, int, int, int, int, int, double, const double*, int, const double*,
                         int, double, double*, int);
  const auto dgemm = reinterpret_cast<Dgemm>(dlsym(library, "cblas_dgemm"));
  const auto config = reinterpret_cast<const char* (*)()>(dlsym(library, "openblas_get_config"));
  if (dgemm == nullptr || config == nullptr) return rate;

  constexpr int row_major = 101;
  constexpr int as_is = 111;
  constexpr int n = 576;
  const std::vector<double> factor(std::size_t{n} * n, 0.5);
  std::vector<double> product(factor.size());
  const Stopwatch watch;
  for (int trial = 0; trial < 3 || watch.seconds() < 0.15; ++trial) {
    const double seconds = seconds_of([&] {
      dgemm(row_major, as_is, as_is, n, n, n, 1, factor.data(), n, factor.data(), n, 1,
            product.data(), n);
    });
    rate.value = std::max(rate.value.value_or(0), 2.0 * n * n * n / seconds);
  }
  // It names the kernels in use.
  rate.reason = config();
  return rate;
}

}  // namespace fringe
