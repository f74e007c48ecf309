// A cube of dirty images, in double. Each band's visibilities are predicted from point sources for
// the snapshot's array, gridded by w-projection without weights, and transformed.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dataflow/pipelines/pipeline.hpp"
#include "fringe/psv.hpp"
#include "kernels/fft/plane.hpp"
#include "kernels/gridding/kernel.hpp"
#include "kernels/uv/coverage.hpp"
#include "kernels/uv/problem.hpp"
#include "model/convolution_kernels.hpp"
#include "model/snapshot.hpp"
#include "support/random.hpp"

namespace fringe::dataflow {
namespace {

constexpr double bandwidth_hz = 7.5e6;

std::string variant_of(const std::string& actor, bool on_gpu) {
  if (!on_gpu) return "default";
  if (actor == "predict") return "cuda-fused";
  return actor == "grid" ? "cuda-tiles" : "cuda-cufft";
}

// What the kernels hold for one band.
struct BandWork {
  std::span<const double> frequency_hz;
  std::vector<Footprint> footprints;
  std::vector<std::uint32_t> tiles;
  std::shared_ptr<Predictor<double>> predictor;
  std::shared_ptr<Gridder> gridder;
  std::shared_ptr<Fft> fft;
  std::unique_ptr<Grid> grid;
  std::unique_ptr<fft::Plane<double>> image;
};

class Imaging final : public Pipeline {
 public:
  explicit Imaging(const Values& parameters)
      : band_count_(parameter_within(parameters, "BANDS", 1, 1 << 16)),
        channels_(parameter_within(parameters, "CHANNELS", 1, 256)),
        stations_(parameter_within(parameters, "STATIONS", 2, max_stations)),
        sources_(parameter_within(parameters, "SOURCES", 1, 10'000'000)),
        support_(parameter_within(parameters, "SUPPORT", 1, KernelTable::max_support)),
        side_(parameter_within(parameters, "SIDE", 64, Grid::max_side)) {}

  std::vector<FifoSpec> fifos() const override {
    const Count bands = band_count_;
    return {{"sky", "predict", bands, 1, bands, Count{sources_} * channels_ * 8},
            {"predict", "grid", 1, 1, bands, visibilities() * 16, "visibilities"},
            {"grid", "fft", 1, 1, bands, pixels() * 16},
            {"fft", "cube", 1, bands, bands, pixels() * 8}};
  }

  std::vector<CostRule> cost_rules() const override {
    const auto set = [](const char* name, auto value) { return fmt::format("{}={}", name, value); };
    const std::string f64 = "precision=f64", stations = set("stations", stations_);
    const auto count = static_cast<double>(visibilities());
    // The sky is there from the start, and each image is made in its place.
    std::vector<CostRule> rules{{"sky"}, {"cube"}};
    for (const bool on_gpu : {false, true}) {
      rules.push_back({"predict",
                       on_gpu,
                       "psv",
                       variant_of("predict", on_gpu),
                       {f64, "stokes=i", "uneven=false", "gaussians=false", "smearing=false"},
                       {set("sources", sources_), set("rows", rows()), set("channels", channels_)},
                       "",
                       count * sources_});
      rules.push_back({"grid",
                       on_gpu,
                       "gridding",
                       variant_of("grid", on_gpu),
                       {f64, "method=w", set("support", support_)},
                       {stations, set("theta", theta())},
                       "",
                       count});
      rules.push_back({"fft",
                       on_gpu,
                       "fft",
                       variant_of("fft", on_gpu),
                       {f64},
                       {stations, set("theta", theta())},
                       "",
                       static_cast<double>(pixels())});
    }
    return rules;
  }

  Fire bind(const std::string& actor, bool on_gpu, int /*elements*/,
            const Choose& choose) override {
    if (actor == "sky" || actor == "cube") return [](const Firing& /*firing*/) {};
    if (bands_.empty()) observe();
    for (BandWork& band : bands_) prepare(actor, variant_of(actor, on_gpu), choose, band);
    if (actor == "predict") {
      return [this](const Firing& firing) {
        predict(bands_[firing.index], firing.output<Complex>(predicted));
      };
    }
    if (actor == "fft") return [this](const Firing& firing) { transform(bands_[firing.index]); };
    return [this](const Firing& firing) {
      grid(bands_[firing.index], firing.input<Complex>(predicted));
    };
  }

  double iterations() const override { return 1; }

  void reset() override {
    for (BandWork& band : bands_) {
      band.grid->clear();
      band.image->clear();
    }
  }

  std::vector<Dataset> outputs() override {
    cube_.resize(band_count_ * pixels());
    for (int band = 0; band < band_count_; ++band)
      bands_[band].image->read(0, cube_.span().subspan(band * pixels(), pixels()));
    const std::uint64_t bands = band_count_, side = side_;
    return {
        {"image", {bands, side, side}, cube_.span()},
        {"frequency_hz", {bands, frequency_hz_.size() / bands}, frequency_hz_},
        {"uvw_m", {uvw_m_.size(), 3}, {uvw_m_[0].data(), 3 * uvw_m_.size()}},
        {"directions", {directions_.size(), 3}, {directions_[0].data(), 3 * directions_.size()}}};
  }

