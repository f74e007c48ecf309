#include "kernels/gridding/kernel.hpp"

#include "fringe/error.hpp"
#include "kernels/gridding/answer.hpp"
#include "kernels/gridding/trial.hpp"

namespace fringe::gridding {
namespace {

class GriddingKernel final : public VisibilityKernel {
 public:
  explicit GriddingKernel(FileReaders readers)
      : VisibilityKernel(
            {.name = "gridding",
             .summary = "Adds visibilities to a uv grid, by simple imaging, w- or Aw-projection",
             .default_variant = "sorted-buckets",
             .default_depends_on = "method",
             .other_defaults = {{"aw", "aw-fft"}}},
            std::move(readers)) {}

  InputSummary write_inputs(const Settings& settings, const std::filesystem::path& data,
                            const std::filesystem::path& folder) const override {
    Problem problem = problem_for(settings, data, Direction::gridding);
    std::vector<std::uint32_t> unchecked = tiles_left_unchecked(problem.geometry());
    Grid expected = expected_grid(problem.geometry(), problem.values.span(), unchecked);
    if (expected.occupied_tiles().empty()) {
      throw InputError(data.string() +
                       ": the right grid is all zeros, so a variant that did nothing "
                       "would pass; give visibilities and kernels that are not zero");
    }
    InputSummary summary = summary_of(problem);
    store_case({std::move(problem), std::move(expected), std::move(unchecked)}, folder);
    return summary;
  }

  std::unique_ptr<Trial> open(const Settings& settings, const std::filesystem::path& folder,
                              std::unique_ptr<Variant> variant) const override {
    return make_trial(load_case(folder), std::move(variant), settings);
  }
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(FileReaders readers) {
  return std::make_unique<GriddingKernel>(std::move(readers));
}

}  // namespace fringe::gridding
