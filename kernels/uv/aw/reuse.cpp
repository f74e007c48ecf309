#include "kernels/uv/aw/reuse.hpp"

#include <algorithm>
#include <limits>

#include "kernels/uv/aw/grouping.hpp"

namespace fringe::uv {
namespace {

constexpr std::uint32_t never = std::numeric_limits<std::uint32_t>::max();

// For each place in `members`, the latest earlier one with the same kernel. Taking one first
// A-kernel at a time keeps the table of keys small.
std::vector<std::uint32_t> previous_uses(const Geometry& geometry,
                                         std::span<const std::uint32_t> members) {
  const Groups groups(members.size(), geometry.beams->size(), [&](std::uint32_t place) {
    return geometry.beam_pairs[members[place]].first;
  });
  std::vector<std::uint32_t> previous(members.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    KeyNumbers numbers(groups[group].size());
    std::vector<std::uint32_t> latest(groups[group].size(), never);
    for (const std::uint32_t place : groups[group]) {
      const std::uint64_t second = geometry.beam_pairs[members[place]].second;
      const std::uint32_t kernel = geometry.footprints[members[place]].kernel;
      previous[place] = std::exchange(latest[numbers.of(second << 32 | kernel)], place);
    }
  }
  return previous;
}

// A set of places that counts its members below any place: bits, under a Fenwick tree of words.
class Marks {
 public:
  explicit Marks(std::size_t places) : words_(places / 64 + 1), sums_(words_.size() + 1) {}

  void insert(std::uint32_t place) {
    words_[place / 64] |= std::uint64_t{1} << place % 64;
    for (std::size_t node = place / 64 + 1; node < sums_.size(); node += node & -node)
      ++sums_[node];
  }

  std::uint32_t below(std::uint32_t place) const {
    std::uint32_t count = std::popcount(words_[place / 64] & ~(~std::uint64_t{0} << place % 64));
    for (std::size_t node = place / 64; node > 0; node &= node - 1) count += sums_[node];
    return count;
  }

 private:
  std::vector<std::uint64_t> words_;
  std::vector<std::uint32_t> sums_;
};

}  // namespace

ReuseProfile::ReuseProfile(const Geometry& geometry, std::span<const std::uint32_t> members) {
  const std::vector<std::uint32_t> previous = previous_uses(geometry, members);
  // Between two uses, each other kernel has one use that has not been repeated since.
  Marks repeated(members.size());
  std::uint32_t repeats = 0;
  std::uint32_t largest_in_sequence = 0;
  for (std::uint32_t place = 0; place < members.size(); ++place) {
    std::uint32_t distance = never;
    if (const std::uint32_t last = previous[place]; last != never) {
      distance = place - last - 1 - (repeats++ - repeated.below(last));
      repeated.insert(last);
    }
    uses_.add(distance);
    largest_in_sequence = std::max(largest_in_sequence, distance);
    if (place + 1 == members.size() ||
        geometry.beam_pairs[members[place + 1]] != geometry.beam_pairs[members[place]])
      sequences_.add(std::exchange(largest_in_sequence, 0));
  }
}

void ReuseProfile::Histogram::add(std::uint32_t distance) {
  if (distance == never) {
    ++first_uses;
    return;
  }
  if (distance >= by_distance.size()) by_distance.resize(distance + 1);
  ++by_distance[distance];
}

std::uint64_t ReuseProfile::Histogram::at_least(std::uint64_t distance) const {
  const auto first = by_distance.begin() + std::min<std::uint64_t>(distance, by_distance.size());
  return std::accumulate(first, by_distance.end(), first_uses);
}

}  // namespace fringe::uv
