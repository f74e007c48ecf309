#include "kernels/uv/batches.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fringe/error.hpp"
#include "mpi/ranks.hpp"
#include "support/memory.hpp"
#include "support/text.hpp"

namespace fringe::uv {
namespace {

// While they are only counted, so few are held that they stay in the cache.
constexpr std::size_t counted_together = 1 << 14;
// Smaller batches are all preparation, and larger ones gain nothing.
constexpr double least_batch = 1 << 12;
constexpr double largest_batch = 1 << 23;

// Each rank learns the others' counts, only in the tiles where it has some itself.
void add_counts_of_other_ranks(CellCounts& counts) {
  const std::vector<std::uint32_t> own = counts.tiles();
  const ranks::Received<std::uint32_t> tiles = ranks::gather_arrays(std::span(own));
  std::vector<std::vector<CellCounts::Entry>> shared(ranks::count());
  for (int rank = 0; rank < ranks::count(); ++rank) {
    if (rank != ranks::index()) shared[rank] = counts.entries_in(tiles.from(rank));
  }
  ranks::Received<CellCounts::Entry> received;
  ranks::exchange([&](int rank) { return std::span(shared[rank]); }, received);
  for (const CellCounts::Entry& entry : received.all) counts.add(entry);
}

}  // namespace

Batches::Batches(const VisibilitySource& source, Kernels kernels, const ProblemOptions& options,
                 const BatchOptions& batching)
    : builder_(source.name, std::move(kernels), options, batching.spare_bytes) {
  const std::size_t asked = batching.visibilities;
  builder_.set_room({asked > 0 ? asked : ProblemBuilder::max_visibilities, available_bytes()});
  bool is_whole = true;
  builder_.read(source, [&] {
    if (!std::exchange(is_whole, false)) return builder_.clear();
    builder_.clear_and_free();
    builder_.set_room({counted_together});
  });
  const Tally all = ranks::sum(builder_.tally());
  warnings_ = builder_.warnings_for(all);
  visibilities_ = all.used;
  if (ranks::count() > 1) add_counts_of_other_ranks(builder_.counts());

  const auto used = static_cast<double>(builder_.tally().used);
  const double held_each =
      sizeof(Complex) + sizeof(Footprint) + (builder_.kernels().beams ? sizeof(BeamPair) : 0);
  if (is_whole && used * (builder_.bytes_each() - held_each) <= room_beside_grid()) return;
  builder_.clear_and_free();
  // A row may have only one visibility, and the estimates are rough.
  const double each = 1.25 * (builder_.bytes_each() + ahead_bytes_each + sizeof(Row));
  const double fitting = room_beside_grid() / each;
  const double least = std::min(asked > 0 ? static_cast<double>(asked) : least_batch, used);
  if (fitting < least) {
    throw InputError(fmt::format(
        "{}: the grid, the kernels and a batch of {:.0f} visibilities need {} of memory, but {} is "
        "available; use {}",
        source.name, least, with_prefix(available_bytes() + (least - fitting) * each, "B"),
        with_prefix(available_bytes(), "B"),
        asked > 0 ? "a smaller --batch" : "a smaller problem"));
  }
  batch_size_ =
      asked > 0 ? asked : static_cast<std::size_t>(std::clamp(fitting, 1.0, largest_batch));
}

// The counts lie on both halves of the plane, so their tiles outnumber the grid's. A variant may
// keep a padded copy of the kernels.
double Batches::room_beside_grid() {
  const Kernels& kernels = builder_.kernels();
  const std::size_t taps = kernels.w.taps.size() + (kernels.beams ? kernels.beams->taps.size() : 0);
  return available_bytes() -
         static_cast<double>((builder_.counts().cells() + 2 * taps) * sizeof(Complex));
}

void Batches::for_each(const VisibilitySource& again,
                       const std::function<void(const Problem&)>& visit) {
  const auto take_turn = [&](bool is_last) {
    if (ranks::sum(builder_.size()) == 0) return false;
    visit(is_last ? builder_.finish_last() : builder_.finish());
    builder_.clear();
    return true;
  };
  if (batch_size_ > 0) {
    const std::uint64_t counted = builder_.tally().used;
    builder_.set_room({batch_size_});
    builder_.read(again, [&] { take_turn(false); });
    if (builder_.tally().used != counted)
      throw InputError(again.name + ": changed while it was being read; try again");
  }
  while (take_turn(true)) {
  }
}

}  // namespace fringe::uv
