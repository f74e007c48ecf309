// Decides which combined kernels a cache keeps: the least recently used goes first.
#pragma once

#include <cstdint>
#include <vector>

#include "fringe/geometry.hpp"

namespace fringe::uv {

class Lru {
 public:
  static constexpr std::size_t most_bytes_per_slot = 40;

  struct Place {
    std::uint32_t slot;  // Below the capacity; 0 if that is 0.
    bool is_hit;
  };

  explicit Lru(std::size_t capacity);

  // After a miss the slot is the kernel's, and the caller fills it.
  Place use(BeamPair pair, std::uint32_t w_kernel);
  void clear();
  std::size_t size() const { return nodes_.size() - 1; }

 private:
  // Node n stands for slot n - 1. Node 0 closes the ring of ages, and ends each chain.
  struct Node {
    BeamPair pair;
    std::uint32_t w_kernel;
    std::uint32_t newer, older;
    std::uint32_t next_in_chain;
  };

  std::uint32_t& chain_of(BeamPair pair, std::uint32_t w_kernel);
  void leave_ring(std::uint32_t node);
  std::uint32_t evict();

  std::size_t capacity_;
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> chains_;
};

}  // namespace fringe::uv
