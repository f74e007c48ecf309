// Runs the stages over a source of any length, a batch of blocks at a time.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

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
constexpr std::array step_names{
    "read",        "unpack",         "coarse_delay", "fringe_rotation", "fft", "fractional_sample",
    "corner_turn", "cross_multiply", "accumulate"};

// Whether a correlator has anything to do in this step.
bool has_step(const Problem& problem, Step step);

// The steps from unpack to corner_turn alternate on every thread, so that their data stay in its
// cache. Their seconds are the mean over the threads.
using StepSeconds = std::array<double, step_names.size()>;

class Correlator {
 public:
  virtual ~Correlator() = default;
  // Overwrites `visibilities`, ordered [channel][baseline][re, im], with the sum over `blocks`.
  // `announce`, unless it is empty, hears of the first block of each batch.
  virtual void integrate(VoltageSource& source, Interval blocks, std::span<double> visibilities,
                         const std::function<void(std::int64_t)>& announce) = 0;
  // Of all integrations so far.
  virtual StepSeconds seconds() const = 0;
};

struct PipelineOptions {
  std::int64_t blocks = 1;  // In most integrations. Batches are sized to divide them.
  bool measures_plans = false;
};

// `settings` are those of `xengine`; their precision and instruction set apply to every stage. It
// runs on the OpenMP team of the moment. Throws InputError.
std::unique_ptr<Correlator> make_pipeline(const Problem& problem, const VariantInfo& xengine,
                                          const Settings& settings, const PipelineOptions& options);

}  // namespace fringe::correlator
