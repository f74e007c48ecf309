#include "kernels/fft/kernel.hpp"

#include <algorithm>

#include "fringe/error.hpp"
#include "kernels/fft/hermitian.hpp"
#include "kernels/gridding/answer.hpp"

namespace fringe::fft {
namespace {

class FftKernel final : public uv::VisibilityKernel {
 public:
  explicit FftKernel(uv::FileReaders readers)
      : VisibilityKernel(
            {.name = "fft",
             .summary = "Transforms the Hermitian grid of a gridding problem to its image",
             .items = "pixels",
             .default_variant = "sparse",
             .traits = {.size_parameters = {"lambda", "theta"},
                        .model = "fft",
                        .demand = "pixels"}},
            std::move(readers)) {
    parameter("theta").default_value = default_theta;
  }

  InputSummary write_inputs(const Settings& settings, const std::filesystem::path& data,
                            const std::filesystem::path& folder) const override {
    const uv::Problem problem = problem_for(settings, data, uv::Direction::gridding);
    store_case(case_of(problem, data), folder);
    return summary_of(problem);
  }

  std::unique_ptr<Trial> open(const Settings& settings, const std::filesystem::path& folder,
                              std::unique_ptr<Variant> variant) const override {
    return make_trial(load_case(folder), std::move(variant), settings);
  }
};

}  // namespace

Case case_of(const uv::Problem& problem, const std::filesystem::path& data) {
  Grid grid = made_hermitian(gridding::expected_grid(problem.geometry(), problem.values.span()));
  Sums expected = expected_sums(grid);
  if (std::ranges::count(expected.of_rows, 0.0) == grid.side()) {
    throw InputError(data.string() +
                     ": the reference image is all zeros, which leaves no scale for an error; give "
                     "visibilities and kernels that are not zero");
  }
  return {std::move(grid), std::move(expected)};
}

std::unique_ptr<Kernel> make_kernel(uv::FileReaders readers) {
  return std::make_unique<FftKernel>(std::move(readers));
}

}  // namespace fringe::fft
