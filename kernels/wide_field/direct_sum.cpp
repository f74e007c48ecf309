#include "kernels/wide_field/direct_sum.hpp"

#include "kernels/wide_field/direct_sum_loop.hpp"
#include "kernels/wide_field/engine/rows.hpp"
#include "kernels/wide_field/field.hpp"
#include "support/parallel.hpp"

namespace fringe::wide_field {
namespace {

using Position = std::array<double, 3>;

// One thread's sums, each at a position of its own.
class Summer {
 public:
  Summer(std::span<const Position> positions, Isa isa) : count_(positions.size()), isa_(isa) {
    for (std::vector<double>& array : arrays_) array.resize((count_ + 7) / 8 * 8);
    for (std::size_t n = 0; n < 3 * count_; ++n)
      arrays_.at(n % 3)[n / 3] = positions[n / 3].at(n % 3);
  }

  void add(const Position& at, Complex value) {
    terms_.push_back({at[0], at[1], at[2], value.real(), value.imag()});
    if (terms_.size() == 512) flush();
  }

  // Adds each sum times factor(its index) to `totals`, and starts again from zero.
  template <class Factor>
  void move_to(std::span<Complex> totals, const Factor& factor) {
    flush();
    for (std::size_t n = 0; n < count_; ++n)
      totals[n] +=
          factor(n) * Complex(std::exchange(arrays_[3][n], 0), std::exchange(arrays_[4][n], 0));
  }

 private:
  void flush() {
    auto& [x, y, z, re, im] = arrays_;
    FRINGE_FOR_ISA(isa_, add_terms)
    (terms_.data(), terms_.size(), {x.data(), y.data(), z.data(), re.data(), im.data(), x.size()});
    terms_.clear();
  }

  std::size_t count_;
  Isa isa_;
  std::array<std::vector<double>, 5> arrays_;
  std::vector<Term> terms_;
};

// Null beyond the horizon.
std::optional<Position> direction_of(const Field& field, std::uint64_t pixel) {
  const double l = field.l(static_cast<int>(pixel % field.width));
  const double m = field.m(static_cast<int>(pixel / field.width));
  if (l * l + m * m > 1) return std::nullopt;
  return Position{l, m, n_minus_1(l * l + m * m)};
}

Position in_wavelengths(const Position& uvw_m, double hertz) {
  const double per_m = hertz / WideFieldProblem::light_m_per_s;
  return {uvw_m[0] * per_m, uvw_m[1] * per_m, uvw_m[2] * per_m};
}

Complex gain_of(const WideFieldProblem& problem, std::size_t row, const Position& direction) {
  if (!problem.has_screens()) return 1;
  const auto [p, q] = problem.screens.row_stations[row];
  return stokes_i_gain(problem.screens.jones(p, direction[0], direction[1]),
                       problem.screens.jones(q, direction[0], direction[1]));
}

// The sum of what add(part, totals) gives for each part.
template <class Add>
std::vector<Complex> total_of(std::size_t parts, std::size_t count, const Add& add) {
  std::vector<std::vector<Complex>> totals(parts, std::vector<Complex>(count));
  parallel_for(parts, [&](std::size_t part) { add(part, std::span(totals[part])); });
  for (std::size_t part = 1; part < parts; ++part)
    std::ranges::transform(totals[0], totals[part], totals[0].begin(), std::plus());
  return std::move(totals[0]);
}

}  // namespace

template <class Real>
std::vector<Complex> direct_pixels(const WideFieldProblem& problem,
                                   std::span<const std::complex<Real>> values,
                                   std::span<const std::uint64_t> places, Isa isa) {
  const Field field(problem);
  std::vector<Position> directions;
  for (const std::uint64_t pixel : places)
    directions.push_back(direction_of(field, pixel).value_or(Position()));
  const std::vector<RowRange> parts =
      split_rows(problem, {0, problem.rows(), 0, problem.values}, team_size());
  std::vector<Complex> pixels =
      total_of(parts.size(), places.size(), [&](std::size_t part, auto totals) {
        Summer summer(directions, isa);
        std::size_t next = parts[part].first_value;
        for (std::size_t row = parts[part].begin; row < parts[part].end; ++row) {
          for (const double hertz : problem.channels_of(row))
            summer.add(in_wavelengths(problem.uvw_m[row], hertz), values[next++]);
          if (row + 1 == parts[part].end ||
              (problem.has_screens() &&
               problem.screens.row_stations[row] != problem.screens.row_stations[row + 1]))
            summer.move_to(totals, [&](std::size_t n) {
              return std::conj(gain_of(problem, row, directions[n]));
            });
        }
      });
  for (std::size_t n = 0; n < places.size(); ++n)
    pixels[n] = direction_of(field, places[n]) ? pixels[n].real() : 0;
  return pixels;
}

template <class Real>
std::vector<Complex> direct_values(const WideFieldProblem& problem, std::span<const Real> image,
                                   std::span<const std::uint64_t> places, Isa isa) {
  const Field field(problem);
  std::vector<Position> baselines;
  // Values that share their screens: the first one's index and its row.
  std::vector<std::pair<std::size_t, std::size_t>> groups;
  for (std::size_t row = 0, first = 0; baselines.size() < places.size();) {
    const std::span<const double> band = problem.channels_of(row);
    const std::uint64_t place = places[baselines.size()];
    if (place >= first + band.size()) {
      first += band.size(), ++row;
      continue;
    }
    const auto& stations = problem.screens.row_stations;
    if (groups.empty() ||
        (problem.has_screens() && stations[row] != stations[groups.back().second]))
      groups.emplace_back(baselines.size(), row);
    baselines.push_back(in_wavelengths(problem.uvw_m[row], -band[place - first]));
  }
  groups.emplace_back(places.size(), 0);
  const std::size_t parts = team_size();
  return total_of(parts, places.size(), [&](std::size_t part, std::span<Complex> totals) {
    for (std::size_t group = 0; group + 1 < groups.size(); ++group) {
      const auto [first, row] = groups[group];
      Summer summer(
          std::span<const Position>(baselines).subspan(first, groups[group + 1].first - first),
          isa);
      for (std::size_t pixel = image.size() * part / parts;
           pixel < image.size() * (part + 1) / parts; ++pixel) {
        if (image[pixel] == 0) continue;
        if (const auto direction = direction_of(field, pixel))
          summer.add(*direction, gain_of(problem, row, *direction) * double{image[pixel]});
      }
      summer.move_to(totals.subspan(first), [](std::size_t) { return 1.0; });
    }
  });
}

template std::vector<Complex> direct_pixels(const WideFieldProblem&,
                                            std::span<const std::complex<float>>,
                                            std::span<const std::uint64_t>, Isa);
template std::vector<Complex> direct_pixels(const WideFieldProblem&, std::span<const Complex>,
                                            std::span<const std::uint64_t>, Isa);
template std::vector<Complex> direct_values(const WideFieldProblem&, std::span<const float>,
                                            std::span<const std::uint64_t>, Isa);
template std::vector<Complex> direct_values(const WideFieldProblem&, std::span<const double>,
                                            std::span<const std::uint64_t>, Isa);

}  // namespace fringe::wide_field
