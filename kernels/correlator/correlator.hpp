// Runs the stages over a source of any length, a batch of blocks at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kernels/correlator/problem.hpp"

namespace fringe::correlator {

enum class Step {
  read,
  unpack,
  coarse_delay,
  fringe_rotation,
  fft,
  fractional_sample,
  corner_turn,
  cross_multiply,
  accumulate
};
inline constexpr std::array step_names{
    "read",        "unpack",         "coarse_delay", "fringe_rotation", "fft", "fractional_sample",
    "corner_turn", "cross_multiply", "accumulate"};

// Whether a correlator has anything to do in this step.
bool has_step(const Problem& problem, Step step);

// The steps from unpack to corner_turn alternate on every thread, so that their data stay in its
// cache. Their seconds are the mean over the threads.
using StepSeconds = std::array<double, step_names.size()>;

inline double& seconds_in(StepSeconds& seconds, Step step) {
  return seconds[static_cast<std::size_t>(step)];
}
StepSeconds sum_of(StepSeconds first, const StepSeconds& second);

struct CorrelatorOptions {
  static constexpr int max_batch = 2048;

  std::int64_t blocks = 1;  // In most integrations. Batches are sized to divide them.
  bool measures_plans = false;
  int batch = 0;  // The blocks in a batch, if they are not to follow from `blocks`.
  int turns = 1;  // It takes the first of every so many batches.
  // Above 0, only baselines (i, j) with i < split <= j are summed, in the order [channel][j][i].
  int split = 0;
};

// The blocks in a batch, where a spectrum of all streams has `spectrum_bytes`.
int batch_blocks(double spectrum_bytes, const CorrelatorOptions& options);

template <class Visit>
void for_each_batch(Interval blocks, const CorrelatorOptions& options, const Visit& visit) {
  const std::int64_t stride = std::int64_t{options.batch} * options.turns;
  for (std::int64_t first = blocks.first; first < blocks.end; first += stride)
    visit(blocks.within({first, first + options.batch}));
}

// What each stream must have loaded for these blocks.
std::vector<Interval> samples_for(const Problem& problem, Interval blocks);

// Hears of the first block of each batch, unless it is empty.
using Announce = std::function<void(std::int64_t)>;

// A part of the work, which times its steps.
class Timed {
 public:
  virtual ~Timed() = default;
  // Of all calls so far.
  virtual StepSeconds seconds() const = 0;
};

class Correlator : public Timed {
 public:
  // Overwrites `visibilities`, ordered [channel][baseline][re, im], with the sum over `blocks`. It
  // calls source.load() once for each batch, in order.
  virtual void integrate(VoltageSource& source, Interval blocks, std::span<double> visibilities,
                         const Announce& announce) = 0;
};

// The steps up to corner_turn.
class Channeliser : public Timed {
 public:
  // An X-engine's input for options.batch spectra, of which those beyond `batch` are zero. It lasts
  // until the next call.
  virtual std::span<const std::byte> run(VoltageSource& source, Interval batch) = 0;
};

// The steps after it.
class Multiplier : public Timed {
 public:
  virtual void add(std::span<const std::byte> spectra, std::span<double> sums) = 0;
};

// One way to run the stages: on the CPU around an X-engine, or on a GPU. What it makes runs on the
// OpenMP team of the moment. Making throws InputError. REQUIRES: options.batch is set.
class Stages {
 public:
  virtual ~Stages() = default;
  // Of a complex value in a spectrum.
  virtual int value_bytes() const = 0;
  virtual std::unique_ptr<Channeliser> channeliser(const Problem& problem,
                                                   const CorrelatorOptions& options) const = 0;
  virtual std::unique_ptr<Multiplier> multiplier(const XShape& shape, int split) const = 0;
  // By default, those two in turn.
  virtual std::unique_ptr<Correlator> correlator(const Problem& problem,
                                                 const CorrelatorOptions& options) const;
};

// `settings` are those of `xengine`; their precision and instruction set apply to every stage.
// Throws InputError.
std::unique_ptr<Stages> stages_around(const VariantInfo& xengine, const Settings& settings);

// It chooses the batch, unless it is set.
std::unique_ptr<Correlator> make_correlator(const Problem& problem, const Stages& stages,
                                            CorrelatorOptions options);

}  // namespace fringe::correlator
