
#include <fmt/format.h>

#include <limits>

#include "kernels/common/difference.hpp"
#include "kernels/common/typed_kernel.hpp"
#include "kernels/psv/workload.hpp"
#include "support/parallel.hpp"

namespace fringe::psv {
namespace {

// Sines, cosines and a Gaussian's factor are not counted.
double textbook_flops(const PsvProblem& problem) {
  const double per_term =
      (problem.stokes_count() == 1 ? 5 : 17) + (problem.uvw_m_per_s.empty() ? 0 : 5);
  return static_cast<double>(problem.sources() * problem.rows()) *
         (6 + per_term * static_cast<double>(problem.channels()));
}

template <class Real>
class PsvTrial final : public TypedTrial<Predictor<Real>> {
  using Base = TypedTrial<Predictor<Real>>;
  using Base::settings_, Base::variant_;

 public:
  PsvTrial(const fs::path& folder, std::unique_ptr<Variant> variant, const Settings& settings)
      : Base(std::move(variant), settings),
        workload_(settings_),
        problem_(workload_.problem()),
        places_(checked_places(problem_)),
        answer_(places_.size() * problem_.correlations()),
        flux_jy_(problem_.flux_count()),
        visibilities_(problem_.visibility_count()) {
    StoredArrays(folder).read(std::span(answer_));
  }

  void prepare() override { variant_->prepare(problem_, settings_); }

  // Each pass gets fluxes of the other sign, so a variant that kept those of the pass before, or
  // its result, is wrong. So is one that leaves a visibility as it found it.
  void reset() override {
    sign_ = -sign_;
    std::ranges::transform(workload_.flux_jy, flux_jy_.begin(),
                           [&](double flux_jy) { return static_cast<Real>(sign_ * flux_jy); });
    constexpr Real poison = std::numeric_limits<Real>::quiet_NaN();
    parallel_ranges(visibilities_.size(), team_size(),
                    [&](std::size_t /*part*/, std::size_t begin, std::size_t end) {
                      std::fill(visibilities_.data() + begin, visibilities_.data() + end,
                                std::complex(poison, poison));
                    });
  }

  void run() override { variant_->run({flux_jy_.span(), {}, visibilities_.span()}); }

  Check check() const override {
    const std::size_t count = problem_.correlations();
    std::vector<Difference> parts(team_size());
    parallel_ranges(visibilities_.size(), parts.size(),
                    [&](std::size_t part, std::size_t begin, std::size_t end) {
                      for (std::size_t index = begin; index < end; ++index) {
                        const Complex value = visibilities_[index];
                        if (!std::isfinite(value.real() + value.imag()))
                          return parts[part].take_unchecked(value, index);
                      }
                    });
    Difference worst;
    for (const Difference& part : parts) worst.take(part);
    for (std::size_t k = 0; k < answer_.size(); ++k) {
      const std::size_t index = places_[k / count] * count + k % count;
      worst.take(visibilities_[index], sign_ * answer_[k], index);
    }
    return {.error = worst.relative(),
            .checked_fraction =
                static_cast<double>(answer_.size()) / static_cast<double>(visibilities_.size()),
            .worst = fmt::format("row {}, channel {}, correlation {}",
                                 worst.place / count / problem_.channels(),
                                 worst.place / count % problem_.channels(), worst.place % count)};
  }

  Work work() const override {
    const double flops = textbook_flops(problem_);
    const std::size_t bytes = problem_.directions.size_bytes() + problem_.shapes.size_bytes() +
                              problem_.uvw_m.size_bytes() + problem_.uvw_m_per_s.size_bytes() +
                              problem_.frequency_hz.size_bytes() +
                              problem_.channel_width_hz.size_bytes() +
                              flux_jy_.span().size_bytes() + 2 * visibilities_.span().size_bytes();
    return {.items = problem_.sources() * problem_.rows() * problem_.channels(),
            .flops = flops,
            .executed_flops = variant_->executed_flops().value_or(flops),
            .compulsory_bytes = static_cast<double>(bytes),
            .counters = variant_->counters()};
  }

 private:
  Workload workload_;
  PsvProblem problem_;
  std::vector<std::size_t> places_;
  std::vector<Complex> answer_;
  Buffer<Real> flux_jy_;  // What the variant sees.
  Buffer<std::complex<Real>> visibilities_;
  double sign_ = -1;
};

class PsvKernel final : public KernelBase {
 public:
  PsvKernel()
      : KernelBase({.name = "psv",
                    .summary = "Predicts visibilities by summing over a list of sources",
                    .items = "terms",
                    .default_variant = "recurrence",
                    .parameters = workload_parameters(),
                    .traits = {.size_parameters = {"sources", "rows", "channels"},
                               .length_parameter = "rows",
                               .model = "dft",
                               .demand = "source_terms"}}) {}

  InputSummary write_inputs(const Settings& settings, const fs::path& /*data*/,
                            const fs::path& folder) const override {
    const Workload workload(settings);
    const std::vector<Complex> answer =
        reference_answer(workload, checked_places(workload.problem()));
    store_arrays(folder, {std::as_bytes(std::span(answer))});
    return {};
  }

  std::unique_ptr<Trial> open(const Settings& settings, const fs::path& folder,
                              std::unique_ptr<Variant> variant) const override {
    return trial_in_precision<PsvTrial>(folder, std::move(variant), settings);
  }
};

}  // namespace

std::unique_ptr<Kernel> make_kernel() { return std::make_unique<PsvKernel>(); }

}  // namespace fringe::psv
