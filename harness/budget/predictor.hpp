// A branch predictor with tagged tables for several lengths of history, after Seznec's TAGE.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "harness/budget/code_cache.hpp"

namespace fringe::budget {

class Predictor {
 public:
  Predictor() : entries_(history_lengths.size() * table_entries) {}

  // For each block of the path, whether the next one came as a surprise. It learns as it goes.
  std::vector<bool> follow(std::span<const std::uint32_t> path, std::span<const Block> blocks);

 private:
  static constexpr std::array<std::size_t, 6> history_lengths{1, 4, 10, 24, 60, 160};
  static constexpr std::size_t table_entries = 2048;
  using Hashes = std::array<std::uint64_t, history_lengths.size()>;

  struct Entry {
    std::uint32_t tag = 0;
    std::uint32_t next = 0;
    int confidence = -1;
    bool is_useful = false;
  };

  bool foresees(const Hashes& hashes, std::uint32_t next);

  std::vector<Entry> entries_;
};

}  // namespace fringe::budget
