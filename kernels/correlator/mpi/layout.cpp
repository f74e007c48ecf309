#include "kernels/correlator/mpi/layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <string>

#include "fringe/error.hpp"

namespace fringe::correlator {
namespace {

// 0 if the model cannot use so many ranks.
int groups_for(Model model, int ranks, int streaming_ranks, const XShape& shape) {
  if (model == Model::time) return ranks > streaming_ranks ? streaming_ranks : 0;
  if (model == Model::frequency)
    return ranks <= std::min(shape.streams, shape.channels) ? ranks : 0;
  const bool has_readers = model == Model::bcast || model == Model::p2p;
  for (int groups = 1; groups <= std::min(shape.streams, ranks); ++groups) {
    if (XShape::baseline(has_readers ? groups : 0, groups) == static_cast<std::size_t>(ranks))
      return groups;
  }
  return 0;
}

std::string rule_of(Model model) {
  if (model == Model::time) return "more ranks than the streaming ones";
  if (model == Model::frequency) return "a stream and a channel for each rank";
  const bool has_readers = model == Model::bcast || model == Model::p2p;
  return fmt::format("n (n + {}) / 2 ranks for n groups of streams", has_readers ? 3 : 1);
}

}  // namespace

std::size_t Share::baselines() const {
  return is_rectangle() ? rows.size() * columns.size() : XShape::baseline(0, rows.size());
}

Interval part_of(std::int64_t count, int parts, int index) {
  return {count * index / parts, count * (index + 1) / parts};
}

Layout::Layout(Model model, int ranks, int streaming_ranks, const XShape& shape)
    : model_(model),
      ranks_(ranks),
      shape_(shape),
      groups_(groups_for(model, ranks, streaming_ranks, shape)) {
  if (model == Model::time && (streaming_ranks < 1 || streaming_ranks > shape.streams)) {
    throw Unsuited(fmt::format("{} streaming ranks cannot share {} streams; give 1 to {}",
                               streaming_ranks, shape.streams, shape.streams));
  }
  if (groups_ == 0) {
    std::vector<int> nearest;
    for (const int step : {-1, 1}) {
      for (int other = ranks + step; other > 0 && other <= 3 * ranks + streaming_ranks;
           other += step) {
        if (groups_for(model, other, streaming_ranks, shape) == 0) continue;
        nearest.push_back(other);
        break;
      }
    }
    throw Unsuited(
        fmt::format("the model {} cannot use {} rank{} on {} streams, because it needs {}; use {}",
                    model_names[static_cast<int>(model)], ranks, ranks == 1 ? "" : "s",
                    shape.streams, rule_of(model), fmt::join(nearest, " or ")));
  }
  correlation_ranks_ = is_passing() || model == Model::frequency ? ranks : ranks - groups_;
}

std::vector<int> Layout::groups_of(int rank) const {
  if (model_ == Model::frequency) return {rank};
  if (divides_space()) {
    const auto [row, column] = pair_of(rank);
    return row == column ? std::vector{row} : std::vector{row, column};
  }
  std::vector<int> all(groups_);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Share Layout::share_of(int rank) const {
  if (rank >= correlation_ranks_) return {};
  const Interval streams{0, shape_.streams};
  const Interval channels{0, shape_.channels};
  if (model_ == Model::time) return {streams, streams, channels};
  if (model_ == Model::frequency) return {streams, streams, part_of(shape_.channels, ranks_, rank)};
  return {streams_of(pair_of(rank).row), streams_of(pair_of(rank).column), channels};
}

int Layout::reader_of(int group) const {
  if (model_ == Model::frequency) return group;
  return is_passing() ? rank_of({group, group}) : correlation_ranks_ + group;
}

Layout::Pair Layout::pair_of(int rank) {
  int column = 0;
  while (rank > column) rank -= ++column;
  return {rank, column};
}

std::vector<int> Layout::ranks_with(int group) const {
  std::vector<int> all{reader_of(group)};
  for (int other = 0; other < groups_; ++other)
    all.push_back(rank_of({std::min(group, other), std::max(group, other)}));
  return all;
}

}  // namespace fringe::correlator
