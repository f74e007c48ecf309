#include "kernels/degridding/kernel.hpp"

#include <algorithm>
#include <limits>

#include "fringe/error.hpp"
#include "kernels/degridding/answer.hpp"
#include "kernels/uv/aw/with_beams.hpp"
#include "kernels/uv/inputs.hpp"
#include "kernels/uv/work.hpp"
#include "support/parallel.hpp"

namespace fringe::degridding {
namespace {

class DegriddingTrial final : public TypedTrial<Degridder> {
 public:
  DegriddingTrial(uv::Case inputs, std::unique_ptr<Variant> variant, Settings settings)
      : TypedTrial(as_degridder(std::move(variant), inputs.problem.kernels.beams.has_value()),
                   std::move(settings)),
        case_(std::move(inputs)),
        geometry_(case_.problem.geometry()),
        tiles_(case_.grid.occupied_tiles()),
        grid_(geometry_.grid_side, precision_of(settings_), variant_->storage()),
        values_(geometry_.footprints.size()) {
    grid_.reserve(tiles_);
  }

  void prepare() override { variant_->prepare(geometry_, settings_); }

  // Each pass gets the grid times i, and values of NaN. A variant that kept anything of the pass
  // before, or that leaves a value unset, is then wrong.
  void reset() override {
    factor_ *= Complex(0, 1);
    copy_tiles(case_.grid, tiles_, factor_, grid_);
    parallel_ranges(values_.size(), team_size(),
                    [&](std::size_t, std::size_t begin, std::size_t end) {
                      std::fill(values_.begin() + begin, values_.begin() + end,
                                std::numeric_limits<double>::quiet_NaN());
                    });
  }

  void run() override { variant_->run(grid_, values_.span()); }

  Check check() const override { return compare_values(values_.span(), case_, factor_); }

  Work work() const override { return uv::work_of(*variant_, geometry_, grid_.precision(), 1); }

 private:
  uv::Case case_;
  Geometry geometry_;
  std::vector<std::uint32_t> tiles_;
  Grid grid_;
  Buffer<Complex> values_;
  Complex factor_ = 1;
};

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
    return std::make_unique<DegriddingTrial>(uv::load_case(folder), std::move(variant), settings);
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
