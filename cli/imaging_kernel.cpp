#include "cli/imaging_kernel.hpp"

#include <algorithm>

#include "cli/imaging_trial.hpp"
#include "formats/kernel_files.hpp"
#include "formats/visibility_file.hpp"
#include "fringe/error.hpp"
#include "kernels/fft/kernel.hpp"

namespace fringe::cli {
namespace {

class ImagingKernel final : public gridding::VisibilityKernel {
 public:
  explicit ImagingKernel(gridding::FileReaders readers)
      : VisibilityKernel({.name = "imaging",
                          .summary = "The whole job of `image`: read, prepare, grid, FFT and write",
                          .default_variant = "tuned"},
                         std::move(readers)),
        info_(VisibilityKernel::info()) {
    const auto named = [&](const char* name) {
      return std::ranges::find(info_.parameters, name, &Parameter::name);
    };
    named("theta")->default_value = fft::default_theta;
    // The right image of an Aw-projection would take too long, and a file has only one order.
    *named("method") =
        Parameter::choice("method", {"w", "simple"}, "W-projection, or the single tap 1");
    info_.parameters.erase(named("arrival"));
  }

  const KernelInfo& info() const override { return info_; }

  InputSummary write_inputs(const Settings& settings, const fs::path& data,
                            const fs::path& folder) const override {
    Settings as_stored = settings;
    as_stored.set("arrival", "file");
    const gridding::Problem problem = problem_for(as_stored, data, gridding::Direction::gridding);
    fft::store_case(fft::case_of(problem, data), folder);
    if (data.empty()) {
      const Snapshot snapshot = gridding::generated_snapshot(settings);
      write_visibilities(snapshot.source(), folder / "vis.h5", {0, Snapshot::declination_deg});
      if (settings.text("method") == "w")
        write_w_kernels(problem.kernels.w, folder / "wkern.h5", settings.real("theta"));
    } else {
      // A copy would be on another file system.
      for (const fs::path& file : data_files(settings, data))
        fs::create_symlink(fs::absolute(file), folder / file.filename());
    }
    return summary_of(problem);
  }

  std::unique_ptr<Trial> open(const Settings& settings, const fs::path& folder,
                              std::unique_ptr<Variant> variant) const override {
    const auto* pipeline = dynamic_cast<const Pipeline*>(variant.get());
    if (pipeline == nullptr) throw InputError("a plug-in cannot add variants of `imaging`");
    return make_imaging_trial(*pipeline, settings, folder);
  }

 private:
  KernelInfo info_;
};

VariantInfo pipeline(std::string name, std::string idea, const VariantInfo& gridder, bool dense) {
  return {.name = std::move(name),
          .idea = std::move(idea),
          .parameters = {Parameter::choice("page_cache", {"cold", "warm"},
                                           "Whether a pass finds its input files in memory")},
          .threaded = true,
          .dispatches_isa = gridder.dispatches_isa,
          .kernel = "imaging",
          .precisions = gridder.precisions,
          .create = [&gridder, dense](const Settings&) {
            return std::make_unique<Pipeline>(gridder, dense);
          }};
}

}  // namespace

void add_imaging(Registry& registry, const gridding::FileReaders& readers) {
  registry.add(std::make_unique<ImagingKernel>(readers));
  registry.add(pipeline("reference", "The plain gridder, and FFTW's dense transform",
                        registry.variant("gridding", "reference"), true));
  registry.add(pipeline("tuned", "The default gridder and the pruned transform, as `image` runs",
                        registry.variant("gridding", "default"), false));
}

}  // namespace fringe::cli
