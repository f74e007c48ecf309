#include "kernels/uv/tuned/buckets.hpp"

#include <algorithm>
#include <bit>

#include "support/parallel.hpp"

namespace fringe::uv {
namespace {

// A longer stretch could not be shared among threads.
constexpr std::uint32_t max_stretch = 1024;

void append_stretches(const Geometry& geometry, const Shape& shape, const Labeller& labeller,
                      std::size_t begin, std::size_t end, Buffer<Stretch>& stretches) {
  const int bits = std::countr_zero(shape.tile);
  const std::uint32_t per_band = shape.kernels_per_band();
  const std::span<const Row> rows = geometry.rows;
  std::size_t row =
      rows.empty() ? 0 : std::ranges::upper_bound(rows, begin, {}, &Row::first) - rows.begin() - 1;
  for (std::size_t n = begin; n < end;) {
    while (row + 1 < rows.size() && rows[row + 1].first <= n) ++row;
    const std::size_t row_end = labeller && row + 1 < rows.size() ? rows[row + 1].first : end;
    const std::size_t limit = std::min({end, row_end, n + max_stretch});
    const Footprint lead = geometry.footprints[n];
    Stretch found{static_cast<std::uint16_t>(lead.x >> bits),
                  static_cast<std::uint16_t>(lead.y >> bits),
                  lead.kernel / per_band,
                  0,
                  static_cast<std::uint32_t>(row),
                  static_cast<std::uint32_t>(n),
                  0};
    const auto belongs = [&](const Footprint& f) {
      return ((f.x ^ lead.x) | (f.y ^ lead.y)) >> bits == 0 &&
             f.kernel - found.band * per_band < per_band;
    };
    while (n < limit && belongs(geometry.footprints[n])) ++n;
    found.count = static_cast<std::uint32_t>(n - found.first);
    if (labeller) found.label = labeller(found);
    stretches.resize(stretches.size() + 1);
    stretches[stretches.size() - 1] = found;
  }
}

// A stable radix sort. Each thread counts and moves a part.
template <class Key>
void sort_by(Buffer<Stretch>& stretches, Buffer<Stretch>& spare, const Key& key) {
  constexpr int digit_bits = 11;
  constexpr std::uint32_t digits = 1U << digit_bits;
  std::vector<std::uint32_t> set_bits(team_size());
  std::vector<std::vector<std::uint32_t>> next(team_size());
  const auto for_each_part = [&](const auto& visit) {
    parallel_ranges(stretches.size(), next.size(),
                    [&](std::size_t part, std::size_t begin, std::size_t end) {
                      visit(part, stretches.span().subspan(begin, end - begin));
                    });
  };
  for (int shift = 0; shift < 32; shift += digit_bits) {
    for_each_part([&](std::size_t part, std::span<const Stretch> own) {
      next[part].assign(digits, 0);
      std::uint32_t seen = 0;
      for (const Stretch& stretch : own) {
        const std::uint32_t rest = key(stretch) >> shift;
        ++next[part][rest % digits];
        seen |= rest;
      }
      set_bits[part] = seen;
    });
    if (std::ranges::max(set_bits) == 0) return;
    std::uint32_t total = 0;
    for (std::uint32_t digit = 0; digit < digits; ++digit) {
      for (auto& of_part : next) total += std::exchange(of_part[digit], total);
    }
    spare.resize(total);
    for_each_part([&](std::size_t part, std::span<const Stretch> own) {
      for (const Stretch& stretch : own)
        spare[next[part][(key(stretch) >> shift) % digits]++] = stretch;
    });
    std::swap(stretches, spare);
    if (std::ranges::max(set_bits) < digits) return;
  }
}

void sort_stretches(Buffer<Stretch>& stretches, const Geometry& geometry, const Shape& shape,
                    Order order) {
  Buffer<Stretch> spare;
  const auto by = [&](const auto& key) { sort_by(stretches, spare, key); };
  const auto by_band = [&] { by([](const Stretch& s) { return s.band; }); };
  const int bits = std::bit_width((geometry.grid_side - 1) / shape.tile);
  if (order == Order::plane) by_band();
  if (order != Order::stored && order != Order::plane) {
    if (!shape.bands_outermost) by_band();
    if (order == Order::curve) {
      by([&](const Stretch& s) { return hilbert_index(s.column, s.line, bits); });
    } else {
      by([&](const Stretch& s) { return std::uint32_t{s.line} << bits | s.column; });
    }
    if (shape.bands_outermost) by_band();
  }
  if (order == Order::baseline && !geometry.rows.empty()) {
    by([&](const Stretch& s) -> std::uint32_t { return geometry.rows[s.row].baseline; });
  }
  by([](const Stretch& s) { return s.label; });
}

// A task is cut small enough that the array's dense core keeps every thread busy, and where
// possible between two tiles.
std::vector<Task> make_tasks(std::span<const Stretch> stretches, const Shape& shape,
                             std::size_t visibilities) {
  const std::size_t most = std::max<std::size_t>(shape.chunk, visibilities / (32 * team_size()));
  const std::size_t enough = shape.chunk * 3 / 4;
  std::vector<Task> tasks;
  for (auto first = stretches.begin(); first != stretches.end();) {
    auto last = first + 1;
    std::size_t count = first->count;
    for (std::size_t slots = 1; last != stretches.end(); count += (last++)->count) {
      if (last->label != first->label || count + last->count > most) break;
      if (last->tile() != last[-1].tile() && (count >= enough || ++slots > shape.slots)) break;
    }
    tasks.emplace_back(first, last);
    first = last;
  }
  return tasks;
}

}  // namespace

Buffer<Stretch> find_stretches(const Geometry& geometry, const Shape& shape,
                               const Labeller& labeller) {
  std::vector<Buffer<Stretch>> parts(team_size());
  parallel_ranges(geometry.footprints.size(), parts.size(),
                  [&](std::size_t part, std::size_t begin, std::size_t end) {
                    append_stretches(geometry, shape, labeller, begin, end, parts[part]);
                  });
  std::vector<std::size_t> starts(1);
  for (const Buffer<Stretch>& part : parts) starts.push_back(starts.back() + part.size());
  Buffer<Stretch> all = std::move(parts[0]);
  require_memory(static_cast<double>(starts.back()) * 2 * sizeof(Stretch),
                 "sorting the visibilities");
  all.resize(starts.back());
  parallel_for(parts.size(), [&](std::size_t part) {
    std::ranges::copy(parts[part], all.begin() + starts[part]);
  });
  return all;
}

std::uint32_t hilbert_index(std::uint32_t x, std::uint32_t y, int bits) {
  std::uint32_t index = 0;
  for (int bit = bits - 1; bit >= 0; --bit) {
    const std::uint32_t right = x >> bit & 1U;
    const std::uint32_t lower = y >> bit & 1U;
    index = index << 2 | ((3 * right) ^ lower);
    // The curve enters the two upper quarters reflected in a diagonal.
    if (lower == 0) std::tie(x, y) = right == 0 ? std::pair(y, x) : std::pair(~y, ~x);
  }
  return index;
}

Buckets::Buckets(const Geometry& geometry, const Shape& shape, Order order,
                 const Labeller& labeller) {
  // With a labeller, no stretch runs on into the next row, which may be another baseline's.
  const Labeller same = [](const Stretch&) { return 0; };
  stretches_ =
      find_stretches(geometry, shape, order == Order::baseline && !labeller ? same : labeller);
  sort_stretches(stretches_, geometry, shape, order);
  tasks_ = make_tasks(stretches_.span(), shape, geometry.footprints.size());
  std::vector<char> is_used(geometry.kernels->plane_w.size());
  for (const Stretch& stretch : stretches_) is_used[stretch.band] = 1;
  for (std::uint32_t plane = 0; plane < is_used.size(); ++plane) {
    if (is_used[plane / shape.band] != 0) planes_.push_back(plane);
  }
}

}  // namespace fringe::uv
