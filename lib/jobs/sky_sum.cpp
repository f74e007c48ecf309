#include "jobs/sky_sum.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "fringe/error.hpp"
#include "kernels/common/typed_kernel.hpp"
#include "support/parallel.hpp"

namespace fringe::jobs {
namespace {

// These bound the memory: the visibilities that wait for their batch, and the fluxes and Jones
// elements that a variant is given at once.
constexpr std::size_t waiting_visibilities = 1 << 19;
constexpr std::size_t source_values = 1 << 22;

// Rows that share their channels.
struct Batch {
  // Rows that follow each other in the file.
  struct Stretch {
    std::uint64_t first_visibility;
    std::size_t visibilities;
  };

  std::vector<PsvProblem::Vector> uvw_m;
  std::vector<PsvProblem::Vector> uvw_m_per_s;
  std::vector<PsvProblem::JonesRow> jones_rows;
  std::vector<Stretch> stretches;
};

// Sums the whole sky for a batch, giving the variant a part of the sources at a time.
class SkySum {
 public:
  SkySum(const Scene& scene, const VariantInfo& variant, Settings settings)
      : scene_(scene), settings_(std::move(settings)), variant_(variant.create(settings_)) {
    const std::vector<SkySource>& sources = scene.sky.sources;
    is_polarised_ = std::ranges::any_of(sources, &SkySource::is_polarised);
    const bool has_shapes = std::ranges::any_of(sources, &SkySource::is_gaussian);
    for (const SkySource& source : sources) {
      directions_.push_back(direction_of(source.position, scene.centre));
      if (has_shapes) shapes_.push_back(source.shape);
    }
  }

  // [row][channel][4]
  std::vector<Complex> of(const Batch& batch, const std::vector<double>& frequency_hz) {
    const std::vector<double> width_hz(scene_.channel_width_hz > 0 ? frequency_hz.size() : 0,
                                       scene_.channel_width_hz);
    PsvProblem problem{.stokes = is_polarised_ ? PsvProblem::Stokes::full : PsvProblem::Stokes::i,
                       .feeds = scene_.feeds,
                       .directions = std::span(directions_).first(1),
                       .uvw_m = batch.uvw_m,
                       .frequency_hz = frequency_hz,
                       .uvw_m_per_s = batch.uvw_m_per_s,
                       .integration_s = scene_.integration_s,
                       .channel_width_hz = width_hz,
                       .jones_rows = batch.jones_rows};
    if (scene_.jones) {
      jones_channels_ = scene_.jones->channels_for(frequency_hz);
      problem.jones_times = scene_.jones->times();
      problem.jones_stations = scene_.jones->stations();
      problem.jones_channels = jones_channels_.size();
    }
    const std::size_t step =
        std::max<std::size_t>(1, source_values / (problem.flux_count() + problem.jones_count()));
    std::vector<Complex> sum(problem.rows() * problem.channels() * 4);
    for (std::size_t first = 0; first < directions_.size(); first += step) {
      const std::size_t count = std::min(step, directions_.size() - first);
      problem.directions = std::span(directions_).subspan(first, count);
      if (!shapes_.empty()) problem.shapes = std::span(shapes_).subspan(first, count);
      if (settings_.text("precision") == "f32") {
        add<float>(problem, first, sum);
      } else {
        add<double>(problem, first, sum);
      }
    }
    return sum;
  }

 private:
  template <class Real>
  void add(const PsvProblem& problem, std::size_t first, std::vector<Complex>& sum) {
    auto* const predictor = dynamic_cast<Predictor<Real>*>(variant_.get());
    if (predictor == nullptr) refuse_interface(typeid(Predictor<Real>));
    const std::vector<Real> flux_jy = fluxes<Real>(problem, first);
    const std::vector<std::complex<Real>> jones = matrices<Real>(problem, first);
    Buffer<std::complex<Real>> part(problem.visibility_count());
    predictor->prepare(problem, settings_);
    predictor->run({flux_jy, jones, part.span()});
    if (problem.correlations() == 4) {
      for (std::size_t k = 0; k < sum.size(); ++k) sum[k] += part[k];
      return;
    }
    for (std::size_t k = 0; k < part.size(); ++k) sum[4 * k + 3] = sum[4 * k] += part[k];
  }

