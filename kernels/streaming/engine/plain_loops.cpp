#include <algorithm>
#include <array>

#include "fringe/geometry.hpp"
#include "kernels/streaming/engine/loops.hpp"
#include "kernels/streaming/plain_rows.hpp"

namespace fringe::streaming {
namespace {

template <class Real>
auto* as_complex(Real* reals) {
  using Cell = std::complex<std::remove_const_t<Real>>;
  return reinterpret_cast<std::conditional_t<std::is_const_v<Real>, const Cell, Cell>*>(reals);
}

// Calls visit(cells, first entry, end of the entries, taps of an entry) for each row of each group.
template <class Real, class Visit>
void for_each_group(const SliceArgs<Real>& args, const Visit& visit) {
  const char* ahead = args.ahead;
  for (int row = 0; row < args.rows; ++row) {
    const auto taps_of = [&](std::size_t entry) {
      for (std::size_t at = 0; at < args.ahead_step; at += 64) __builtin_prefetch(ahead + at, 0, 2);
      ahead += args.ahead_step;
      return as_complex(args.taps + row * args.tap_row + args.entry_taps[entry]);
    };
    std::size_t first = 0;
    for (const Group& group : std::span(args.groups, args.group_count)) {
      visit(as_complex(args.cells + row * args.cell_row + group.cell), first, first + group.entries,
            taps_of);
      first += group.entries;
    }
  }
}

template <class Real>
void grid(const SliceArgs<Real>& args) {
  const std::complex<Real>* values = as_complex(args.entry_values);
  for_each_group(args, [&](std::complex<Real>* cells, std::size_t entry, std::size_t end,
                           const auto& taps_of) {
    if (end - entry == 1) return add_row(cells, taps_of(entry), args.columns, values[entry]);
    alignas(64) std::array<Real, std::size_t{2} * KernelTable::max_support> row;
    std::complex<Real>* sums = as_complex(row.data());
    std::copy_n(cells, args.columns, sums);
    for (; entry < end; ++entry) add_row(sums, taps_of(entry), args.columns, values[entry]);
    std::copy_n(sums, args.columns, cells);
  });
}

template <class Real>
void degrid(const SliceArgs<Real>& args) {
  std::complex<Real>* values = as_complex(args.entry_values);
  for_each_group(args, [&](const std::complex<Real>* cells, std::size_t entry, std::size_t end,
                           const auto& taps_of) {
    for (; entry < end; ++entry) values[entry] += sum_row(cells, taps_of(entry), args.columns);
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
