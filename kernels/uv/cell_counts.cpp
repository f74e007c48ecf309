#include "kernels/uv/cell_counts.hpp"

#include <limits>

#include "fringe/error.hpp"

namespace fringe::uv {

std::vector<std::uint32_t> CellCounts::tiles() const {
  std::vector<std::uint32_t> stored;
  for (std::uint32_t index = 0; index < slots_.size(); ++index) {
    if (slots_[index] != 0) stored.push_back(index);
  }
  return stored;
}

std::vector<CellCounts::Entry> CellCounts::entries_in(std::span<const std::uint32_t> tiles) const {
  std::vector<Entry> entries;
  for (const std::uint32_t index : tiles) {
    if (slots_[index] == 0) continue;
    const std::uint32_t* counts = &counts_[(slots_[index] - 1) * tile * tile];
    for (std::uint32_t cell = 0; cell < tile * tile; ++cell) {
      if (counts[cell] != 0) entries.push_back({index, cell, counts[cell]});
    }
  }
  return entries;
}

void CellCounts::add(const Entry& entry) {
  std::uint32_t& count = counts_[(slots_[entry.tile] - 1) * tile * tile + entry.cell];
  if ((count += entry.count) < entry.count) refuse_overflow();
}

void CellCounts::refuse_overflow() {
  throw InputError("one cell holds 2^32 visibilities or more; use a larger theta");
}

std::uint32_t CellCounts::new_slot() {
  const std::size_t size = counts_.size() + std::size_t{tile} * tile;
  if (size > std::numeric_limits<std::uint32_t>::max())
    throw InputError("the visibilities cover more than 2^32 cells");
  // Checked now and then, at what the next such step will take.
  constexpr std::size_t step = std::size_t{1} << 22;
  if (size % step == 0) require_memory(step * sizeof(std::uint32_t), "counting the grid's cells");
  counts_.resize(size);
  return static_cast<std::uint32_t>(size / tile / tile);
}

}  // namespace fringe::uv
