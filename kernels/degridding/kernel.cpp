#include "kernels/degridding/kernel.hpp"

#include <algorithm>

#include "fringe/error.hpp"
#include "kernels/degridding/answer.hpp"
#include "kernels/degridding/trial.hpp"

namespace fringe::degridding {
namespace {

class DegriddingKernel final : public gridding::VisibilityKernel {
 public:
  explicit DegriddingKernel(gridding::FileReaders readers)
      : VisibilityKernel(
            {.name = "degridding",
             .summary = "Reads visibilities off a random uv grid: the adjoint of gridding",
             .default_variant = "sorted-buckets",
             .default_depends_on = "method",
             .other_defaults = {{"aw", "aw-fft"}}},
            std::move(readers)) {}

  InputSummary write_inputs(const Settings& settings, const std::filesystem::path& data,
                            const std::filesystem::path& folder) const override {
    const gridding::Case made =
        make_case(problem_for(settings, data, gridding::Direction::degridding));
    if (std::ranges::all_of(made.problem.values, [](Complex value) { return value == 0.0; })) {
      throw InputError(data.string() +
                       ": the right values are all zero; give kernels that are not");
    }
    store_case(made, folder);
    return summary_of(made.problem);
  }

  std::unique_ptr<Trial> open(const Settings& settings, const std::filesystem::path& folder,
                              std::unique_ptr<Variant> variant) const override {
    return degridding::make_trial(gridding::load_case(folder), std::move(variant), settings);
  }
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(gridding::FileReaders readers) {
  return std::make_unique<DegriddingKernel>(std::move(readers));
}

}  // namespace fringe::degridding
