// The direct sum, with a sine and a cosine in double for every pixel and visibility. It is right to
// rounding on any field, and loses on all but the smallest problems.
#include <fmt/format.h>

#include <numeric>

#include "fringe/error.hpp"
#include "kernels/wide_field/direct_sum.hpp"

namespace fringe::wide_field {
namespace {

constexpr double most_terms = 1e10;  // Some seconds for each pass.

template <class Real>
class Reference final : public WideFieldImager<Real> {
 public:
  bool applies_screens() const override { return true; }

  void prepare(const WideFieldProblem& problem, const Settings& settings) override {
    problem_ = problem;
    isa_ = isa_named(settings.text("isa"));
    if (terms() > most_terms) {
      throw Unsuited(fmt::format(
          "the direct sum has {:.1e} terms, beyond its limit of {:.0e}; lower stations or theta",
          terms(), most_terms));
    }
    if (problem.epsilon < 2 * std::numeric_limits<Real>::epsilon())
      throw Unsuited(fmt::format("a float cannot hold a result to epsilon={}; use precision=f64",
                                 problem.epsilon));
  }

  void invert(std::span<const std::complex<Real>> values, std::span<Real> image) override {
    for_places(image.size(), [&](std::span<const std::uint64_t> places) {
      std::ranges::transform(direct_pixels(problem_, values, places, isa_), &image[places[0]],
                             [](Complex pixel) { return static_cast<Real>(pixel.real()); });
    });
  }

  void predict(std::span<const Real> image, std::span<std::complex<Real>> values) override {
    for_places(values.size(), [&](std::span<const std::uint64_t> places) {
      std::ranges::transform(direct_values(problem_, image, places, isa_), &values[places[0]],
                             [](Complex value) { return std::complex<Real>(value); });
    });
  }

 private:
  double terms() const {
    return static_cast<double>(problem_.values) * static_cast<double>(problem_.pixels());
  }

  template <class Use>
  static void for_places(std::size_t count, const Use& use) {
    std::vector<std::uint64_t> places;
    for (std::size_t first = 0; first < count; first += places.size()) {
      places.resize(std::min<std::size_t>(count - first, 1 << 16));
      std::iota(places.begin(), places.end(), first);
      use(places);
    }
  }

  WideFieldProblem problem_;
  Isa isa_ = Isa::baseline;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(wide_field_imager<Reference>({
      .name = "reference",
      .idea = "The direct sum over every pixel and visibility",
      .threaded = true,
      .dispatches_isa = true,
  }));
}

}  // namespace fringe::wide_field
