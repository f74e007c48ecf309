#include <fmt/format.h>

#include <deque>
#include <limits>
#include <numeric>
#include <set>

#include "kernels/common/difference.hpp"
#include "kernels/common/typed_kernel.hpp"
#include "kernels/common/weighted_sums.hpp"
#include "kernels/psv/workload.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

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
  // Without a folder it works the answer out.
  PsvTrial(const fs::path& folder, std::unique_ptr<Variant> variant, const Settings& settings)
      : Base(std::move(variant), settings),
        workload_(settings_),
        problem_(workload_.problem()),
        places_(checked_places(problem_)),
        answer_(places_.size() * problem_.correlations()),
        flux_jy_(problem_.flux_count()),
        visibilities_(problem_.visibility_count()) {
    if (folder.empty()) {
      answer_ = reference_answer(workload_, places_);
    } else {
      StoredArrays(folder).read(std::span(answer_));
    }
  }

  void prepare() override { variant_->prepare(problem_, settings_); }

  // Each pass gets fluxes of the other sign, so a variant that kept those of the pass before, or
  // its result, is wrong. So is one that leaves a visibility as it found it.
  void reset() override {
    if (is_sampled()) widen_sample();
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
    Check check = described(compare(places_, answer_));
    check.checked_fraction =
        static_cast<double>(answer_.size()) / static_cast<double>(visibilities_.size());
    if (!is_sampled()) return check;
    const auto add = [&](WeightedSums& sums, std::size_t n, std::size_t end) {
      for (; n < end; ++n) sums.add(n, visibilities_[n]);
    };
    keep_worse(check, first_pass_.compare(WeightedSums::of(visibilities_.size(), add), sign_),
               "visibilities outside the sample");
    return check;
  }

  // The answer for a few sources is cheap everywhere, and the variant still sums them all.
  Check check_every_output() override {
    if (!is_sampled()) return {};
    const std::size_t all = problem_.rows() * problem_.channels();
    const std::size_t each = problem_.flux_count() / problem_.sources();
    std::vector<double> flux_jy(problem_.flux_count());
    for (std::size_t lit = 0; lit < std::clamp<std::size_t>((1 << 21) / all, 1, 4); ++lit) {
      const std::size_t first = each * random_.below(problem_.sources());
      std::copy_n(&workload_.flux_jy[first], each, &flux_jy[first]);
    }
    workload_.flux_jy = std::move(flux_jy);
    reset();
    run();
    Difference worst;
    std::vector<std::size_t> places;
    for (std::size_t first = 0; first < all; first += places.size()) {
      places.resize(std::min<std::size_t>(all - first, 1 << 16));
      std::iota(places.begin(), places.end(), first);
      worst.take(compare(places, reference_answer(workload_, places)));
    }
    Check check;
    keep_worse(check, described(worst), "with all but a few sources dark");
    return check;
  }

  // What `predict` does: batches of different sizes, each with arrays of its own.
  Check check_promises(std::unique_ptr<Variant> fresh) override {
    variant_.reset();
    std::deque<PsvTrial> batches;
    Check worst;
    for (const std::int64_t size : {1, 2}) {
      Settings settings = settings_;
      settings.set("seed", settings.integer("seed") + size);
      for (const char* name : {"sources", "rows"})
        settings.set(name, std::min(settings.integer(name), 16 * size));
      PsvTrial& batch = batches.emplace_back(fs::path(), std::move(fresh), settings);
      batch.prepare();
      keep_worse(worst, checked_pass(batch),
                 size == 1 ? "on a small batch" : "a second prepare() must start a new batch");
      const auto old = std::pair(relocate(batch.flux_jy_), relocate(batch.visibilities_));
      keep_worse(worst, checked_pass(batch), "run() must use the arrays that it is given");
      if (is_plain_fault(worst)) break;
      fresh = std::move(batch.variant_);
    }
    return worst;
  }

  std::vector<NamedArray> named_arrays() const override {
    return {{"the fluxes", flux_jy_.data()}, {"the visibilities", visibilities_.data()}};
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
  bool is_sampled() const { return answer_.size() < visibilities_.size(); }

  // Each pass is checked at some more places, which no variant can foresee.
  void widen_sample() {
    const std::size_t stored = places_.size() - drawn_.size();
    std::vector<std::size_t> more;
    for (std::size_t n = 0; n < (1 << 15) / problem_.sources() + 2; ++n) {
      const std::size_t place = random_.below(problem_.rows() * problem_.channels());
      if (!std::ranges::binary_search(std::span(places_).first(stored), place) &&
          drawn_.insert(place).second)
        more.push_back(place);
    }
    places_.insert(places_.end(), more.begin(), more.end());
    std::ranges::copy(reference_answer(workload_, more), std::back_inserter(answer_));
  }

  Difference compare(std::span<const std::size_t> places, std::span<const Complex> answer) const {
    const std::size_t count = problem_.correlations();
    Difference worst;
    for (std::size_t k = 0; k < answer.size(); ++k) {
      const std::size_t index = places[k / count] * count + k % count;
      worst.take(visibilities_[index], sign_ * answer[k], index);
    }
    return worst;
  }

  Check described(const Difference& worst) const {
    const std::size_t count = problem_.correlations();
    return {.error = worst.relative(),
            .worst = fmt::format("row {}, channel {}, correlation {}",
                                 worst.place / count / problem_.channels(),
                                 worst.place / count % problem_.channels(), worst.place % count)};
  }

  Workload workload_;
  PsvProblem problem_;
  std::vector<std::size_t> places_;
  std::vector<Complex> answer_;
  Buffer<Real> flux_jy_;  // What the variant sees.
  Buffer<std::complex<Real>> visibilities_;
  double sign_ = -1;
  Random random_{std::random_device()()};
  std::set<std::size_t> drawn_;  // The places after the stored ones.
  mutable FirstPass first_pass_;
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
