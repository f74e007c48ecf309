// The whole imaging job as the harness sees it.
#include <algorithm>

#include "kernels/fft/kernel.hpp"
#include "kernels/imaging/trial.hpp"

namespace fringe::imaging {
namespace {

class ImagingKernel final : public uv::VisibilityKernel {
 public:
  ImagingKernel()
      : VisibilityKernel({.name = "imaging",
                          .summary = "The whole job of `image`: read, prepare, grid, FFT and write",
                          .default_variant = "tuned",
                          .traits = uv::snapshot_traits()},
                         jobs::file_readers()) {
    // A pass prepares for itself, and a shorter workload would leave the image as large.
    info_.traits.prepares_every_batch = false;
    info_.traits.length_parameter.clear();
    parameter("theta").default_value = fft::default_theta;
    // The reference image of an Aw-projection would take too long, and a file has only one order.
    parameter("method") =
        Parameter::choice("method", {"w", "simple"}, "W-projection, or the single tap 1");
    std::erase_if(info_.parameters, [](const Parameter& each) { return each.name == "arrival"; });
  }

  InputSummary write_inputs(const Settings& settings, const fs::path& data,
                            const fs::path& folder) const override {
    Settings as_stored = settings;
    as_stored.set("arrival", "file");
    const uv::Problem problem = problem_for(as_stored, data, uv::Direction::gridding);
    fft::store_case(fft::case_of(problem, data), folder);
    if (data.empty()) {
      jobs::write_data_files(uv::generated_snapshot(settings),
                             settings.text("method") == "w" ? &problem.kernels.w : nullptr,
                             settings.real("theta"), folder);
    } else {
      // A copy would be on another file system.
      for (const fs::path& file : data_files(settings, data))
        fs::create_symlink(fs::absolute(file), folder / file.filename());
    }
    return summary_of(problem);
  }

  std::unique_ptr<Trial> open(const Settings& settings, const fs::path& folder,
                              std::unique_ptr<Variant> variant) const override {
    return make_trial(folder, std::move(variant), settings);
  }
};

VariantInfo recipe(std::string name, std::string idea, const VariantInfo& gridder, bool dense) {
  return {.name = std::move(name),
          .idea = std::move(idea),
          .parameters = {Parameter::choice("page_cache", {"cold", "warm"},
                                           "Whether a pass finds its input files in memory")},
          .threaded = true,
          .dispatches_isa = gridder.dispatches_isa,
          .kernel = "imaging",
          .precisions = gridder.precisions,
          .create = [&gridder, dense](const Settings&) {
            return std::make_unique<Recipe>(gridder, dense);
          }};
}

}  // namespace

void add_kernel(Registry& registry) {
  registry.add(std::make_unique<ImagingKernel>());
  registry.add(recipe("reference", "The plain gridder, and FFTW's dense transform",
                      registry.variant("gridding", "reference"), true));
  registry.add(recipe("tuned", "The default gridder and the pruned transform, as `image` runs",
                      registry.variant("gridding", "default"), false));
}

}  // namespace fringe::imaging