  Reference reference(const Choose& choose) override {
    const auto cube = std::make_shared<Buffer<double>>(band_count_ * pixels());
    return {"reference", false, 1e-11, [this, choose, cube] {
              std::vector<Complex> values(visibilities());
              for (int index = 0; index < band_count_; ++index) {
                const BandWork& planned = bands_[index];
                BandWork band{planned.frequency_hz, planned.footprints, planned.tiles};
                for (const char* actor : {"predict", "grid", "fft"})
                  prepare(actor, "reference", choose, band);
                predict(band, values.data());
                grid(band, values.data());
                band.image->clear();
                transform(band);
                band.image->read(0, cube->span().subspan(index * pixels(), pixels()));
              }
              return std::span<const double>(cube->span());
            }};
  }

 private:
  static constexpr std::size_t predicted = 1;  // Its place in fifos().

  Count rows() const { return Count{stations_} * (stations_ - 1) / 2; }
  Count visibilities() const { return rows() * channels_; }
  Count pixels() const { return Count{side_} * side_; }
  double theta() const { return side_ / Snapshot::lambda; }

  void observe() {
    // An image is held three times: in its plane, in the cube and in the reference's cube.
    require_memory(
        band_count_ * (static_cast<double>(visibilities()) * 2 * uv::bytes_per_visibility +
                       24 * static_cast<double>(pixels())) +
            8.0 * sources_ * (channels_ + 3),
        "the visibilities and images of so many bands");
    const Snapshot snapshot(on_curved_earth(synthetic_layout(stations_, Snapshot::seed)));
    const std::vector<double> uvw_m = snapshot.quick().uvw_m;
    for (std::size_t at = 0; at < uvw_m.size(); at += 3)
      uvw_m_.push_back({uvw_m[at], uvw_m[at + 1], uvw_m[at + 2]});
    const int all_channels = band_count_ * channels_;
    for (int channel = 0; channel < all_channels; ++channel)
      frequency_hz_.push_back(Band().lowest_hz + bandwidth_hz * (channel + 0.5) / all_channels);
    const int reach = static_cast<int>(snapshot.largest_w() / Snapshot::plane_step) + 1;
    kernels_ = support_ == 1 ? single_tap()
                             : make_w_kernels(theta(), Snapshot::plane_w(-reach, reach), support_,
                                              Snapshot::oversampling);
    add_sources();
    bands_.resize(band_count_);
    for (int band = 0; band < band_count_; ++band) {
      bands_[band].frequency_hz = std::span(frequency_hz_).subspan(band * channels_, channels_);
      locate(bands_[band]);
    }
  }

  // Of 1 Jy each, on the centres of pixels in the inner half of the field.
  void add_sources() {
    Random random(Snapshot::seed);
    const auto draw = [&] {
      return std::round((random.uniform() - 0.5) * side_ / 2) / Snapshot::lambda;
    };
    for (int source = 0; source < sources_; ++source) {
      const double l = draw(), m = draw();
      directions_.push_back({l, m, std::sqrt(1 - l * l - m * m) - 1});
    }
    flux_jy_.assign(Count{sources_} * channels_, 1);
  }

  void locate(BandWork& band) const {
    uv::Locator locator(side_, Snapshot::lambda, kernels_);
    for (const PsvProblem::Vector& uvw_m : uvw_m_) {
      locator.locate(uvw_m.data(), band.frequency_hz, false);
      for (std::size_t n = 0; n < band.frequency_hz.size(); ++n) {
        if (locator.position(n).place != uv::Position::Place::inside)
          throw InputError("footprints leave the grid; raise SIDE or lower SUPPORT");
        band.footprints.push_back(locator.footprints()[n]);
      }
    }
    band.tiles = uv::covered_tiles(geometry_of(band));
  }

  Geometry geometry_of(const BandWork& band) const { return {side_, band.footprints, &kernels_}; }

  void prepare(const std::string& actor, const std::string& variant, const Choose& choose,
               BandWork& band) const {
    const Choice choice =
        choose(actor == "predict" ? "psv" : (actor == "grid" ? "gridding" : actor), variant, "f64");
    if (actor == "predict") {
      band.predictor = create<Predictor<double>>(choice);
      band.predictor->prepare(
          {.directions = directions_, .uvw_m = uvw_m_, .frequency_hz = band.frequency_hz},
          choice.settings);
    } else if (actor == "grid") {
      band.gridder = create<Gridder>(choice);
      band.grid = std::make_unique<Grid>(
          gridding::grid_for(*band.gridder, side_, band.tiles, choice.settings));
      band.gridder->prepare(geometry_of(band), choice.settings);
    } else {
      band.fft = create<Fft>(choice);
      band.image = std::make_unique<fft::Plane<double>>(side_, band.fft->layout());
      band.fft->prepare(band.image->array(), band.tiles, choice.settings);
    }
  }

  void predict(const BandWork& band, Complex* values) const {
    band.predictor->run({flux_jy_, {}, {values, band.footprints.size()}});
  }

  static void grid(const BandWork& band, const Complex* values) {
    band.gridder->run({values, band.footprints.size()}, *band.grid);
  }

  static void transform(const BandWork& band) {
    band.image->add(*band.grid);
    band.fft->run(*band.grid);
  }

  int band_count_, channels_, stations_, sources_, support_, side_;
  std::vector<PsvProblem::Vector> uvw_m_, directions_;
  std::vector<double> frequency_hz_, flux_jy_;
  KernelTable kernels_;
  std::vector<BandWork> bands_;
  Buffer<double> cube_;
};

}  // namespace

std::unique_ptr<Pipeline> make_imaging(const Values& parameters) {
  return std::make_unique<Imaging>(parameters);
}

}  // namespace fringe::dataflow
