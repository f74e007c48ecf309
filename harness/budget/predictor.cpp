#include "harness/budget/predictor.hpp"

#include <algorithm>
#include <utility>

#include "support/random.hpp"

namespace fringe::budget {

bool Predictor::foresees(const Hashes& hashes, std::uint32_t next) {
  constexpr int surest = 3;
  const auto entry_at = [&](std::size_t table) -> Entry& {
    return entries_[table * table_entries + hashes[table] % table_entries];
  };
  const auto tag_at = [&](std::size_t table) {
    return static_cast<std::uint32_t>(hashes[table] >> 32);
  };
  // The longest history decides, unless its entry has not yet been right.
  Entry *longest = nullptr, *trusted = nullptr;
  std::size_t longer = 0;
  for (std::size_t table = 0; table < hashes.size(); ++table) {
    Entry& entry = entry_at(table);
    if (entry.confidence < 0 || entry.tag != tag_at(table)) continue;
    longest = &entry;
    longer = table + 1;
    if (trusted == nullptr || entry.confidence > 0) trusted = &entry;
  }
  const bool is_right = trusted != nullptr && trusted->next == next;
  const bool was_known = longest != nullptr && longest->next == next;
  const auto teach = [&](Entry& entry) {
    entry.is_useful = entry.next == next;
    if (entry.is_useful) {
      entry.confidence = std::min(entry.confidence + 1, surest);
    } else if (entry.confidence-- == 0) {
      entry = {entry.tag, next, 0};
    }
  };
  if (longest != nullptr) teach(*longest);
  if (trusted != longest) teach(*trusted);
  for (std::size_t table = longer; !is_right && !was_known && table < hashes.size(); ++table) {
    if (std::exchange(entry_at(table).is_useful, false)) continue;
    entry_at(table) = {tag_at(table), next, 0};
    break;
  }
  return is_right;
}

std::vector<bool> Predictor::follow(std::span<const std::uint32_t> path,
                                    std::span<const Block> blocks) {
  constexpr std::uint64_t base = 0x9e37'79b9'7f4a'7c15U;
  Hashes powers{};
  for (std::size_t table = 0; table < powers.size(); ++table) {
    powers[table] = 1;
    for (std::size_t n = 0; n < history_lengths[table]; ++n) powers[table] *= base;
  }
  // The hash of any stretch of the path follows from two of these.
  std::vector<std::uint64_t> prefixes{0};
  std::vector<bool> is_wrong(path.size());
  for (std::size_t n = 0; n + 1 < path.size(); ++n) {
    prefixes.push_back(prefixes.back() * base + path[n] + 1);
    const Flow flow = blocks[path[n]].back().flow;
    if (flow != Flow::branch && flow != Flow::indirect_jump && flow != Flow::indirect_call)
      continue;
    Hashes hashes{};
    for (std::size_t table = 0; table < hashes.size(); ++table)
      hashes[table] =
          mixed(prefixes.back() -
                prefixes[n + 1 - std::min(n + 1, history_lengths[table])] * powers[table]);
    is_wrong[n] = !foresees(hashes, path[n + 1]);
  }
  return is_wrong;
}

}  // namespace fringe::budget