  template <class Real>
  std::vector<Real> fluxes(const PsvProblem& problem, std::size_t first) const {
    const auto sources = std::span(scene_.sky.sources).subspan(first);
    const std::size_t count = problem.stokes_count();
    std::vector<Real> flux_jy(problem.flux_count());
    parallel_ranges(problem.sources(), team_size(),
                    [&](std::size_t /*part*/, std::size_t begin, std::size_t end) {
                      Real* out = flux_jy.data() + begin * problem.channels() * count;
                      for (const SkySource& source : sources.subspan(begin, end - begin)) {
                        for (const double hz : problem.frequency_hz)
                          out = std::copy_n(source.stokes_at(hz).begin(), count, out);
                      }
                    });
    for (std::size_t k = 0; k < flux_jy.size(); ++k) {
      if (std::isfinite(flux_jy[k])) continue;
      throw InputError(fmt::format(
          "{}: line {}: the flux at {} Hz is too large; check the spectrum and its frequency",
          scene_.sky.name, sources[k / count / problem.channels()].line,
          problem.frequency_hz[k / count % problem.channels()]));
    }
    return flux_jy;
  }

  template <class Real>
  std::vector<std::complex<Real>> matrices(const PsvProblem& problem, std::size_t first) const {
    std::vector<std::complex<Real>> jones;
    if (!scene_.jones) return jones;
    require_memory(static_cast<double>(problem.jones_count()) * sizeof(Complex), "Jones matrices");
    jones.reserve(problem.jones_count());
    for (std::size_t time = 0; time < problem.jones_times; ++time) {
      for (std::size_t source = first; source < first + problem.sources(); ++source) {
        for (std::size_t station = 0; station < problem.jones_stations; ++station) {
          for (const std::size_t channel : jones_channels_) {
            const auto matrix = scene_.jones->matrix(time, source, station, channel);
            jones.insert(jones.end(), matrix.begin(), matrix.end());
          }
        }
      }
    }
    return jones;
  }

  const Scene& scene_;
  Settings settings_;
  std::unique_ptr<Variant> variant_;
  bool is_polarised_ = false;
  std::vector<PsvProblem::Vector> directions_;
  std::vector<PsvProblem::Shape> shapes_;
  std::vector<std::size_t> jones_channels_;
};

// Gathers blocks by their channels, and writes their four values to `values` in the file's order.
class Batches {
 public:
  Batches(const Scene& scene, SkySum& sum, const File& values)
      : scene_(scene), sum_(sum), values_(values) {}

  void add(const VisibilityBlock& block) {
    Batch& batch = waiting_[block.frequency_hz];
    for (std::size_t row = 0; row < block.rows(); ++row) {
      const double* const at = &block.uvw_m[3 * row];
      batch.uvw_m.push_back({at[0], at[1], at[2]});
      if (scene_.integration_s > 0)
        batch.uvw_m_per_s.push_back(uvw_rate_m_per_s(batch.uvw_m.back(), scene_.centre.dec_rad));
      if (!scene_.jones) continue;
      batch.jones_rows.push_back(
          scene_.jones->row_for(block.antenna1[row], block.antenna2[row], block.time_mjd[row]));
    }
    batch.stretches.push_back({added_, block.rows() * block.channels()});
    added_ += batch.stretches.back().visibilities;
    if (added_ - done_ >= waiting_visibilities) flush();
  }

  void flush() {
    for (const auto& [frequency_hz, batch] : waiting_) {
      const std::vector<Complex> values = sum_.of(batch, frequency_hz);
      std::span rest(values);
      for (const Batch::Stretch& stretch : batch.stretches) {
        values_.write_at(stretch.first_visibility * 4 * sizeof(Complex),
                         std::as_bytes(rest.first(4 * stretch.visibilities)));
        rest = rest.subspan(4 * stretch.visibilities);
      }
    }
    waiting_.clear();
    done_ = added_;
  }

  std::uint64_t visibilities() const { return done_; }

 private:
  const Scene& scene_;
  SkySum& sum_;
  const File& values_;
  std::map<std::vector<double>, Batch> waiting_;
  std::uint64_t added_ = 0;
  std::uint64_t done_ = 0;
};

void check(const VisibilityBlock& block, const std::string& name) {
  for (const double hz : block.frequency_hz) {
    if (!std::isfinite(hz) || hz <= 0)
      throw InputError(fmt::format("{}: a frequency is {}; all must be positive", name, hz));
  }
  for (const double metres : block.uvw_m) {
    if (!std::isfinite(metres))
      throw InputError(fmt::format("{}: a uvw coordinate is {}; remove its row", name, metres));
  }
}

}  // namespace

std::uint64_t predict_values(const Scene& scene, const VisibilitySource& source,
                             const VariantInfo& variant, const Settings& settings,
                             const File& values) {
  SkySum sum(scene, variant, settings);
  Batches batches(scene, sum, values);
  source.read([&](const VisibilityBlock& block) {
    check(block, source.name);
    batches.add(block);
  });
  batches.flush();
  return batches.visibilities();
}

}  // namespace fringe::jobs
