#define FRINGE_ISA baseline
#include "kernels/common/butterflies.hpp"

#include <gtest/gtest.h>

#include <complex>
#include <numbers>
#include <vector>

#include "support/random.hpp"

namespace fringe::baseline {
namespace {

using Complex = std::complex<double>;

// Only what the header asks of a point.
struct Point {
  Complex z;

  Point operator+(const Point& b) const { return {z + b.z}; }
  Point operator-(const Point& b) const { return {z - b.z}; }
  Point operator*(double scale) const { return {z * scale}; }
  Point plus_i(const Point& b) const { return {z + Complex(0, 1) * b.z}; }
  Point minus_i(const Point& b) const { return {z - Complex(0, 1) * b.z}; }
};

TEST(Butterflies, EqualTheDirectSumInBothDirections) {
  Random random(1);
  for (const int radix : {2, 3, 4, 5, 7, 8}) {
    for (const int sign : {-1, 1}) {
      std::vector<Point> given(radix);
      for (Point& point : given) point.z = {random.normal(), random.normal()};
      std::vector<Point> got;
      with_radix<2, 3, 4, 5, 7, 8>(radix, [&]<int Radix>() {
        Point x[Radix];  // NOLINT(modernize-avoid-c-arrays)
        std::copy_n(given.begin(), Radix, x);
        sign < 0 ? butterfly(x) : backward_butterfly(x);
        got.assign(x, x + Radix);
      });
      ASSERT_EQ(got.size(), given.size());
      for (int k = 0; k < radix; ++k) {
        Complex sum;
        for (int n = 0; n < radix; ++n)
          sum +=
              given[n].z * std::polar(1.0, sign * 2 * std::numbers::pi * (k * n % radix) / radix);
        EXPECT_LT(std::abs(got[k].z - sum), 1e-14) << radix << ' ' << sign << ' ' << k;
      }
    }
  }
}

}  // namespace
}  // namespace fringe::baseline
