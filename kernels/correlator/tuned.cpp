// The correlator of the command `correlate`, with the default X-engine: tiles of blocks that stay
// in the cache from unpacking to the corner turn. It gains least on blocks that outgrow the cache.
#include "kernels/correlator/kernel.hpp"

namespace fringe::correlator {

std::unique_ptr<Stages> stages_by_name(const Registry& registry, const std::string& xengine,
                                       Settings settings) {
  const VariantInfo& variant = registry.variant("xengine", xengine);
  for (const Parameter& parameter : variant.parameters)
    settings.set(parameter.name, parameter.default_value);
  return stages_around(variant, settings);
}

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
      .create = [&registry](const Settings& settings) {
        return std::make_unique<Staged>(stages_by_name(registry, "default", settings));
      }});
}

}  // namespace fringe::correlator
