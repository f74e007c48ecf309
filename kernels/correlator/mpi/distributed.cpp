#include "kernels/correlator/mpi/distributed.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/correlator/mpi/feeds.hpp"
#include "mpi/ranks.hpp"
#include "support/statistics.hpp"
#include "support/stopwatch.hpp"

namespace fringe::correlator {
namespace {

// The most that a writer receives at once, unless one channel is more.
constexpr std::size_t collected_bytes = 16 << 20;

// `share` holds `channels` in `values`; `out` holds all baselines from channel `first` on.
void add_share(const Share& share, Interval channels, const double* values, std::size_t baselines,
               std::int64_t first, double* out) {
  for (std::int64_t channel = channels.first; channel < channels.end; ++channel) {
    for (std::int64_t j = share.columns.first; j < share.columns.end; ++j) {
      const Interval rows = share.rows_of(j);
      double* to = out + 2 * ((channel - first) * baselines + XShape::baseline(rows.first, j));
      for (std::int64_t part = 0; part < 2 * rows.size(); ++part) to[part] += *values++;
    }
  }
}

}  // namespace

Distributed::Distributed(const Problem& problem, const Layout& layout, const Stages& stages,
                         CorrelatorOptions options)
    : problem_(problem),
      layout_(layout),
      share_(layout.share_of(ranks::index())),
      value_bytes_(stages.value_bytes()) {
  // All ranks need the same batch. It suits those with the most spectra.
  const double stream_share =
      layout.model() == Model::time ? 1 : std::min(1.0, 2.0 / layout.groups());
  if (layout.model() == Model::time) options.turns = layout.correlation_ranks();
  options.batch = batch_blocks(
      stream_share * value_bytes_ * problem.voltages.streams * problem.channels(), options);
  options.split = share_.is_rectangle() ? static_cast<int>(share_.rows.size()) : 0;
  options_ = options;
  if (ranks::index() < layout.correlation_ranks()) {
    const std::size_t sums = 2 * share_.baselines() * share_.channels.size();
    require_memory(static_cast<double>(sums * sizeof(double)),
                   "a rank's share of the visibilities");
    sums_.resize(sums);
    const Problem own = problem_of(problem, layout, layout.groups_of(ranks::index()));
    if (layout.model() == Model::frequency) {
      const XShape shape{problem.voltages.streams, static_cast<int>(share_.channels.size()),
                         options.batch};
      require_memory(2.0 * value_bytes_ * static_cast<double>(shape.samples()),
                     "a rank's share of the spectra");
      spectra_.resize(shape.samples() * value_bytes_);
      channeliser_ = stages.channeliser(own, options);
      multiplier_ = stages.multiplier(shape, 0);
    } else {
      correlator_ = stages.correlator(own, options);
    }
  }
  ranks::barrier();
}

void Distributed::integrate(PackedSource& recording, Interval blocks, const Announce& announce) {
  const std::uint64_t sent_before = ranks::bytes_sent();
  if (layout_.model() == Model::frequency) {
    divide_frequency(recording, blocks, announce);
  } else {
    ranks::converse([&] {
      if (!correlator_) return stream_out(problem_, layout_, recording, blocks, options_.batch);
      const Interval own{
          blocks.first + std::int64_t{options_.batch} * (ranks::index() % options_.turns),
          blocks.end};
      Feed feed(problem_, layout_, recording, own, options_);
      correlator_->integrate(feed, own, sums_.span(), announce);
      ranks::finish_transfers();
    });
  }
  traffic_.bytes += static_cast<double>(ranks::bytes_sent() - sent_before);
  traffic_.cycles +=
      static_cast<double>(ceiling_of(blocks.size(), std::int64_t{options_.batch} * options_.turns));
  traffic_.modelled_bytes += modelled_bytes(recording, blocks);
}

void Distributed::divide_frequency(PackedSource& recording, Interval blocks,
                                   const Announce& announce) {
  std::ranges::fill(sums_, 0.0);
  Feed feed(problem_, layout_, recording, blocks, options_);
  const auto row_bytes = [&](int group) { return layout_.streams_of(group).size() * value_bytes_; };
  ranks::Received<std::byte> received;
  for_each_batch(blocks, options_, [&](Interval batch) {
    if (announce) announce(batch.first);
    const std::span<const std::byte> own = channeliser_->run(feed, batch);
    Stopwatch watch;
    const std::size_t channel_bytes = options_.batch * row_bytes(ranks::index());
    ranks::exchange(
        [&](int rank) {
          const Interval channels = layout_.share_of(rank).channels;
          return own.subspan(channels.first * channel_bytes, channels.size() * channel_bytes);
        },
        received);
    seconds_in(seconds_, Step::read) += watch.lap();
    const std::size_t pitch = static_cast<std::size_t>(problem_.voltages.streams) * value_bytes_;
    for (int rank = 0; rank < layout_.ranks(); ++rank) {
      const std::byte* from = received.from(rank).data();
      std::byte* to = spectra_.data() + layout_.streams_of(rank).first * value_bytes_;
      const std::size_t bytes = row_bytes(rank);
      for (std::int64_t row = 0; row < share_.channels.size() * options_.batch; ++row)
        std::memcpy(to + row * pitch, from + row * bytes, bytes);
    }
    seconds_in(seconds_, Step::corner_turn) += watch.lap();
    multiplier_->add(spectra_.span(), sums_.span());
  });
}

// The count for the streams that this rank reads.
double Distributed::modelled_bytes(const PackedSource& recording, Interval blocks) const {
  int group = 0;
  while (group < layout_.groups() && layout_.reader_of(group) != ranks::index()) ++group;
  if (group == layout_.groups()) return 0;
  const Interval streams = layout_.streams_of(group);
  if (layout_.model() == Model::frequency) {
    const std::int64_t spectra = ceiling_of(blocks.size(), options_.batch) * options_.batch;
    return static_cast<double>(spectra * streams.size() *
                               (problem_.channels() - share_.channels.size()) * value_bytes_);
  }
  Delivery delivery(problem_, layout_, {group}, recording);
  double once = 0;
  for_each_batch(blocks, {.batch = options_.batch}, [&](Interval batch) {
    delivery.lay_out(batch);
    once += static_cast<double>(delivery.parts().back().end);
  });
  return once * (layout_.divides_space() ? layout_.groups() - (layout_.is_passing() ? 1 : 0) : 1);
}

void Distributed::collect(int writers, const Sink& sink) {
  // So that uneven work is not taken for slow collecting.
  ranks::barrier();
  const Stopwatch watch;
  const std::uint64_t sent_before = ranks::bytes_sent();
  const std::size_t baselines = problem_.baselines();
  const Interval all{0, problem_.channels()};
  const std::int64_t step =
      std::clamp<std::int64_t>(collected_bytes / (2 * sizeof(double) * baselines * options_.turns),
                               1, ceiling_of(all.end, writers));
  ranks::Received<double> received;
  Buffer<double> out;
  for (std::int64_t first = 0; first < all.end; first += step * writers) {
    const auto channels_of = [&](int rank) {
      return rank < writers ? all.within(Interval{0, step}.shifted(first + step * rank))
                            : Interval{};
    };
    ranks::exchange(
        [&](int rank) {
          const Interval channels = channels_of(rank).within(share_.channels);
          if (channels.empty()) return std::span<double>();
          return sums_.span().subspan(
              2 * share_.baselines() * (channels.first - share_.channels.first),
              2 * share_.baselines() * channels.size());
        },
        received);
    const Interval own = channels_of(ranks::index());
    if (own.empty()) continue;
    out.resize(2 * baselines * own.size());
    std::ranges::fill(out, 0.0);
    for (int rank = 0; rank < layout_.correlation_ranks(); ++rank) {
      const Share share = layout_.share_of(rank);
      add_share(share, own.within(share.channels), received.from(rank).data(), baselines, own.first,
                out.data());
    }
    sink(own.first * baselines, out.span());
  }
  traffic_.collected_bytes += static_cast<double>(ranks::bytes_sent() - sent_before);
  traffic_.collect_s += watch.seconds();
}

StepSeconds Distributed::seconds() const {
  if (correlator_) return correlator_->seconds();
  return channeliser_ ? sum_of(sum_of(seconds_, channeliser_->seconds()), multiplier_->seconds())
                      : seconds_;
}

double Distributed::flops() const {
  if (ranks::index() >= layout_.correlation_ranks()) return 0;
  const int streams =
      problem_of(problem_, layout_, layout_.groups_of(ranks::index())).voltages.streams;
  return (streams * problem_.block_flops() +
          8 * static_cast<double>(share_.baselines() * share_.channels.size())) /
         options_.turns;
}

std::vector<Counter> Distributed::counters() const {
  return {
      {"communication_bytes", ranks::sum(traffic_.bytes), "B"},
      {"modelled_communication_bytes", ranks::sum(traffic_.modelled_bytes), "B", Origin::modelled},
      {"collect_bytes", ranks::sum(traffic_.collected_bytes), "B"},
      {"collect_seconds", std::ranges::max(ranks::gather(traffic_.collect_s)), "s"},
      {"correlator_cycles", traffic_.cycles, "cycles"}};
}

std::vector<Counter> measure_link() {
  std::vector<Counter> link{{"link_latency_seconds", std::nullopt, "s"},
                            {"link_bytes_per_second", std::nullopt, "B/s"}};
  const int last = ranks::count() - 1;
  for (Counter& counter : link) counter.reason = last == 0 ? "there is only one rank" : "";
  if (last == 0) return link;
  Buffer<std::byte> message(1 << 20);
  std::ranges::fill(message, std::byte{1});
  const auto one_way_s = [&](std::size_t bytes) {
    std::vector<double> seconds(9);
    ranks::converse([&] {
      for (double& each : seconds) {
        const Stopwatch watch;
        for (const int sender : {0, last}) {
          if (ranks::index() == sender) ranks::send(last - sender, message.span().first(bytes));
          if (ranks::index() == last - sender) ranks::receive(sender, message.span().first(bytes));
          ranks::finish_transfers();
        }
        each = watch.seconds() / 2;
      }
    });
    return ranks::gather(median(seconds))[0];
  };
  link[0].value = one_way_s(1);
  link[1].value = static_cast<double>(message.size()) / one_way_s(message.size());
  return link;
}

}  // namespace fringe::correlator
