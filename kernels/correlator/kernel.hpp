// The whole FX correlator, as the harness sees it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fringe/kernel.hpp"
#include "kernels/correlator/correlator.hpp"
#include "model/parcel.hpp"

namespace fringe::correlator {

class FxVariant : public Variant {
 public:
  // Allocates and plans. Timed apart, as preparation.
  virtual void prepare(const Problem& problem, const Settings& settings) = 0;
  // Overwrites `visibilities`, ordered [channel][baseline][re, im], with the sum over all blocks.
  // Only rank 0 is given any.
  virtual void run(PackedSource& source, std::span<double> visibilities) = 0;
  // Of all passes so far.
  virtual StepSeconds seconds() const = 0;
  // This rank's in one run(), if they are not the textbook's.
  virtual std::optional<double> executed_flops() const { return std::nullopt; }
  // Collective.
  virtual std::vector<Counter> counters() const { return {}; }
};

// A variant that is one correlator, whose stages `correlate` can use too.
class Staged : public FxVariant {
 public:
  explicit Staged(std::unique_ptr<Stages> stages) : stages_(std::move(stages)) {}

  const Stages& stages() const { return *stages_; }
  void prepare(const Problem& problem, const Settings& settings) final {
    blocks_ = problem.blocks();
    const bool measures = settings.has("plan") && settings.text("plan") == "measure";
    correlator_ = make_correlator(problem, *stages_, {blocks_, measures});
  }
  void run(PackedSource& source, std::span<double> visibilities) override {
    correlator_->integrate(source, {0, blocks_}, visibilities, {});
  }
  StepSeconds seconds() const final { return correlator_->seconds(); }

 private:
  std::unique_ptr<Stages> stages_;
  std::int64_t blocks_ = 0;
  std::unique_ptr<Correlator> correlator_;
};

// The CPU's stages around the X-engine of that name, with its default parameters.
std::unique_ptr<Stages> stages_by_name(const Registry& registry, const std::string& xengine,
                                       Settings settings);

// In double precision, by the variant `reference`. REQUIRES: the samples are real.
void reference_visibilities(const Problem& problem, VoltageSource& source,
                            std::span<double> visibilities);

}  // namespace fringe::correlator
