#include "jobs/sky/model_sum.hpp"

#include "jobs/sky/imagers.hpp"
#include "kernels/wide_field/observation.hpp"

namespace fringe::jobs {
namespace {

template <class Real>
class ModelSum {
 public:
  ModelSum(const ModelScene& scene, const Choice& imager, const File& values)
      : scene_(scene),
        imager_(imager),
        file_(values),
        axes_(axes_at(scene.model.centre, scene.centre)),
        offset_(direction_of(scene.model.centre, scene.centre)) {
    const TangentAxes tangent = axes_;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const auto [east, north] = scene.model.axes.at(axis);
      for (std::size_t n = 0; n < 3; ++n)
        axes_.at(axis).at(n) = east * tangent[0].at(n) + north * tangent[1].at(n);
    }
    start_batch();
  }

  void add(const VisibilityBlock& block) {
    constexpr std::size_t batch_values = 1 << 24, values_like_a_model_row = 4;
    const std::uint32_t band = rows_.band_of(block.frequency_hz);
    for (std::size_t row = 0; row < block.rows(); ++row) {
      const PsvProblem::Vector uvw_m{block.uvw_m[3 * row], block.uvw_m[3 * row + 1],
                                     block.uvw_m[3 * row + 2]};
      rows_.add_row(along(axes_, uvw_m), band);
      paths_m_.push_back(along({offset_}, uvw_m)[0]);
    }
    held_ += block.rows() * (block.channels() + values_like_a_model_row);
    if (held_ >= batch_values) flush();
  }

  void flush() {
    if (held_ == 0) return;
    WideFieldProblem problem = rows_.problem(wide_field::Direction::predict, scene_.epsilon);
    require_memory(
        static_cast<double>(sizeof(Real) *
                            (problem.pixels() + 2 * problem.values * scene_.model.planes.size())),
        "a batch of values");
    WideFieldImager<Real>& imager = imager_.prepared(problem);
    Buffer<Real> image(problem.pixels());
    for (const auto& [stokes, pixels] : scene_.model.planes) {
      std::ranges::transform(pixels, image.begin(),
                             [](double pixel) { return static_cast<Real>(pixel); });
      Buffer<std::complex<Real>>& values = stokes_values_[stokes];
      values.resize(problem.values);
      imager.predict(image.span(), values.span());
    }
    write(problem);
    start_batch();
  }

 private:
  void start_batch() {
    const ImageFrame& frame = scene_.model.frame;
    rows_ = {frame.width, frame.height, frame.pixel_rad};
    paths_m_.clear();
    held_ = 0;
  }

  // Each value is turned from the model's centre to the file's.
  void write(const WideFieldProblem& problem) {
    constexpr std::size_t written_together = 1 << 16;
    std::vector<std::array<Complex, 4>> factors;
    for (const std::string& label : scene_.polarisations)
      factors.push_back(stokes_factors(label).value());
    std::vector<Complex> out;
    for (std::size_t row = 0, index = 0; row < problem.rows(); ++row) {
      for (const double hertz : problem.channels_of(row)) {
        const Complex turn = wide_field::turned(-paths_m_[row] * hertz / speed_of_light_m_per_s);
        for (const std::array<Complex, 4>& of_label : factors) {
          Complex sum = 0;
          for (const auto& [stokes, values] : stokes_values_)
            sum += of_label.at(stokes) * Complex(values[index]);
          out.push_back(sum * turn);
        }
        ++index;
      }
      if (out.size() < written_together && row + 1 < problem.rows()) continue;
      file_.write_at(written_bytes_, std::as_bytes(std::span(out)));
      written_bytes_ += out.size() * sizeof(Complex);
      out.clear();
    }
  }

  const ModelScene& scene_;
  ChosenImager<Real> imager_;
  const File& file_;
  TangentAxes axes_;  // Along the model's rows and columns, and outwards.
  PsvProblem::Vector offset_;
  wide_field::Observation rows_{0, 0, 0};
  std::vector<double> paths_m_;  // Of each row, towards the model's centre.
  std::size_t held_ = 0;
  std::map<int, Buffer<std::complex<Real>>> stokes_values_;
  std::uint64_t written_bytes_ = 0;
};

}  // namespace

void predict_model(const ModelScene& scene, const VisibilitySource& source, Choice& imager,
                   const File& values) {
  in_precision_that_serves(imager, [&]<class Real>(Real) {
    ModelSum<Real> sum(scene, imager, values);
    source.read([&](const VisibilityBlock& block) { sum.add(block); });
    sum.flush();
  });
}

}  // namespace fringe::jobs
