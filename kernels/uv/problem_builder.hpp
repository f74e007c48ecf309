// Turns blocks of visibilities into a Problem, or into one batch of it after another.
#pragma once

#include <functional>
#include <future>
#include <map>

#include "kernels/uv/beam_finder.hpp"
#include "kernels/uv/cell_counts.hpp"
#include "kernels/uv/tally.hpp"

namespace fringe::uv {

class ProblemBuilder {
 public:
  static constexpr std::size_t max_visibilities = std::numeric_limits<std::uint32_t>::max() - 8;

  // What the problem may hold.
  struct Room {
    std::size_t visibilities = max_visibilities;
    double bytes = std::numeric_limits<double>::infinity();
  };

  // `spare_bytes` are kept free for each visibility, beyond bytes_per_visibility.
  ProblemBuilder(std::string name, Kernels kernels, ProblemOptions options, double spare_bytes = 0);
  ProblemBuilder(const ProblemBuilder&) = delete;
  ProblemBuilder& operator=(const ProblemBuilder&) = delete;

  void set_room(Room room) { room_ = room; }
  double bytes_each() const { return bytes_each_; }

  // Adds the visibilities of `source`. Before a row that has no room it calls when_full(), which
  // must clear() or throw. Only the first reading counts towards the weights.
  void read(const VisibilitySource& source, const std::function<void()>& when_full);
  // Of the last reading.
  const Tally& tally() const { return tally_; }
  CellCounts& counts() { return counts_; }
  // Throws InputError if a problem with this tally must be refused.
  std::vector<std::string> warnings_for(const Tally& tally) const {
    return tally.warnings(name_, options_, problem_.kernels.w);
  }

  // Weights what it holds. Call it once before each clear().
  Problem& finish();
  // As finish(), and frees what only the weighting needed. Nothing more can be read.
  Problem& finish_last();
  const Kernels& kernels() const { return problem_.kernels; }
  std::size_t size() const { return count_; }
  // Empties the problem, and keeps its memory for the next batch.
  void clear();
  void clear_and_free();

 private:
  bool has_room_for(std::size_t more) const;
  void resize(std::size_t count);
  void populate_ahead();
  void add(const VisibilityBlock& block, const std::function<void()>& when_full);
  std::uint32_t place_of(const std::vector<double>& frequency_hz);
  std::uint32_t baseline_of(const VisibilityBlock& block, std::size_t row);
  void leave_out(std::uint64_t& reason, std::uint64_t count);
  void add_gap(std::uint64_t count);
  void add_row(const VisibilityBlock& block, std::size_t row, std::uint32_t first_channel);
  bool is_usable(const VisibilityBlock& block, std::size_t row, std::size_t channel);
  void add_channels(const VisibilityBlock& block, std::size_t row, std::uint32_t first_channel,
                    std::size_t begin, std::size_t end);

  std::string name_;
  ProblemOptions options_;
  bool is_gridding_;
  Problem problem_;
  double bytes_each_;
  Room room_;
  Locator locator_;
  std::optional<BeamFinder> beams_;
  CellCounts counts_;
  bool is_counting_ = true;
  Buffer<std::uint32_t> cells_;                       // Each visibility's handle in counts_.
  std::map<std::size_t, std::size_t> channel_lists_;  // Where the latest of each length starts.
  std::map<std::pair<std::int64_t, std::int64_t>, std::uint32_t> baselines_;
  std::uint32_t blocks_ = 0;
  std::size_t count_ = 0;
  Tally tally_;
  std::size_t populated_ = 0;  // The end of what populate_ahead() has taken on.
  std::future<void> populating_;
};

}  // namespace fringe::uv
