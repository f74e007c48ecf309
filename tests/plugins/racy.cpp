// Two threaded predictors of point sources. One has a data race that changes no visibility.
#include <numbers>

#include "fringe/psv.hpp"

namespace {

class ByRows final : public fringe::Predictor<double> {
 public:
  explicit ByRows(bool counts_rows) : counts_rows_(counts_rows) {}

  void prepare(const fringe::PsvProblem& problem, const fringe::Settings& /*settings*/) override {
    problem_ = problem;
  }

  void run(const fringe::PsvValues<double>& values) override {
    const std::size_t channels = problem_.channels();
#pragma omp parallel for schedule(static)
    for (std::size_t row = 0; row < problem_.rows(); ++row) {
      if (counts_rows_) ++rows_done_;
      for (std::size_t channel = 0; channel < channels; ++channel) {
        fringe::Complex sum = 0;
        for (std::size_t source = 0; source < problem_.sources(); ++source)
          sum += values.flux_jy[source * channels + channel] * phasor(row, channel, source);
        values.visibilities[row * channels + channel] = sum;
      }
    }
  }

 private:
  fringe::Complex phasor(std::size_t row, std::size_t channel, std::size_t source) const {
    double path_m = 0;
    for (int k = 0; k < 3; ++k) path_m += problem_.uvw_m[row][k] * problem_.directions[source][k];
    return std::polar(1.0, -2 * std::numbers::pi * path_m * problem_.frequency_hz[channel] /
                               fringe::PsvProblem::light_m_per_s);
  }

  bool counts_rows_;
  fringe::PsvProblem problem_;
  std::size_t rows_done_ = 0;
};

}  // namespace

FRINGE_REGISTER(registry) {
  for (const bool counts_rows : {false, true}) {
    registry.add(
        {.name = counts_rows ? "shared-count" : "own-sums",
         .idea = "A test of `races`",
         .threaded = true,
         .kernel = "psv",
         .precisions = {"f64"},
         .create = [=](const fringe::Settings&) { return std::make_unique<ByRows>(counts_rows); }});
  }
}
