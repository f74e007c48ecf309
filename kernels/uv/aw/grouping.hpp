// Sorting indices into numbered groups, and numbering keys.
#pragma once

#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "fringe/geometry.hpp"

namespace fringe::uv {

// The indices below `count`, by group and then ascending.
class Groups {
 public:
  // REQUIRES: group_of(index) < groups.
  template <class GroupOf>
  Groups(std::size_t count, std::size_t groups, const GroupOf& group_of)
      : starts_(groups + 2), members_(count) {
    for (std::uint32_t index = 0; index < count; ++index) ++starts_[group_of(index) + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::uint32_t index = 0; index < count; ++index)
      members_[starts_[group_of(index) + 1]++] = index;
  }

  std::size_t size() const { return starts_.size() - 2; }
  std::span<const std::uint32_t> operator[](std::size_t group) const {
    return members_.span().subspan(starts_[group], starts_[group + 1] - starts_[group]);
  }

 private:
  std::vector<std::uint32_t> starts_;
  Buffer<std::uint32_t> members_;
};

inline std::uint64_t key_of(BeamPair pair) { return std::uint64_t{pair.first} << 32 | pair.second; }

inline std::uint32_t hash_of(std::uint64_t key) {
  key *= 0x9E37'79B9'7F4A'7C15;
  return (key ^ key >> 29) * 0xBF58'476D'1CE4'E5B9 >> 32;
}

// Numbers keys from 0, in the order of their first appearance.
class KeyNumbers {
 public:
  explicit KeyNumbers(std::size_t most_keys) : slots_(std::bit_ceil(2 * most_keys + 1)) {}

  std::uint32_t of(std::uint64_t key) {
    for (std::size_t at = hash_of(key);; ++at) {
      std::uint32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == 0) {
        keys_.push_back(key);
        slot = keys_.size();
      }
      if (keys_[slot - 1] == key) return slot - 1;
    }
  }

 private:
  std::vector<std::uint32_t> slots_;
  std::vector<std::uint64_t> keys_;
};

}  // namespace fringe::uv
