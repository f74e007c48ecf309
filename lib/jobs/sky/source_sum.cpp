#include "jobs/sky/source_sum.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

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
  std::vector<PsvProblem::Vector> uvw_change_m;  // Over the integration.
  std::vector<PsvProblem::JonesRow> jones_rows;
  std::vector<Stretch> stretches;
};

struct Channels {
  std::vector<double> frequency_hz;
  std::vector<double> width_hz;
  bool operator<(const Channels& other) const {
    return std::tie(frequency_hz, width_hz) < std::tie(other.frequency_hz, other.width_hz);
  }
};

// Sums the whole sky for a batch, giving the variant a part of the sources at a time.
class SkySum {
 public:
  SkySum(const Scene& scene, const VariantInfo& variant, Settings settings)
      : scene_(scene), settings_(std::move(settings)), variant_(variant.create(settings_)) {
    const std::vector<SkySource>& sources = scene.sky.sources;
    is_polarised_ = std::ranges::any_of(sources, &SkySource::is_polarised);
    const bool has_shapes = std::ranges::any_of(sources, &SkySource::is_gaussian);
    order_.resize(sources.size());
    std::iota(order_.begin(), order_.end(), 0);
    const auto is_plain = [&](std::size_t index) {
      return !sources[index].is_shape_local || !sources[index].is_gaussian();
    };
    plain_count_ = std::stable_partition(order_.begin(), order_.end(), is_plain) - order_.begin();
    for (const std::size_t index : order_) {
      directions_.push_back(direction_of(sources[index].position, scene.centre));
      if (has_shapes) shapes_.push_back(sources[index].shape);
    }
  }

  // [row][channel][4]
  std::vector<Complex> of(const Batch& batch, const Channels& channels) {
    PsvProblem problem{.stokes = is_polarised_ ? PsvProblem::Stokes::full : PsvProblem::Stokes::i,
                       .feeds = scene_.feeds,
                       .directions = std::span(directions_).first(1),
                       .uvw_m = batch.uvw_m,
                       .frequency_hz = channels.frequency_hz,
                       .uvw_m_per_s = batch.uvw_change_m,
                       .integration_s = batch.uvw_change_m.empty() ? 0.0 : 1.0,
                       .channel_width_hz = channels.width_hz,
                       .jones_rows = batch.jones_rows};
    if (scene_.jones) {
      jones_channels_ = scene_.jones->channels_for(channels.frequency_hz);
      problem.jones_times = scene_.jones->times();
      problem.jones_stations = scene_.jones->stations();
      problem.jones_channels = jones_channels_.size();
    }
    const std::size_t step =
        std::max<std::size_t>(1, source_values / (problem.flux_count() + problem.jones_count()));
    std::vector<Complex> sum(problem.rows() * problem.channels() * 4);
    for (std::size_t first = 0; first < plain_count_; first += step) {
      const std::size_t count = std::min(step, plain_count_ - first);
      problem.directions = std::span(directions_).subspan(first, count);
      if (!shapes_.empty()) problem.shapes = std::span(shapes_).subspan(first, count);
      add_part(problem, first, sum);
    }
    for (std::size_t place = plain_count_; place < order_.size(); ++place)
      add_local(problem, place, sum);
    return sum;
  }

 private:
  const SkySource& source_at(std::size_t place) const { return scene_.sky.sources[order_[place]]; }

  // A variant lays a Gaussian in the plane of u and v, so the axes are turned to face the source.
  void add_local(PsvProblem problem, std::size_t place, std::vector<Complex>& sum) {
    const TangentAxes axes = axes_at(source_at(place).position, scene_.centre);
    const auto turned = [&](std::span<const PsvProblem::Vector> vectors) {
      std::vector<PsvProblem::Vector> all(vectors.size());
      std::ranges::transform(vectors, all.begin(),
                             [&](const auto& each) { return along(axes, each); });
      return all;
    };
    const auto direction = turned(std::span(directions_).subspan(place, 1));
    const auto uvw_m = turned(problem.uvw_m), uvw_m_per_s = turned(problem.uvw_m_per_s);
    problem.directions = direction;
    problem.uvw_m = uvw_m;
    problem.uvw_m_per_s = uvw_m_per_s;
    problem.shapes = std::span(shapes_).subspan(place, 1);
    add_part(problem, place, sum);
  }

