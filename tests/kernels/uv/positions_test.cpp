#include "kernels/uv/positions.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "model/visibilities.hpp"
#include "support/random.hpp"

namespace fringe::uv {
namespace {

std::uint32_t closest_by_trying_all(const std::vector<double>& values, double value) {
  const auto distance = [&](double known) { return std::abs(known - value); };
  return static_cast<std::uint32_t>(std::ranges::min_element(values, {}, distance) -
                                    values.begin());
}

TEST(Closest, GivesTheSameAfterAnyEarlierQuestion) {
  const std::vector<double> values{-3, -1, 0, 0.5, 4};
  Closest closest(values);
  Random random(1);
  double value = 0;
  for (int n = 0; n < 5000; ++n) {
    // Sixteenths meet every tie.
    value = std::clamp(value + std::round(4 * random.normal()) / 16, -4.0, 5.0);
    ASSERT_EQ(closest.to(value), closest_by_trying_all(values, value)) << value;
  }
}

// A cell is a wavelength, and at this frequency so is a metre.
constexpr int side = 64;
constexpr double metre_hz = speed_of_light_m_per_s;

KernelTable three_planes() { return {.support = 5, .oversampling = 4, .plane_w = {-2, 0, 2}}; }

TEST(Locator, RoundsAsTheSowDoesWithEveryInstructionSet) {
  const KernelTable kernels = three_planes();
  std::vector<double> hertz;
  // Sixteenths of a cell meet the ties of cells and of offsets.
  for (int n = 1; n < 600; ++n) hertz.push_back(n / 16.0 * metre_hz);
  const std::array uvw_m{1.0, -0.5, 0.125};
  for (const Isa isa : host_isas()) {
    for (const double sign : {1, -1}) {
      Locator locator(side, side, kernels, isa);
      locator.locate(uvw_m.data(), hertz, sign < 0);
      for (std::size_t n = 0; n < hertz.size(); ++n) {
        SCOPED_TRACE(n);
        const double u = hertz[n] / metre_hz, w = sign * u / 8;
        const double x = 32 + sign * u, y = 32 - sign * u / 2;
        const double column = std::floor(x + 0.125), row = std::floor(y + 0.125);
        const bool is_inside = column >= 2 && column < side - 2;
        ASSERT_EQ(locator.position(n).place == Position::Place::inside, is_inside);
        if (!is_inside) continue;
        const auto offset = [](double part) { return std::min(std::nearbyint(4 * part), 3.0); };
        const Footprint footprint = locator.footprints()[n];
        EXPECT_EQ(footprint.x, column - 2);
        EXPECT_EQ(footprint.y, row - 2);
        EXPECT_EQ(footprint.kernel, 16 * closest_by_trying_all(kernels.plane_w, w) +
                                        4 * offset(y - row) + offset(x - column));
        EXPECT_EQ(locator.cell_x(n), std::floor(32.5 + u));
        EXPECT_EQ(locator.cell_y(n), std::floor(32.5 - u / 2));
        EXPECT_EQ(locator.is_mirrored(n), sign < 0);
        EXPECT_EQ(locator.position(n).beyond_planes, std::abs(w) > 3);
      }
    }
  }
}

TEST(Locator, TellsWhatIsFarOffFromWhatIsNotFinite) {
  const KernelTable kernels = three_planes();
  const std::vector<double> hertz(19, metre_hz);
  for (const Isa isa : host_isas()) {
    Locator locator(side, side, kernels, isa);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      for (const double metres : {1e12, -1e200, HUGE_VAL, -HUGE_VAL, std::nan("")}) {
        std::array uvw_m{1.0, -1.0, 0.0};
        uvw_m.at(axis) = metres;
        locator.locate(uvw_m.data(), hertz, true);
        using enum Position::Place;
        const auto of_finite = axis == 2 ? inside : outside;
        for (std::size_t n = 0; n < hertz.size(); ++n) {
          EXPECT_EQ(locator.position(n).place, std::isfinite(metres) ? of_finite : not_finite);
          EXPECT_FALSE(locator.is_ordinary(n));
        }
      }
    }
  }
}

}  // namespace
}  // namespace fringe::uv
