#include "harness/budget/loops.hpp"

#include <algorithm>

namespace fringe::budget {
namespace {

// A jump back over more than this is a call in disguise.
constexpr std::uint64_t longest_loop_bytes = 1 << 15;
// An interrupt comes once the stalled instruction has retired, and its user may retire with it.
constexpr int skid_instructions = 2;

// The smallest first.
std::vector<AddressRange> ranges_of_loops(const Sites& sites) {
  std::map<std::uint64_t, std::uint64_t> ends;
  for (const auto& [address, site] : sites) {
    const Instruction& jump = *site.instruction;
    if ((jump.flow == Flow::branch || jump.flow == Flow::jump) &&
        address - jump.target < longest_loop_bytes)
      ends[jump.target] = address + jump.length;
  }
  std::vector<AddressRange> ranges;
  ranges.reserve(ends.size());
  for (const auto& [begin, end] : ends) ranges.push_back({begin, end});
  std::ranges::sort(ranges, {}, [](const AddressRange& loop) { return loop.end - loop.begin; });
  return ranges;
}

// The top of a loop comes after its end.
std::optional<std::size_t> array_before(const Sites& sites, std::uint64_t address,
                                        AddressRange loop) {
  for (int n = 0; n < skid_instructions; ++n) {
    const Site* const site =
        site_before(sites, address == loop.begin && loop.end != 0 ? loop.end : address);
    if (site == nullptr) break;
    if (const auto array = array_of(*site)) return array;
    address = site->instruction->address;
  }
  return std::nullopt;
}

void add_up(const Sites& sites, AddressRange range, Loop& loop) {
  std::map<std::size_t, double> waits;
  double marked_s = 0, excess_s = 0;
  for (const Site* site : loop.sites) {
    loop.sampled_s += site->sampled_s;
    marked_s += site->marked_s;
  }
  loop.address = range.end != 0
                     ? range.end - 1
                     : std::ranges::max(loop.sites, {}, &Site::sampled_s)->instruction->address;
  if (marked_s > 0) loop.work_share = loop.sampled_s / (loop.sampled_s + marked_s);
  for (const Site* site : loop.sites) {
    const double own_s = site->sampled_s - loop.work_share * site->expected_s;
    excess_s += own_s;
    const auto array = array_before(sites, site->instruction->address, range);
    if (array) waits[*array] += own_s;
  }
  double waited_s = 0;
  for (const auto& [array, seconds] : waits) waited_s += std::max(0.0, seconds);
  // The core catches up after a stall, so a loop cannot have lost more than its own excess.
  for (const auto& [array, seconds] : waits) {
    if (seconds > 0 && excess_s > 0)
      loop.waits.push_back({array, seconds * std::min(1.0, excess_s / waited_s)});
  }
}

}  // namespace

std::optional<std::size_t> array_of(const Site& site) {
  int inside = 0;
  for (const auto& [array, count] : site.arrays) inside += count;
  if (2 * inside <= site.addresses) return std::nullopt;
  return std::ranges::max_element(site.arrays, {}, [](const auto& each) { return each.second; })
      ->first;
}

std::vector<Loop> loops_of(const Sites& sites) {
  const std::vector<AddressRange> ranges = ranges_of_loops(sites);
  std::map<std::uint64_t, const AddressRange*> innermost;
  for (const AddressRange& range : ranges) {
    for (auto at = sites.lower_bound(range.begin); at != sites.end() && at->first < range.end; ++at)
      innermost.try_emplace(at->first, &range);
  }
  std::map<std::pair<std::uint64_t, std::uint64_t>, Loop> by_range;
  for (const auto& [address, site] : sites) {
    // Code outside any loop, such as a function that a loop calls, is taken a page at a time.
    const auto found = innermost.find(address);
    const AddressRange range =
        found != innermost.end() ? *found->second : AddressRange{address / 4096 * 4096, 0};
    by_range[{range.begin, range.end}].sites.push_back(&site);
  }
  std::vector<Loop> all;
  all.reserve(by_range.size());
  for (auto& [range, loop] : by_range) {
    add_up(sites, {range.first, range.second}, loop);
    all.push_back(std::move(loop));
  }
  std::ranges::stable_sort(all, std::greater(), &Loop::sampled_s);
  return all;
}

}  // namespace fringe::budget
