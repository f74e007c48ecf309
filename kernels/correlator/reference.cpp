// The definition, one block at a time: the library's sine and cosine for every sample and channel,
// and a loop over all the sums for every block. It shares only unpacking and FFTW with `tuned`.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "fringe/buffer.hpp"
#include "fringe/geometry.hpp"
#include "kernels/correlator/kernel.hpp"
#include "kernels/correlator/stages.hpp"
#include "support/stopwatch.hpp"

namespace fringe::correlator {
namespace {

template <class Real>
class Reference final : public FxVariant {
  using Complex = std::complex<Real>;

 public:
  void prepare(const Problem& problem, const Settings& /*settings*/) override {
    problem_ = problem;
    transform_ = plan_transform<Real>(problem, false);
    samples_.resize(problem.length);
    block_.resize(2 * problem.length);
    spectrum_.resize(2 * problem.length + 2);
    spectra_.resize(static_cast<std::size_t>(problem.channels()) * problem.voltages.streams);
  }

  void run(PackedSource& source, std::span<double> visibilities) override {
    correlate(source, visibilities);
  }

  void correlate(VoltageSource& source, std::span<double> visibilities) {
    watch_.lap();
    std::ranges::fill(visibilities, 0.0);
    const int streams = problem_.voltages.streams;
    std::vector<Interval> intervals(streams);
    std::vector<double> fractions(streams);
    for (std::int64_t block = 0; block < problem_.blocks(); ++block) {
      const std::int64_t first = block * problem_.length;
      for (int stream = 0; stream < streams; ++stream) {
        const double middle = static_cast<double>(first) + 0.5 * problem_.length;
        const double shift = -problem_.voltages.rate_hz * delay_s(stream, middle);
        const auto whole = static_cast<std::int64_t>(std::floor(shift + 0.5));
        intervals[stream] = Interval{0, problem_.length}.shifted(first + whole);
        fractions[stream] = shift - static_cast<double>(whole);
      }
      end(Step::coarse_delay);
      source.load(intervals);
      end(Step::read);
      for (int stream = 0; stream < streams; ++stream) {
        source.unpack(stream, intervals[stream], samples_.data());
        end(Step::unpack);
        make_spectrum(stream, first, fractions[stream]);
      }
      add_products(visibilities.data());
      end(Step::cross_multiply);
    }
  }

  StepSeconds seconds() const override { return seconds_; }

 private:
  static Complex phasor(double turns) {
    return std::polar(Real{1},
                      static_cast<Real>(2 * std::numbers::pi * (turns - std::floor(turns))));
  }

  void end(Step step) { seconds_in(seconds_, step) += watch_.lap(); }

  double delay_s(int stream, double sample) const {
    return problem_.has_delays() ? problem_.delays[stream].at(sample / problem_.voltages.rate_hz)
                                 : 0;
  }

  void make_spectrum(int stream, std::int64_t first, double fraction) {
    if (problem_.has_fringes()) {
      for (int n = 0; n < problem_.length; ++n) {
        const Complex value =
            Real{samples_[n]} *
            phasor(-problem_.lo_hz * delay_s(stream, static_cast<double>(first + n)));
        block_[2 * n] = value.real();
        block_[2 * n + 1] = value.imag();
      }
      end(Step::fringe_rotation);
    } else {
      std::ranges::copy(samples_, block_.begin());
    }
    transform_(block_.data(), spectrum_.data());
    end(Step::fft);
    for (int k = 0; k < problem_.channels(); ++k) {
      Complex value(spectrum_[2 * k], spectrum_[2 * k + 1]);
      if (problem_.has_delays()) value *= phasor(k * fraction / problem_.length);
      spectra_[static_cast<std::size_t>(k) * problem_.voltages.streams + stream] = value;
    }
    end(problem_.has_delays() ? Step::fractional_sample : Step::corner_turn);
  }

  void add_products(double* sums) const {
    const std::size_t streams = problem_.voltages.streams;
    for (int k = 0; k < problem_.channels(); ++k) {
      const Complex* x = &spectra_[k * streams];
      for (std::size_t j = 0; j < streams; ++j) {
        for (std::size_t i = 0; i <= j; ++i) {
          *sums++ += x[i].real() * x[j].real() + x[i].imag() * x[j].imag();
          *sums++ += i == j ? 0 : x[i].imag() * x[j].real() - x[i].real() * x[j].imag();
        }
      }
    }
  }

  Problem problem_;
  Transform<Real> transform_;
  std::vector<float> samples_;
  Buffer<Real> block_;
  Buffer<Real> spectrum_;
  std::vector<Complex> spectra_;  // [channel][stream]
  Stopwatch watch_;
  StepSeconds seconds_{};
};

}  // namespace

void reference_visibilities(const Problem& problem, VoltageSource& source,
                            std::span<double> visibilities) {
  Reference<double> reference;
  reference.prepare(problem, {});
  reference.correlate(source, visibilities);
}

FRINGE_REGISTER(registry) {
  registry.add(in_both_precisions<Reference>(
      "correlator", {.name = "reference", .idea = "The definition, one block at a time"}));
}

}  // namespace fringe::correlator
