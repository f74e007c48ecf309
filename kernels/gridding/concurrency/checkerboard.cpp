// Colours squares of the grid like a 2 × 2 board. Footprints from two squares of one colour cannot
// meet, so the team takes a colour at a time without locks. A square that holds more than a
// thread's share, such as the array's core, is instead cut up and summed through private grids.
// Loses by its four barriers, and because each share of each colour reads the kernel table again.
#include <bit>
#include <map>

#include "kernels/gridding/concurrency/thread_grids.hpp"
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

template <class Real>
class Board final : public WithThreadGrids<Real> {
 public:
  explicit Board(const SchemeInputs<Real>& inputs)
      : WithThreadGrids<Real>(inputs), shares_(uv::shares_for_team()) {
    const std::uint32_t wanted = inputs.settings.integer("square");
    const std::uint32_t side =
        std::max({wanted, inputs.shape.tile, std::bit_ceil(inputs.shape.taps.support)});
    shift_ = std::countr_zero(side / inputs.shape.tile);
    std::array<std::map<std::uint32_t, std::uint64_t>, colours> loads;
    for (const uv::Stretch& stretch : uv::find_stretches(inputs.geometry, inputs.shape, {})) {
      const std::uint32_t square = square_of(stretch);
      loads.at((square & 1U) + 2 * (square >> 16 & 1U))[square] += stretch.count;
    }
    for (std::uint32_t colour = 0; colour < colours; ++colour) share_out(loads.at(colour), colour);
  }

  uv::Labeller labeller() const override {
    return [this](const uv::Stretch& stretch) { return labels_.at(square_of(stretch)); };
  }

  std::vector<uv::Phase> schedule(std::span<const uv::Task> tasks) override {
    std::vector<uv::Phase> phases(colours);
    for (const uv::Job& job : uv::each_label(tasks)) {
      const std::uint32_t label = tasks[job.first][0].label;
      if (label != heavy()) {
        phases[label / shares_].push_back(job);
        continue;
      }
      // These touch only private grids, so they can fill the gaps of every phase.
      for (std::size_t task = job.first; task < job.end; ++task)
        phases[task % colours].push_back({task, task + 1});
    }
    return phases;
  }

  void add(const uv::Patch<Real>& part, std::uint32_t label, Grid& grid) override {
    if (label == heavy()) return this->add_privately(part, grid);
    this->add_to(grid, part);
  }

 private:
  static constexpr std::uint32_t colours = 4;

  std::uint32_t heavy() const { return colours * shares_; }
  std::uint32_t square_of(const uv::Stretch& stretch) const {
    return std::uint32_t{stretch.line} >> shift_ << 16 | std::uint32_t{stretch.column} >> shift_;
  }

  // Neighbouring squares, which use the same w-planes, stay in one share.
  void share_out(const std::map<std::uint32_t, std::uint64_t>& loads, std::uint32_t colour) {
    std::uint64_t total = 0;
    for (const auto& [square, load] : loads) total += load;
    const std::uint64_t most = total / shares_;
    for (const auto& [square, load] : loads) total -= load > most ? load : 0;
    std::uint64_t before = 0;
    for (const auto& [square, load] : loads) {
      labels_[square] =
          load > most ? heavy() : colour * shares_ + (before + load / 2) * shares_ / total;
      before += load > most ? 0 : load;
    }
  }

  std::uint32_t shares_;
  int shift_;                                                // From tiles to squares.
  std::unordered_map<std::uint32_t, std::uint32_t> labels_;  // By square.
};

template <class Real>
using Checkerboard = WithScheme<Real, Board>;

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<Checkerboard>({
      .name = "checkerboard",
      .idea = "Squares of one colour at a time without locks; the core through private grids",
      .parameters = {Parameter::power_of_two("square", 256, 16, 16'384,
                                             "Side of a square, at least a tile and a kernel")},
  }));
}

}  // namespace fringe::gridding
