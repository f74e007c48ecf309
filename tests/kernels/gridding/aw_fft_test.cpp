// The transforms behind aw-fft and aw-wrapped, against direct convolution.
#include "kernels/uv/aw/convolver.hpp"
#include "support/random.hpp"
#include "tests/helpers.hpp"

namespace fringe::gridding {
namespace {

using Taps = std::vector<Complex>;

// Cut to the support. If it wraps, what the cut would drop comes back in.
Taps convolved(const Complex* sparse, const Complex* dense, int support, bool wraps) {
  const int centre = (support - 1) / 2;
  Taps out(support * support);
  for (int tap = 0; tap < support * support; ++tap) {
    if (sparse[tap] == 0.0) continue;
    // In plain doubles, because the tests are not optimised.
    const double re = sparse[tap].real(), im = sparse[tap].imag();
    const auto* in = reinterpret_cast<const double*>(dense);
    auto* sums = reinterpret_cast<double*>(out.data());
    for (int j = 0; j < support; ++j) {
      for (int i = 0; i < support; ++i, in += 2) {
        int y = tap / support + j - centre, x = tap % support + i - centre;
        if (wraps) y = (y + support) % support, x = (x + support) % support;
        if (x < 0 || y < 0 || x >= support || y >= support) continue;
        sums[2 * (y * support + x)] += re * in[0] - im * in[1];
        sums[2 * (y * support + x) + 1] += re * in[1] + im * in[0];
      }
    }
  }
  return out;
}

// One visibility. Wide A-kernels have only their corners, centre and one more tap, which keeps the
// direct convolution quick.
class OneKernel {
 public:
  explicit OneKernel(int support)
      : support_(support),
        w_{support, 1, {0}, Buffer<Complex>(support * support)},
        beams_{support, {0, 1}, {0}, {0}, Buffer<Complex>(2 * w_.taps.size())} {
    Random random(support);
    const auto noise = [&] { return Complex(random.uniform() - 0.5, random.uniform() - 0.5); };
    const int taps = support * support;
    for (Complex& tap : w_.taps) tap = noise();
    for (int n = 0; support <= 16 && n < 2 * taps; ++n) beams_.taps[n] = noise();
    for (const int first : {0, taps}) {
      for (const int tap :
           {0, support - 1, taps - support, taps - 1, (support - 1) / 2 * (support + 1),
            static_cast<int>(random.uniform() * taps)})
        beams_.taps[first + tap] = noise();
    }
  }

  Taps direct(bool wraps = false) const {
    const Taps product = convolved(beams_.kernel(0), beams_.kernel(1), support_, wraps);
    return convolved(product.data(), w_.kernel(0), support_, wraps);
  }

  template <class Real>
  Taps by_fft(uv::Convolution convolution, Isa isa) const {
    const Footprint footprint{};
    const BeamPair pair{0, 1};
    uv::AwTables<Real> tables({support_, {&footprint, 1}, &w_, &beams_, {&pair, 1}}, convolution,
                              isa);
    tables.transform_beams();
    uv::Convolver<Real> convolver(tables);
    Buffer<Real> product(tables.transform().spectrum_reals());
    Buffer<Real> patch(tables.transform().patch_reals());
    convolver.product(pair, patch.data(), product.data());
    convolver.convolve(product.data(), tables.w_kernel(0), patch.data());
    Taps taps(w_.taps.size());
    tables.transform().unpack(patch.data(), taps.data());
    return taps;
  }

 private:
  int support_;
  KernelTable w_;
  BeamTable beams_;
};

// NaN if any tap is.
double relative_error(const Taps& actual, const Taps& expected) {
  double error = 0, size = 0;
  const auto* a = reinterpret_cast<const double*>(actual.data());
  const auto* b = reinterpret_cast<const double*>(expected.data());
  for (std::size_t n = 0, parts = 2 * expected.size(); n < parts; ++n) {
    error += (a[n] - b[n]) * (a[n] - b[n]);
    size += b[n] * b[n];
  }
  return std::sqrt(error / size);
}

void expect_everywhere(const OneKernel& kernel, uv::Convolution convolution, const Taps& expected) {
  for (const Isa isa : host_isas()) {
    SCOPED_TRACE(name_of(isa));
    EXPECT_LT(relative_error(kernel.by_fft<double>(convolution, isa), expected), 1e-14);
    EXPECT_LT(relative_error(kernel.by_fft<float>(convolution, isa), expected), 3e-6);
  }
}

TEST(AwTransforms, AreExactAtEverySupport) {
  for (int support = 1; support <= 129; ++support) {
    SCOPED_TRACE(support);
    const OneKernel kernel(support);
    expect_everywhere(kernel, uv::Convolution::exact, kernel.direct());
  }
}

TEST(AwTransforms, AreExactAtTheLargestSupport) {
  const OneKernel kernel(KernelTable::max_support);
  expect_everywhere(kernel, uv::Convolution::exact, kernel.direct());
}

TEST(AwTransforms, WrapAroundAtTheSupport) {
  for (const int support : {1, 3, 5, 7, 9, 15, 21, 25, 49}) {
    SCOPED_TRACE(support);
    const OneKernel kernel(support);
    expect_everywhere(kernel, uv::Convolution::wrapped, kernel.direct(true));
  }
}

TEST(AwTransforms, WrapAtALargerSizeIfTheSupportIsEvenOrHasALargeFactor) {
  EXPECT_EQ(uv::Transform<double>(8, uv::Convolution::wrapped, Isa::baseline).shape().size, 10);
  EXPECT_EQ(uv::Transform<double>(11, uv::Convolution::wrapped, Isa::baseline).shape().size, 12);
  EXPECT_EQ(uv::Transform<double>(129, uv::Convolution::wrapped, Isa::baseline).shape().size, 135);
}

TEST(AwTransforms, CountNoMoreFlopsThanTheTextbookTransform) {
  for (const int support : {7, 9, 15, 32, 129}) {
    const uv::Transform<double> transform(support, uv::Convolution::exact, Isa::baseline);
    const double size = transform.shape().size;
    const double textbook = (support + size) * 5 * size * std::log2(size);
    EXPECT_THAT((std::vector{transform.forward_flops(), transform.inverse_flops()}),
                testing::Each(testing::AllOf(testing::Lt(textbook), testing::Gt(textbook / 3))));
  }
}

}  // namespace
}  // namespace fringe::gridding
