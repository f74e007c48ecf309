#include <gmock/gmock.h>
#include <omp.h>

#include <cmath>
#include <numbers>

#include "kernels/fft/dense.hpp"
#include "kernels/fft/kernel.hpp"
#include "kernels/fft/pruned.hpp"
#include "support/random.hpp"

namespace fringe::fft {
namespace {

Complex wave(std::int64_t steps, int side) {
  return std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(steps % side) / side);
}

// Not Hermitian, and with cells on the edges, whose mirror images are special.
Case scattered_case(int side) {
  Random random(side);
  const auto anywhere = [&] { return static_cast<int>(random.uniform() * side); };
  Grid grid(side, Precision::f64, GridStorage::tiled);
  for (const auto& [x, y] : {std::pair{0, anywhere()},
                             {anywhere(), 0},
                             {side / 2, side - 1},
                             {anywhere(), anywhere()}}) {
    grid.reserve(std::vector{grid.tile_of(x, y)});
    *grid.cell<double>(x, y) += Complex(random.normal(), random.normal());
  }
  Sums expected = expected_sums(grid);
  return {std::move(grid), std::move(expected)};
}

Settings settings_with(const char* precision, const char* plan = "estimate") {
  Settings settings;
  settings.set("precision", precision);
  settings.set("plan", plan);
  return settings;
}

// The check of each of two passes.
std::array<Check, 2> checks_of(std::unique_ptr<Fft> fft, int side, const Settings& settings) {
  const std::unique_ptr<Trial> trial = make_trial(scattered_case(side), std::move(fft), settings);
  trial->prepare();
  std::array<Check, 2> checks;
  for (Check& check : checks) {
    trial->reset();
    trial->run();
    check = trial->check();
  }
  return checks;
}

// The image by its definition, spoilt afterwards.
class Direct final : public Fft {
 public:
  using Fault = std::function<void(std::span<double> pixels)>;
  explicit Direct(Fault fault, int passes = 2) : fault_(std::move(fault)), passes_(passes) {}

  void prepare(const FftArray& array, std::span<const std::uint32_t> /*tiles*/,
               const Settings& /*settings*/) override {
    side_ = array.side;
    pixels_ = {array.row<double>(0), array.row_stride * side_};
  }

  void run(const Grid& grid) override {
    if (passes_-- > 0) image_ = image_of(grid);
    if (image_.empty()) return;
    std::ranges::copy(image_, pixels_.begin());
    fault_(pixels_);
  }

 private:
  std::vector<double> image_of(const Grid& grid) const {
    std::vector<double> image(pixels_.size());
    const auto x_of = [&](int index) { return index % side_ - side_ / 2; };
    const auto y_of = [&](int index) { return index / side_ - side_ / 2; };
    for (int cell = 0; cell < side_ * side_; ++cell) {
      const Complex value = grid.value(cell % side_, cell / side_) / (1.0 * side_ * side_);
      for (int pixel = 0; value != 0.0 && pixel < side_ * side_; ++pixel) {
        image[pixel] +=
            (value * wave(x_of(cell) * x_of(pixel) + y_of(cell) * y_of(pixel), side_)).real();
      }
    }
    return image;
  }

  Fault fault_;
  int passes_;
  int side_ = 0;
  std::span<double> pixels_;
  std::vector<double> image_;
};

std::array<Check, 2> direct_checks(const Direct::Fault& fault, int side = 20, int passes = 2) {
  return checks_of(std::make_unique<Direct>(fault, passes), side, settings_with("f64"));
}

void no_fault(std::span<double> /*pixels*/) {}

TEST(FftCheck, AcceptsTheDefinition) {
  for (const int side : {1, 2, 3, 20, 33, 70}) {
    for (const Check& check : direct_checks(no_fault, side)) EXPECT_LT(check.error, 1e-13) << side;
  }
}

TEST(FftCheck, ShowsAnyOneWrongPixelAtItsSize) {
  for (int pixel = 0; pixel < 9 * 9; ++pixel) {
    const auto spoil = [&](std::span<double> pixels) {
      pixels[pixel] +=
          1e-9 * std::abs(std::ranges::max(pixels, {}, [](double p) { return std::abs(p); }));
    };
    EXPECT_THAT(direct_checks(spoil, 9)[0].error, testing::DoubleNear(1.25e-9, 0.251e-9)) << pixel;
  }
}

TEST(FftCheck, CatchesPixelsInTheWrongPlace) {
  EXPECT_GT(direct_checks([](auto pixels) { std::swap(pixels[41], pixels[42]); })[0].error, 1e-3);
  EXPECT_GT(direct_checks([](auto pixels) { std::ranges::reverse(pixels); })[0].error, 0.1);
}

TEST(FftCheck, CatchesAnImageThatIsEmptyUntouchedStaleOrNotFinite) {
  EXPECT_GE(direct_checks([](auto pixels) { std::ranges::fill(pixels, 0); })[0].error, 1);
  EXPECT_TRUE(std::isnan(direct_checks(no_fault, 20, 0)[0].error));
  EXPECT_TRUE(std::isnan(direct_checks([](auto pixels) { pixels[123] = NAN; })[0].error));
  const std::array<Check, 2> stale = direct_checks(no_fault, 20, 1);
  EXPECT_LT(stale[0].error, 1e-13);
  EXPECT_GT(stale[1].error, 1);
}

template <class Real>
class Pruned final : public Fft {
 public:
  void prepare(const FftArray& array, std::span<const std::uint32_t> tiles,
               const Settings& /*settings*/) override {
    array_ = array;
    transform_.emplace(array.side, tiles, LineOptions());
  }
  void run(const Grid& grid) override { transform_->run(grid, array_); }

