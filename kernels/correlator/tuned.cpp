// The pipeline of the command `correlate`, with the default X-engine: tiles of blocks that stay in
// the cache from unpacking to the corner turn, and vector sines in float. In double it gains
// little, because the sines are then the library's.
#include "kernels/correlator/kernel.hpp"

namespace fringe::correlator {
namespace {

class Tuned final : public FxVariant {
 public:
  explicit Tuned(const VariantInfo& xengine) : xengine_(xengine) {}

  void prepare(const Problem& problem, const Settings& settings) override {
    Settings all = settings;
    for (const Parameter& parameter : xengine_.parameters)
      all.set(parameter.name, parameter.default_value);
    blocks_ = problem.blocks();
    pipeline_ =
        make_pipeline(problem, xengine_, all, {blocks_, settings.text("plan") == "measure"});
  }

  void run(VoltageSource& source, std::span<double> visibilities) override {
    pipeline_->integrate(source, {0, blocks_}, visibilities, {});
  }

  StepSeconds seconds() const override { return pipeline_->seconds(); }

 private:
  const VariantInfo& xengine_;
  std::int64_t blocks_ = 0;
  std::unique_ptr<Correlator> pipeline_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(VariantInfo{
      .name = "tuned",
      .idea = "Tiles of blocks that stay in the cache, vector sines, and the default X-engine",
      .parameters = {Parameter::choice("plan", {"measure", "estimate"},
                                       "How FFTW chooses its plan")},
      .threaded = true,
      .dispatches_isa = true,
      .kernel = "correlator",
      .precisions = {"f64", "f32"},
      // The X-engines may not have registered yet.
      .create = [&registry](const Settings& /*settings*/) {
        return std::make_unique<Tuned>(registry.variant("xengine", "default"));
      }});
}

}  // namespace fringe::correlator
