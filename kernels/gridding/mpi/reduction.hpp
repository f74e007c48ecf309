// Adds the ranks' grids into that of rank 0. Only tiles that a rank may have written are sent.
#pragma once

#include "fringe/grid.hpp"
#include "mpi/ranks.hpp"

namespace fringe::gridding {

class Reduction {
 public:
  enum class Route {
    tree,    // In pairs, so that tiles which many ranks share are summed on the way.
    direct,  // Straight to rank 0, so that no tile is sent twice.
  };

  // Collective. `tiles` are those that this rank writes, in ascending order.
  Reduction(std::vector<std::uint32_t> tiles, Route route);

  // This rank's tiles and those that it receives. Its grid must have them all.
  const std::vector<std::uint32_t>& tiles() const { return tiles_; }

  // Collective. Leaves these tiles zero on the other ranks.
  void run(Grid& grid);

 private:
  struct Step {
    int to;  // Negative if this rank sends nothing.
    std::vector<std::uint32_t> sent;
    ranks::Received<std::uint32_t> received;
    std::size_t most_sent;  // By any rank.
  };

  void add_step(int to);
  template <class Real>
  void run(const Step& step, Grid& grid);

  std::vector<std::uint32_t> tiles_;
  std::vector<Step> steps_;
  Buffer<std::byte> outgoing_;
  ranks::Received<std::byte> incoming_;
};

}  // namespace fringe::gridding
