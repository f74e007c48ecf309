#include "kernels/wide_field/engine/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"
#include "support/parallel.hpp"

namespace fringe::wide_field {

std::vector<RowRange> split_rows(const WideFieldProblem& problem, RowRange range,
                                 std::size_t count) {
  if (range.values == 0) return {};
  if (count == 1) return {range};
  std::vector<RowRange> parts;
  const std::size_t share = (range.values + count - 1) / count;
  for (RowRange part{range.begin, range.begin, range.first_value}; part.end < range.end;) {
    for (; part.end < range.end && part.values < share; ++part.end)
      part.values += problem.channels_of(part.end).size();
    parts.push_back(part);
    part = {part.end, part.end, part.first_value + part.values};
  }
  return parts;
}

Survey::Survey(const WideFieldProblem& problem) : highest_hz(problem.bands()) {
  for (std::size_t index = 0; index < problem.bands(); ++index) {
    const std::span<const double> band = problem.band(index);
    for (const double hertz : band) {
      if (!(hertz > 0 && std::isfinite(hertz)))
        throw InputError(fmt::format("a channel has the frequency {} Hz", hertz));
      highest_hz[index] = std::max(highest_hz[index], hertz);
    }
    are_channels_ordered = are_channels_ordered && (std::ranges::is_sorted(band) ||
                                                    std::ranges::is_sorted(band, std::greater()));
  }
  std::vector<std::array<double, 3>> parts(team_size());
  parallel_ranges(
      problem.rows(), parts.size(), [&](std::size_t part, std::size_t row, std::size_t end) {
        std::array<double, 3> own{};
        for (; row < end; ++row) {
          const auto [u, v, w] = problem.uvw_m[row];
          if (!std::isfinite(u + v + w))
            throw InputError(fmt::format("row {} has the uvw {}, {}, {}", row, u, v, w));
          const double hertz = highest_hz[problem.row_bands[row]];
          own = {std::max(own[0], std::abs(u) * hertz), std::max(own[1], std::abs(v) * hertz),
                 std::max(own[2], std::abs(w) * hertz)};
        }
        parts[part] = own;
      });
  for (const auto& part : parts) {
    for (std::size_t axis = 0; axis < 3; ++axis)
      reach.at(axis) = std::max(reach.at(axis), part.at(axis) / WideFieldProblem::light_m_per_s);
  }
}

}  // namespace fringe::wide_field
