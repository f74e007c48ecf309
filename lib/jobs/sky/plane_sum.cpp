#include "jobs/sky/plane_sum.hpp"

#include <set>

#include "kernels/wide_field/direct_sum.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

namespace fringe::jobs {
namespace {

// As many pixels as a few seconds of direct sums allow.
std::vector<std::uint64_t> sample_of(const ImageFrame& frame, std::uint64_t values) {
  const std::size_t count = std::clamp<std::uint64_t>((std::uint64_t{1} << 32) / values, 64, 512);
  std::set<std::uint64_t> places;
  Random random(1);
  while (places.size() < std::min(count, frame.pixels()))
    places.insert(random.below(frame.pixels()));
  return {places.begin(), places.end()};
}

}  // namespace

template <class Real>
PlaneSum<Real>::PlaneSum(const SkyMethod& method, const ImageFrame& frame, const AwTables* tables,
                         std::uint64_t values)
    : method_(method),
      frame_(frame),
      tables_(tables),
      epsilon_(method.epsilon.value_or(default_epsilon)) {
  if (method.uses_table) sample_ = sample_of(frame, values);
  expected_.resize(sample_.size());
  if (tables != nullptr) screens_ = tables->screens_at(sample_);
}

template <class Real>
void PlaneSum<Real>::add(const StokesBatch<Real>& batch) {
  WideFieldProblem problem = batch.problem(frame_, epsilon_);
  problem.screens = screens_;
  problem.screens.row_stations = batch.stations;
  Buffer<Real>& image = sum_.size() == 0 ? sum_ : part_;
  if (image.size() == 0)
    require_memory(static_cast<double>(frame_.pixels() * sizeof(Real)), "the image");
  image.resize(frame_.pixels());
  invert(problem, batch.values.span(), image.span());
  parallel_ranges(part_.size(), team_size(), [&](std::size_t, std::size_t n, std::size_t end) {
    for (; n < end; ++n) sum_[n] += part_[n];
  });
  if (sample_.empty()) return;
  const std::vector<Complex> sums = wide_field::direct_pixels(
      problem, batch.values.span(), std::span(std::as_const(sample_)), host_isas().back());
  for (std::size_t n = 0; n < sums.size(); ++n) expected_[n] += sums[n].real();
}

template <class Real>
void PlaneSum<Real>::invert(WideFieldProblem problem, std::span<const std::complex<Real>> values,
                            std::span<Real> image) {
  constexpr double loosest = 0.5, step = 1.5;
  if (tables_ != nullptr) return tables_->invert(method_.choice, problem, values, image);
  ChosenImager<Real> imager(method_.choice);
  while (true) {
    try {
      return imager.prepared(problem).invert(values, image);
    } catch (const Unsuited&) {
      if (!method_.uses_table || method_.epsilon || epsilon_ * step > loosest) throw;
    }
    epsilon_ *= step;
    problem.epsilon = epsilon_;
  }
}

template <class Real>
std::optional<double> PlaneSum<Real>::measured_error() const {
  if (sample_.empty()) return std::nullopt;
  double squares = 0, expected_squares = 0;
  for (std::size_t n = 0; n < sample_.size(); ++n) {
    squares += std::pow(sum_[sample_[n]] - expected_[n], 2);
    expected_squares += expected_[n] * expected_[n];
  }
  return expected_squares > 0 ? std::sqrt(squares / expected_squares) : 0;
}

template class PlaneSum<float>;
template class PlaneSum<double>;

}  // namespace fringe::jobs