  void add_part(const PsvProblem& problem, std::size_t first, std::vector<Complex>& sum) {
    precision_of(settings_) == Precision::f32 ? add<float>(problem, first, sum)
                                              : add<double>(problem, first, sum);
  }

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
    const std::size_t count = problem.stokes_count();
    std::vector<Real> flux_jy(problem.flux_count());
    parallel_ranges(problem.sources(), team_size(),
                    [&](std::size_t /*part*/, std::size_t begin, std::size_t end) {
                      Real* out = flux_jy.data() + begin * problem.channels() * count;
                      for (std::size_t n = begin; n < end; ++n) {
                        for (const double hz : problem.frequency_hz)
                          out = std::copy_n(source_at(first + n).stokes_at(hz).begin(), count, out);
                      }
                    });
    for (std::size_t k = 0; k < flux_jy.size(); ++k) {
      if (std::isfinite(flux_jy[k])) continue;
      throw InputError(fmt::format(
          "{}: line {}: the flux at {} Hz is too large; check the spectrum and its frequency",
          scene_.sky.name, source_at(first + k / count / problem.channels()).line,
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
            const auto matrix = scene_.jones->matrix(time, order_[source], station, channel);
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
  // The sources in the order of the next two. Those with a local shape come after the plain ones.
  std::vector<std::size_t> order_;
  std::size_t plain_count_ = 0;
  std::vector<PsvProblem::Vector> directions_;
  std::vector<PsvProblem::Shape> shapes_;
  std::vector<std::size_t> jones_channels_;
};

// Gathers blocks by their channels, and writes their values to `values` in the file's order.
class Batches {
 public:
  Batches(const Scene& scene, std::string name, SkySum& sum, const File& values)
      : scene_(scene), name_(std::move(name)), sum_(sum), values_(values) {}

  void add(const VisibilityBlock& block) {
    Batch& batch = waiting_[{block.frequency_hz,
                             widths(scene_.channel_width_hz, block.channel_width_hz,
                                    block.channels(), "channel widths", "--channel-width")}];
    const std::vector<double> integration_s =
        widths(scene_.integration_s, block.integration_s, block.rows(), "integration times",
               "--integration");
    for (std::size_t row = 0; row < block.rows(); ++row) {
      const double* const at = &block.uvw_m[3 * row];
      batch.uvw_m.push_back({at[0], at[1], at[2]});
      if (!integration_s.empty()) {
        batch.uvw_change_m.push_back(uvw_rate_m_per_s(batch.uvw_m.back(), scene_.centre.dec_rad));
        for (double& metres : batch.uvw_change_m.back()) metres *= integration_s[row];
      }
      if (!scene_.jones) continue;
      batch.jones_rows.push_back(
          scene_.jones->row_for(block.antenna1[row], block.antenna2[row], block.time_mjd[row]));
    }
    batch.stretches.push_back({added_, block.rows() * block.channels()});
    added_ += batch.stretches.back().visibilities;
    if (added_ - done_ >= waiting_visibilities) flush();
  }

  void flush() {
    const std::size_t depth = scene_.polarisations.size();
    for (const auto& [channels, batch] : waiting_) {
      const std::vector<Complex> values = labelled(sum_.of(batch, channels));
      std::span rest(values);
      for (const Batch::Stretch& stretch : batch.stretches) {
        values_.write_at(stretch.first_visibility * depth * sizeof(Complex),
                         std::as_bytes(rest.first(depth * stretch.visibilities)));
        rest = rest.subspan(depth * stretch.visibilities);
      }
    }
    waiting_.clear();
    done_ = added_;
  }

 private:
  // One for each of `count`, or none without smearing.
  std::vector<double> widths(std::optional<double> given, const std::vector<double>& own,
                             std::size_t count, const char* what, const char* option) const {
    if (given) return std::vector(*given > 0 ? count : 0, *given);
    if (own.empty() ||
        !std::ranges::all_of(own, [](double x) { return x >= 0 && std::isfinite(x); }))
      throw InputError(fmt::format("{}: has no usable {}; convert the set again, or give {}", name_,
                                   what, option));
    return own;
  }

  // From the four correlations of each visibility to the scene's polarisations.
  std::vector<Complex> labelled(std::vector<Complex> sums) const {
    const Polarisations four = four_correlations(scene_.feeds == PsvProblem::Feeds::circular);
    if (scene_.polarisations == four) return sums;
    const std::size_t depth = scene_.polarisations.size();
    std::vector<Complex> values(sums.size() / 4 * depth);
    for (std::size_t place = 0; place < depth; ++place) {
      const std::string& label = scene_.polarisations[place];
      const std::size_t index = std::ranges::find(four, label) - four.begin();
      const StokesSum stokes(four, index < 4 ? 'I' : label[0]);
      for (std::size_t n = 0; 4 * n < sums.size(); ++n)
        values[n * depth + place] = index < 4 ? sums[4 * n + index] : stokes.of(&sums[4 * n]);
    }
    return values;
  }

  const Scene& scene_;
  std::string name_;
  SkySum& sum_;
  const File& values_;
  std::map<Channels, Batch> waiting_;
  std::uint64_t added_ = 0;
  std::uint64_t done_ = 0;
};

}  // namespace

void predict_sources(const Scene& scene, const VisibilitySource& source, const Choice& predictor,
                     const File& values) {
  SkySum sum(scene, *predictor.variant, predictor.settings);
  Batches batches(scene, source.name, sum, values);
  source.read([&](const VisibilityBlock& block) { batches.add(block); });
  batches.flush();
}

}  // namespace fringe::jobs
