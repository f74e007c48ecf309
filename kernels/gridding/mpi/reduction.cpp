#include "kernels/gridding/mpi/reduction.hpp"

#include <algorithm>

#include "support/activity.hpp"
#include "support/parallel.hpp"

namespace fringe::gridding {
namespace {

constexpr std::size_t tile_cells = std::size_t{Grid::tile_side} * Grid::tile_side;
// A message is added while it is still in the cache, and needs little memory.
constexpr std::size_t tiles_per_message = 128;

std::span<const std::uint32_t> in_message(std::span<const std::uint32_t> tiles, std::size_t first) {
  tiles = tiles.subspan(std::min(first, tiles.size()));
  return tiles.first(std::min(tiles_per_message, tiles.size()));
}

// Calls visit(cell of the grid, cell of the message) for every cell of the tiles.
template <class Real, class Visit>
void for_each_cell(Grid& grid, std::span<const std::uint32_t> tiles, std::byte* message,
                   const Visit& visit) {
  if (tiles.empty()) return;
  parallel_for(tiles.size(), [&](std::size_t index) {
    const Doing reducing(Activity::reduction);
    const Grid::Box box = grid.box_of(tiles[index]);
    auto* packed = reinterpret_cast<std::complex<Real>*>(message) + index * tile_cells;
    for (int y = box.y; y < box.y + box.height; ++y, packed += Grid::tile_side) {
      std::complex<Real>* cells = grid.cell<Real>(box.x, y);
      for (int x = 0; x < box.width; ++x) visit(cells[x], packed[x]);
    }
  });
}

}  // namespace

Reduction::Reduction(std::vector<std::uint32_t> tiles, Route route) : tiles_(std::move(tiles)) {
  const int rank = ranks::index();
  if (route == Route::direct) {
    add_step(rank > 0 ? 0 : -1);
    return;
  }
  for (int distance = 1; distance < ranks::count(); distance *= 2)
    add_step(rank % (2 * distance) == distance ? rank - distance : -1);
}

void Reduction::add_step(int to) {
  Step step{to, to >= 0 ? tiles_ : std::vector<std::uint32_t>()};
  ranks::exchange(
      [&](int rank) { return std::span(step.sent).first(rank == to ? step.sent.size() : 0); },
      step.received);
  step.most_sent = std::ranges::max(ranks::gather(step.sent.size()));
  tiles_.insert(tiles_.end(), step.received.all.begin(), step.received.all.end());
  std::ranges::sort(tiles_);
  tiles_.erase(std::unique(tiles_.begin(), tiles_.end()), tiles_.end());
  steps_.push_back(std::move(step));
}

template <class Real>
void Reduction::run(const Step& step, Grid& grid) {
  using Cell = std::complex<Real>;
  for (std::size_t first = 0; first < step.most_sent; first += tiles_per_message) {
    const std::span<const std::uint32_t> sent = in_message(step.sent, first);
    outgoing_.resize(sent.size() * tile_cells * sizeof(Cell));
    for_each_cell<Real>(grid, sent, outgoing_.data(),
                        [](Cell& cell, Cell& packed) { packed = std::exchange(cell, Cell()); });
    ranks::exchange(
        [&](int rank) { return outgoing_.span().first(rank == step.to ? outgoing_.size() : 0); },
        incoming_);
    for (int rank = 0; rank < ranks::count(); ++rank) {
      for_each_cell<Real>(grid, in_message(step.received.from(rank), first),
                          incoming_.all.data() + incoming_.starts[rank],
                          [](Cell& cell, const Cell& packed) { cell += packed; });
    }
  }
}

void Reduction::run(Grid& grid) {
  for (const Step& step : steps_) {
    if (grid.precision() == Precision::f64) {
      run<double>(step, grid);
    } else {
      run<float>(step, grid);
    }
  }
}

}  // namespace fringe::gridding
