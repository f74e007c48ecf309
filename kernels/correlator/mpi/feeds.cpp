#include "kernels/correlator/mpi/feeds.hpp"

#include "mpi/ranks.hpp"

namespace fringe::correlator {
namespace {

template <class T>
std::vector<T> of_groups(const std::vector<T>& all, const Layout& layout,
                         const std::vector<int>& groups) {
  std::vector<T> some;
  for (const int group : groups) {
    const Interval streams = layout.streams_of(group);
    some.insert(some.end(), all.begin() + streams.first, all.begin() + streams.end);
  }
  return some;
}

std::array<Delivery, 2> two_deliveries(const Problem& whole, const Layout& layout,
                                       const PackedSource& recording) {
  const std::vector<int> groups = layout.groups_of(ranks::index());
  return {Delivery(whole, layout, groups, recording), Delivery(whole, layout, groups, recording)};
}

}  // namespace

Problem problem_of(const Problem& whole, const Layout& layout, const std::vector<int>& groups) {
  Problem part = whole;
  part.voltages.streams = 0;
  for (const int group : groups)
    part.voltages.streams += static_cast<int>(layout.streams_of(group).size());
  if (whole.has_delays()) part.delays = of_groups(whole.delays, layout, groups);
  return part;
}

Delivery::Delivery(const Problem& whole, const Layout& layout, std::vector<int> groups,
                   const PackedSource& recording)
    : layout_(layout),
      groups_(std::move(groups)),
      problem_(problem_of(whole, layout, groups_)),
      packings_(of_groups(recording.packings(), layout, groups_)) {}

void Delivery::lay_out(Interval batch) {
  parts_ = lay_out_parcel(packings_, samples_for(problem_, batch), problem_.voltages.components());
  parcel_.resize(parts_.back().end);
}

void Delivery::read(PackedSource& recording) {
  const Interval streams = layout_.streams_of(groups_[0]);
  recording.fill(static_cast<int>(streams.first), parts().first(streams.size()), parcel_.data());
}

std::span<std::byte> Delivery::bytes_of(int group) {
  std::int64_t first = 0;
  for (const int before : groups_) first += before < group ? layout_.streams_of(before).size() : 0;
  const std::int64_t start = parts_[first].codes_at;
  const std::int64_t end = parts_[first + layout_.streams_of(group).size() - 1].end;
  return std::as_writable_bytes(parcel_.span().subspan(start, end - start));
}

void stream_out(const Problem& whole, const Layout& layout, PackedSource& recording,
                Interval blocks, int batch) {
  const int group = ranks::index() - layout.correlation_ranks();
  Delivery delivery(whole, layout, {group}, recording);
  const auto send_to = [&](int rank) {
    ranks::send(rank, delivery.bytes_of(group));
    ranks::finish_transfers();
  };
  const std::vector<int> members =
      layout.divides_space() ? layout.ranks_with(group) : std::vector<int>();
  int turn = 0;
  for_each_batch(blocks, {.batch = batch}, [&](Interval slice) {
    delivery.lay_out(slice);
    delivery.read(recording);
    if (layout.model() == Model::bcast) return ranks::broadcast(members, delivery.bytes_of(group));
    if (layout.model() == Model::time)
      send_to(std::exchange(turn, (turn + 1) % layout.correlation_ranks()));
    for (std::size_t place = 1; place < members.size(); ++place) send_to(members[place]);
  });
}

Feed::Feed(std::array<Delivery, 2> deliveries, const Layout& layout, PackedSource& recording)
    : ParcelSource(deliveries[0].problem().voltages, deliveries[0].packings()),
      deliveries_(std::move(deliveries)),
      layout_(layout),
      recording_(recording) {}

Feed::Feed(const Problem& whole, const Layout& layout, PackedSource& recording, Interval blocks,
           const CorrelatorOptions& options)
    : Feed(two_deliveries(whole, layout, recording), layout, recording) {
  left_ = blocks;
  options_ = options;
}

void Feed::load(std::span<const Interval> /*samples*/) {
  const bool is_double = layout_.model() == Model::passing_double;
  Delivery& delivery = deliveries_[is_double ? cycle_ % 2 : 0];
  if (!is_double || cycle_ == 0) start_fetching(delivery);
  ranks::finish_transfers();
  if (layout_.is_passing()) start_passing(delivery);
  ++cycle_;
  if (!is_double) {
    ranks::finish_transfers();
  } else if (!left_.empty()) {
    start_fetching(deliveries_[cycle_ % 2]);
  }
  show(delivery.parts(), delivery.parcel());
}

void Feed::start_fetching(Delivery& delivery) {
  delivery.lay_out(left_.within({left_.first, left_.first + options_.batch}));
  left_.first += std::int64_t{options_.batch} * options_.turns;
  for (const int group : layout_.groups_of(ranks::index())) {
    const std::span<std::byte> bytes = delivery.bytes_of(group);
    if (layout_.reader_of(group) == ranks::index()) {
      delivery.read(recording_);
    } else if (layout_.is_passing()) {
      const auto [row, column] = Layout::pair_of(ranks::index());
      ranks::receive(
          group == row ? Layout::rank_of({row, column - 1}) : Layout::rank_of({row + 1, column}),
          bytes);
    } else if (layout_.model() == Model::bcast) {
      ranks::broadcast(layout_.ranks_with(group), bytes);
    } else {
      ranks::receive(layout_.reader_of(group), bytes);
    }
  }
}

void Feed::start_passing(Delivery& delivery) const {
  const auto [row, column] = Layout::pair_of(ranks::index());
  if (column + 1 < layout_.groups())
    ranks::send(Layout::rank_of({row, column + 1}), delivery.bytes_of(row));
  if (row > 0) ranks::send(Layout::rank_of({row - 1, column}), delivery.bytes_of(column));
}

}  // namespace fringe::correlator
