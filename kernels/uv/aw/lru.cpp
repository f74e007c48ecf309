#include "kernels/uv/aw/lru.hpp"

#include <algorithm>

#include "kernels/uv/aw/grouping.hpp"

namespace fringe::uv {

Lru::Lru(std::size_t capacity)
    : capacity_(capacity), nodes_(1), chains_(std::bit_ceil(2 * capacity)) {
  nodes_.reserve(capacity + 1);
}

Lru::Place Lru::use(BeamPair pair, std::uint32_t w_kernel) {
  if (capacity_ == 0) return {0, false};
  std::uint32_t& chain = chain_of(pair, w_kernel);
  std::uint32_t node = chain;
  while (node != 0 && (nodes_[node].w_kernel != w_kernel || nodes_[node].pair != pair))
    node = nodes_[node].next_in_chain;
  const bool is_hit = node != 0;
  if (is_hit) {
    leave_ring(node);
  } else {
    node = size() == capacity_ ? evict() : nodes_.size();
    if (node == nodes_.size()) nodes_.emplace_back();
    nodes_[node] = {pair, w_kernel, 0, 0, std::exchange(chain, node)};
  }
  const std::uint32_t newest = std::exchange(nodes_[0].older, node);
  nodes_[node].newer = 0;
  nodes_[node].older = newest;
  nodes_[newest].newer = node;
  return {node - 1, is_hit};
}

void Lru::clear() {
  nodes_.assign(1, {});
  std::ranges::fill(chains_, 0);
}

std::uint32_t& Lru::chain_of(BeamPair pair, std::uint32_t w_kernel) {
  const std::uint64_t key = std::uint64_t{hash_of(key_of(pair))} << 32 | w_kernel;
  return chains_[hash_of(key) & (chains_.size() - 1)];
}

void Lru::leave_ring(std::uint32_t node) {
  nodes_[nodes_[node].newer].older = nodes_[node].older;
  nodes_[nodes_[node].older].newer = nodes_[node].newer;
}

std::uint32_t Lru::evict() {
  const std::uint32_t oldest = nodes_[0].newer;
  leave_ring(oldest);
  std::uint32_t* link = &chain_of(nodes_[oldest].pair, nodes_[oldest].w_kernel);
  while (*link != oldest) link = &nodes_[*link].next_in_chain;
  *link = nodes_[oldest].next_in_chain;
  return oldest;
}

}  // namespace fringe::uv
