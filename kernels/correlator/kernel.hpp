// The whole FX correlator, as the harness sees it.
#pragma once

#include <memory>
#include <span>

#include "fringe/kernel.hpp"
#include "kernels/correlator/pipeline.hpp"

namespace fringe::correlator {

class FxVariant : public Variant {
 public:
  // Allocates and plans. Timed apart, as preparation.
  virtual void prepare(const Problem& problem, const Settings& settings) = 0;
  // Overwrites `visibilities`, ordered [channel][baseline][re, im], with the sum over all blocks.
  virtual void run(VoltageSource& source, std::span<double> visibilities) = 0;
  // Of all runs so far.
  virtual StepSeconds seconds() const = 0;
};

// In double precision, by the variant `reference`. REQUIRES: the samples are real.
void correlate_plainly(const Problem& problem, VoltageSource& source,
                       std::span<double> visibilities);

std::unique_ptr<Kernel> make_kernel();

}  // namespace fringe::correlator
