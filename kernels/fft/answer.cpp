#include "kernels/fft/answer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/parallel.hpp"
#include "support/random.hpp"

namespace fringe::fft {
namespace {

constexpr double largest_weight = 1.5;

// Their sizes differ, so that equal errors cannot cancel.
std::vector<double> weights_for(int side) {
  Random random(1);
  std::vector<double> weights(side);
  for (double& weight : weights) {
    const double sign = random.uniform() < 0.5 ? -1 : 1;
    weight = sign * (1 + (largest_weight - 1) * random.uniform());
  }
  return weights;
}

// The image's definition along one axis: cell c adds exp(2πi (c - centre) (p - centre) / side) /
// side to pixel p. The formula is the same with the two exchanged.
class Waves {
 public:
  explicit Waves(int side) : side_(side), roots_(side) {
    for (int k = 0; k < side; ++k) {
      roots_[k] = std::polar(1.0 / side, 2 * std::numbers::pi * k / side);
    }
  }

  // Calls visit(p, wave) for each p.
  template <class Visit>
  void along(std::int64_t c, const Visit& visit) const {
    const std::int64_t step = (c - side_ / 2 + side_) % side_;
    std::int64_t k = step * (side_ - side_ / 2) % side_;
    for (std::int64_t p = 0; p < side_; ++p) {
      visit(p, roots_[k]);
      k += step - (k + step >= side_ ? side_ : 0);
    }
  }

  std::vector<Complex> of(int c) const {
    std::vector<Complex> waves(side_);
    along(c, [&](std::int64_t p, Complex wave) { waves[p] = wave; });
    return waves;
  }

 private:
  std::int64_t side_;
  std::vector<Complex> roots_;
};

template <class Visit>
void for_each_cell(const Grid& grid, const Visit& visit) {
  for (const std::uint32_t tile : grid.occupied_tiles()) {
    const Grid::Box box = grid.box_of(tile);
    for (int y = box.y; y < box.y + box.height; ++y) {
      const Complex* cell = grid.cell<double>(box.x, y);
      for (int x = box.x; x < box.x + box.width; ++x) visit(x, y, *cell++);
    }
  }
}

double expected_pixel(const Grid& grid, int x, int y) {
  const Waves waves(grid.side());
  const std::vector<Complex> across = waves.of(x);
  const std::vector<Complex> down = waves.of(y);
  double sum = 0;
  for_each_cell(grid, [&](int column, int row, Complex value) {
    sum += (value * across[column] * down[row]).real();
  });
  return sum;
}

// What one thread has seen of an image.
struct Tally {
  std::vector<double> of_columns;
  double brightest = 0;
  int x = 0;
  int y = 0;
};

}  // namespace

Sums expected_sums(const Grid& grid) {
  const int side = grid.side();
  const Waves waves(side);
  const std::vector<double> weights = weights_for(side);
  // What a unit in each cell adds to a weighted sum along the same axis.
  std::vector<Complex> gains(side);
  parallel_for(side, [&](std::size_t c) {
    Complex gain;
    waves.along(c, [&](std::int64_t p, Complex wave) { gain += weights[p] * wave; });
    gains[c] = gain;
  });
  std::vector<Complex> in_row(side);
  std::vector<Complex> in_column(side);
  for_each_cell(grid, [&](int x, int y, Complex value) {
    in_row[y] += value * gains[x];
    in_column[x] += value * gains[y];
  });
  Sums sums{std::vector<double>(side), std::vector<double>(side)};
  parallel_for(side, [&](std::size_t p) {
    double of_row = 0;
    double of_column = 0;
    waves.along(p, [&](std::int64_t c, Complex wave) {
      of_row += in_row[c].real() * wave.real() - in_row[c].imag() * wave.imag();
      of_column += in_column[c].real() * wave.real() - in_column[c].imag() * wave.imag();
    });
    sums.of_rows[p] = of_row;
    sums.of_columns[p] = of_column;
  });
  return sums;
}

Check compare_image(const RowReader& read, const Grid& grid, const Sums& expected, double sign) {
  const int side = grid.side();
  const std::vector<double> weights = weights_for(side);
  std::vector<double> of_rows(side);
  std::vector<Tally> tallies(team_size());
  parallel_ranges(side, tallies.size(), [&](std::size_t part, std::size_t begin, std::size_t end) {
    Tally tally{std::vector<double>(side)};
    std::vector<double> pixels(side);
    for (auto y = static_cast<int>(begin); y < static_cast<int>(end); ++y) {
      read(y, pixels);
      double sum = 0;
      for (int x = 0; x < side; ++x) {
        sum += weights[x] * pixels[x];
        tally.of_columns[x] += weights[y] * pixels[x];
        if (std::abs(pixels[x]) <= std::abs(tally.brightest)) continue;
        tally.brightest = pixels[x];
        tally.x = x;
        tally.y = y;
      }
      of_rows[y] = sum;
    }
    tallies[part] = std::move(tally);
  });

  // Never above the reference image's largest magnitude, and equal to it if this image is correct.
  const Tally& peak =
      *std::ranges::max_element(tallies, {}, [](const Tally& t) { return std::abs(t.brightest); });
  const double reference_peak = sign * expected_pixel(grid, peak.x, peak.y);
  double largest = std::abs(reference_peak);
  for (const double sum : expected.of_rows) {
    largest = std::max(largest, std::abs(sum) / (largest_weight * side));
  }

  Check check{.checked_fraction = std::min(1.0, (2.0 * side + 1) / side / side)};
  const auto compare = [&](double got, double wanted, const auto& place) {
    const double error = std::abs(got - wanted) / largest;
    // A NaN outranks every number, and stays.
    if (std::isnan(check.error) || error <= check.error) return;
    check.error = error;
    check.worst = fmt::format("{} is {:.6g}, not {:.6g}", place(), got, wanted);
  };
  for (int p = 0; p < side; ++p) {
    compare(of_rows[p], sign * expected.of_rows[p],
            [&] { return fmt::format("the weighted sum of row y={}", p); });
  }
  for (int p = 0; p < side; ++p) {
    double sum = 0;
    for (const Tally& tally : tallies) sum += tally.of_columns[p];
    compare(sum, sign * expected.of_columns[p],
            [&] { return fmt::format("the weighted sum of column x={}", p); });
  }
  compare(peak.brightest, reference_peak,
          [&] { return fmt::format("pixel x={} y={}", peak.x, peak.y); });
  return check;
}

}  // namespace fringe::fft