 private:
  FftArray array_;
  std::optional<PrunedTransform<Real>> transform_;
};

template <class Real>
struct EachPrecision : testing::Test {
  static constexpr const char* name = sizeof(Real) == 8 ? "f64" : "f32";
  static constexpr double tolerance = sizeof(Real) == 8 ? 1e-12 : 3e-5;
};
using Reals = testing::Types<double, float>;
TYPED_TEST_SUITE(EachPrecision, Reals, );

TYPED_TEST(EachPrecision, EveryTransformIsRightOnAwkwardSides) {
  const int team = omp_get_max_threads();
  for (const int side : {1, 2, 7, 16, 33, 34, 96, 131}) {
    omp_set_num_threads(1 + side % 3);
    const auto expect_right = [&](std::unique_ptr<Fft> fft, const char* plan) {
      for (const Check& check : checks_of(std::move(fft), side, settings_with(this->name, plan))) {
        EXPECT_LT(check.error, this->tolerance) << side << ' ' << plan << ": " << check.worst;
      }
    };
    expect_right(std::make_unique<Pruned<TypeParam>>(), "pruned");
    for (const FftLayout layout : {FftLayout::complex, FftLayout::half}) {
      expect_right(std::make_unique<DenseFft<TypeParam>>(layout), "estimate");
      // These measure, which is slow on longer lines.
      if (side < 34) expect_right(std::make_unique<DenseFft<TypeParam>>(layout), "lines");
      if (side == 7) expect_right(std::make_unique<DenseFft<TypeParam>>(layout), "measure");
    }
  }
  omp_set_num_threads(team);
}

// The lengths have every radix, first and last, and second steps that do not fill their vectors.
TYPED_TEST(EachPrecision, TheLoopsEqualTheDirectSumOnEveryInstructionSet) {
  Random random(1);
  for (const int length : {16, 32, 48, 80, 144, 400, 720, 1024, 2160, 24'000}) {
    for (const int reach : {length / 2, length / 7}) {
      std::vector<std::pair<int, Complex>> inputs;
      for (int i = 0; i < 6; ++i) {
        const int size = i < 2 ? reach : static_cast<int>(random.uniform() * reach);
        inputs.emplace_back((length + (i % 2 == 0 ? size : -size)) % length,
                            Complex(random.normal(), random.normal()));
      }
      std::vector<Complex> expected(length);
      for (std::int64_t x = 0; x < length; ++x) {
        for (const auto& [k, value] : inputs) expected[x] += value * wave(k * x, length);
      }
      for (const Isa isa : host_isas()) {
        const LineTransform<TypeParam> line(length, {isa});
        ASSERT_FALSE(line.uses_fftw());
        auto input = line.make_input();
        auto work = line.make_work();
        for (const auto& [k, value] : inputs) input[k] += std::complex<TypeParam>(value);
        Buffer<TypeParam> re(length);
        Buffer<TypeParam> im(length);
        line.execute(input, work, {re.data(), im.data(), reach < length / 2}, {reach});
        int wrong = 0;
        for (int x = 0; x < length; ++x) {
          wrong += std::abs(Complex(re[x], im[x]) - expected[x]) < this->tolerance ? 0 : 1;
        }
        EXPECT_EQ(wrong, 0) << length << ' ' << reach << ' ' << name_of(isa);
      }
    }
  }
}

}  // namespace
}  // namespace fringe::fft
