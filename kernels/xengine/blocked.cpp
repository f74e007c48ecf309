// The reference's arithmetic on square blocks of baselines, whose sums stay in the first-level
// cache for all spectra. It loses to `tiled` because every term loads and stores its sum.
#include <algorithm>
#include <array>

#include "fringe/xengine.hpp"
#include "support/parallel.hpp"

namespace fringe::xengine {
namespace {

template <class Sample>
class Blocked final : public XEngine<Sample> {
  using Wide = std::conditional_t<std::is_integral_v<Sample>, std::int64_t, double>;
  using Factor = std::conditional_t<std::is_integral_v<Sample>, std::int16_t, double>;
  static constexpr std::size_t side = 32;

 public:
  void prepare(const XShape& shape, const Settings& /*settings*/) override { shape_ = shape; }

  void run(std::span<const Sample> samples, std::span<XSum<Sample>> visibilities) override {
    const std::size_t bands = (shape_.streams + side - 1) / side;
    parallel_for(shape_.channels * bands, [&](std::size_t task) {
      const std::size_t c = task / bands;
      const std::size_t first_j = (bands - 1 - task % bands) * side;  // The longest band first.
      for (std::size_t first_i = 0; first_i <= first_j; first_i += side) {
        sum_block(&samples[2 * c * shape_.streams * shape_.spectra], first_i, first_j,
                  &visibilities[2 * c * shape_.baselines()]);
      }
    });
  }

 private:
  void sum_block(const Sample* spectrum, std::size_t first_i, std::size_t first_j,
                 XSum<Sample>* out) const {
    const std::size_t streams = shape_.streams;
    const std::size_t rows = std::min(side, streams - first_j);
    const auto width = [&](std::size_t j) { return std::min(side, first_j + j + 1 - first_i); };
    std::array<std::array<Wide, side>, side> re{};
    std::array<std::array<Wide, side>, side> im{};
    std::array<Factor, side> a_re{};
    std::array<Factor, side> a_im{};
    for (int t = 0; t < shape_.spectra; ++t, spectrum += 2 * streams) {
      for (std::size_t i = 0; i < width(rows - 1); ++i) {
        a_re[i] = Factor{spectrum[2 * (first_i + i)]};
        a_im[i] = Factor{spectrum[2 * (first_i + i) + 1]};
      }
      for (std::size_t j = 0; j < rows; ++j) {
        const Factor b_re{spectrum[2 * (first_j + j)]};
        const Factor b_im{spectrum[2 * (first_j + j) + 1]};
        for (std::size_t i = 0; i < width(j); ++i) {
          re[j][i] += a_re[i] * b_re + a_im[i] * b_im;
          im[j][i] += a_im[i] * b_re - a_re[i] * b_im;
        }
      }
    }
    for (std::size_t j = 0; j < rows; ++j) {
      XSum<Sample>* row = out + 2 * XShape::baseline(first_i, first_j + j);
      for (std::size_t i = 0; i < width(j); ++i) {
        row[2 * i] = static_cast<XSum<Sample>>(re[j][i]);
        row[2 * i + 1] = first_i + i == first_j + j ? 0 : static_cast<XSum<Sample>>(im[j][i]);
      }
    }
  }

  XShape shape_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(xengine_variant<Blocked, double, float, std::int8_t>({
      .name = "blocked",
      .idea = "The definition, on blocks of baselines that stay in the first-level cache",
      .threaded = true,
  }));
}

}  // namespace fringe::xengine
