#include <algorithm>
#include <array>

#include "fringe/geometry.hpp"
#include "kernels/streaming/engine/sweeps.hpp"
#include "kernels/streaming/plain_rows.hpp"

namespace fringe::streaming {
namespace {

template <class Real>
auto* as_complex(Real* reals) {
  using Cell = std::complex<std::remove_const_t<Real>>;
  return reinterpret_cast<std::conditional_t<std::is_const_v<Real>, const Cell, Cell>*>(reals);
}

// Calls visit(cells, first entry, end of the entries, taps of an entry) for each row of each run.
template <class Real, class Visit>
void for_each_run(const Sweep<Real>& sweep, const Visit& visit) {
  const char* ahead = sweep.ahead;
  for (int row = 0; row < sweep.rows; ++row) {
    const auto taps_of = [&](std::size_t entry) {
      for (std::size_t at = 0; at < sweep.ahead_step; at += 64)
        __builtin_prefetch(ahead + at, 0, 2);
      ahead += sweep.ahead_step;
      return as_complex(sweep.taps + row * sweep.tap_row + sweep.entry_taps[entry]);
    };
    std::size_t first = 0;
    for (const Run& run : std::span(sweep.runs, sweep.run_count)) {
      visit(as_complex(sweep.cells + row * sweep.cell_row + run.cell), first, first + run.entries,
            taps_of);
      first += run.entries;
    }
  }
}

template <class Real>
void grid(const Sweep<Real>& sweep) {
  const std::complex<Real>* values = as_complex(sweep.entry_values);
  for_each_run(sweep, [&](std::complex<Real>* cells, std::size_t entry, std::size_t end,
                          const auto& taps_of) {
    if (end - entry == 1) return add_row(cells, taps_of(entry), sweep.columns, values[entry]);
    alignas(64) std::array<Real, std::size_t{2} * KernelTable::max_support> row;
    std::complex<Real>* sums = as_complex(row.data());
    std::copy_n(cells, sweep.columns, sums);
    for (; entry < end; ++entry) add_row(sums, taps_of(entry), sweep.columns, values[entry]);
    std::copy_n(sums, sweep.columns, cells);
  });
}

template <class Real>
void degrid(const Sweep<Real>& sweep) {
  std::complex<Real>* values = as_complex(sweep.entry_values);
  for_each_run(sweep, [&](const std::complex<Real>* cells, std::size_t entry, std::size_t end,
                          const auto& taps_of) {
    for (; entry < end; ++entry) values[entry] += sum_row(cells, taps_of(entry), sweep.columns);
  });
}

}  // namespace

template <class Real>
Loops<Real> plain_loops() {
  return {2, 1, KernelTable::max_support,
          [](bool is_gridding, int, int) { return is_gridding ? grid<Real> : degrid<Real>; }};
}
template Loops<float> plain_loops();
template Loops<double> plain_loops();

}  // namespace fringe::streaming
