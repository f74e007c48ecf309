#include "kernels/degridding/kernel.hpp"

#include <algorithm>

#include "fringe/error.hpp"
#include "kernels/degridding/answer.hpp"
#include "kernels/degridding/trial.hpp"
#include "kernels/uv/aw/with_beams.hpp"
#include "kernels/uv/inputs.hpp"
#include "support/parallel.hpp"

namespace fringe::degridding {
namespace {

class DegriddingKernel final : public uv::VisibilityKernel {
 public:
  explicit DegriddingKernel(uv::FileReaders readers)
      : VisibilityKernel(
            {.name = "degridding",
             .summary = "Reads visibilities off a random uv grid: the adjoint of gridding",
             .default_variant = "sorted-buckets",
             .default_depends_on = "method",
             .other_defaults = {{"aw", "aw-fft"}},
             .traits = uv::snapshot_traits()},
            std::move(readers)) {}

  InputSummary write_inputs(const Settings& settings, const std::filesystem::path& data,
                            const std::filesystem::path& folder) const override {
    const uv::Case made = make_case(problem_for(settings, data, uv::Direction::degridding));
    if (std::ranges::all_of(made.problem.values, [](Complex value) { return value == 0.0; })) {
      throw InputError(data.string() +
                       ": the reference values are all zero; give kernels that are not");
    }
    store_case(made, folder);
    return summary_of(made.problem);
  }

  std::unique_ptr<Trial> open(const Settings& settings, const std::filesystem::path& folder,
                              std::unique_ptr<Variant> variant) const override {
    return make_trial(uv::load_case(folder), std::move(variant), settings);
  }
};

}  // namespace

std::unique_ptr<Degridder> as_degridder(std::unique_ptr<Variant> variant, bool has_beams) {
  auto degridder = variant_as<Degridder>(std::move(variant));
  if (has_beams && !degridder->applies_beams()) return uv::with_beams(std::move(degridder));
  return degridder;
}

void copy_tiles(const Grid& from, std::span<const std::uint32_t> tiles, Complex factor, Grid& to) {
  parallel_for(tiles.size(), [&](std::size_t index) {
    const Grid::Box box = from.box_of(tiles[index]);
    for (int y = box.y; y < box.y + box.height; ++y) {
      const Complex* row = from.cell<double>(box.x, y);
      const auto put = [&]<class Real>(std::complex<Real>* out) {
        for (int x = 0; x < box.width; ++x) out[x] = std::complex<Real>(factor * row[x]);
      };
      if (to.precision() == Precision::f64) {
        put(to.cell<double>(box.x, y));
      } else {
        put(to.cell<float>(box.x, y));
      }
    }
  });
}

std::unique_ptr<Kernel> make_kernel(uv::FileReaders readers) {
  return std::make_unique<DegriddingKernel>(std::move(readers));
}

}  // namespace fringe::degridding
