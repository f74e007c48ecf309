// A correlator on all ranks. Making it, and every call but seconds() and flops(), is collective.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "fringe/buffer.hpp"
#include "kernels/correlator/correlator.hpp"
#include "kernels/correlator/mpi/layout.hpp"
#include "model/parcel.hpp"

namespace fringe::correlator {

class Distributed {
 public:
  // Takes the sums from complex value `first` of an integration on.
  using Sink = std::function<void(std::size_t first, std::span<const double> sums)>;

  // A cycle is a batch of `options`. Throws InputError.
  Distributed(const Problem& problem, const Layout& layout, const Stages& stages,
              CorrelatorOptions options);

  // Leaves each rank with the sums of its share. Only the readers load from `recording`.
  void integrate(PackedSource& recording, Interval blocks, const Announce& announce);
  // Brings those sums together, some channels at a time, on the first `writers` ranks.
  void collect(int writers, const Sink& sink);

  // This rank's, of all integrations so far. Waiting for samples or spectra counts as `read`.
  StepSeconds seconds() const;
  // This rank's, for one block of the problem. Transforms that several ranks make count on each.
  double flops() const;
  // Of all ranks and integrations so far.
  std::vector<Counter> counters() const;

 private:
  struct Traffic {
    double bytes = 0;
    double modelled_bytes = 0;
    double collected_bytes = 0;
    double collect_s = 0;
    double cycles = 0;
  };

  void divide_frequency(PackedSource& recording, Interval blocks, const Announce& announce);
  double modelled_bytes(const PackedSource& recording, Interval blocks) const;

  Problem problem_;
  Layout layout_;
  Share share_;
  CorrelatorOptions options_;
  int value_bytes_;
  std::unique_ptr<Correlator> correlator_;
  // In place of the correlator, if frequency is divided.
  std::unique_ptr<Channeliser> channeliser_;
  std::unique_ptr<Multiplier> multiplier_;
  Buffer<std::byte> spectra_;
  Buffer<double> sums_;
  StepSeconds seconds_{};
  Traffic traffic_;
};

// Collective. The latency and the rate between the first rank and the last.
std::vector<Counter> measure_link();

}  // namespace fringe::correlator
