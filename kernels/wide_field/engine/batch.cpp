#include "kernels/wide_field/engine/batch.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/parallel.hpp"

namespace fringe::wide_field {

template <class Real>
void Batch<Real>::fill(const WideFieldProblem& problem, const Survey& survey,
                       const Compression<Real>& compression, const Boxes& boxes, RowRange rows,
                       std::size_t task_points, Isa isa) {
  rows_ = rows;
  const std::vector<RowRange> ranges = split_rows(problem, rows, team_size());
  std::vector<std::size_t> compressed(ranges.size());
  parallel_for(ranges.size(), [&](std::size_t part) {
    compressed[part] = compression.compressed_values(ranges[part]);
  });
  parts_.clear();
  compressed_values_ = 0;
  for (std::size_t part = 0; part < ranges.size(); ++part) {
    parts_.push_back({ranges[part], compressed_values_});
    compressed_values_ += compressed[part];
  }

  // Only the pages that runs are written to take memory.
  runs_[0].resize(rows.values + parts_.size() + runs_ahead);
  const auto cut = FRINGE_FOR_ISA(isa, wide_field_point_loops<Real>)().cut;
  std::vector<std::span<Run>> runs(parts_.size());
  std::vector<std::uint64_t> last_keys(parts_.size());
  parallel_for(parts_.size(), [&](std::size_t part) {
    const RowRange& own = parts_[part].rows;
    std::size_t given = own.first_value - rows.first_value;
    std::size_t squeezed = parts_[part].first_compressed;
    Run* const first = runs_[0].data() + given + part;
    Run* next = first;
    std::uint64_t last_key = 0;
    for (std::size_t row = own.begin; row < own.end; ++row) {
      const std::array<double, 3>& uvw = problem.uvw_m[row];
      const auto channels = compression.channels_of(row);
      // The lowest layer lies about w = 0. Folding it in u halves its strips.
      const double planes = std::abs(uvw[2]) * survey.highest_hz[problem.row_bands[row]];
      const bool is_mirrored = uvw[planes * boxes.w.per_m_hz < boxes.w.offset ? 0 : 2] < 0;
      const Run* const begin = next;
      next = cut(boxes, uvw.data(), compression.frequency_hz(),
                 {.row = static_cast<std::uint32_t>(row - rows.begin),
                  .mirrored = is_mirrored,
                  .value = static_cast<std::uint32_t>(channels.are_compressed ? squeezed : given),
                  .compressed = channels.are_compressed,
                  .frequency = channels.first,
                  .count = channels.count},
                 next);
      for (const Run* run = begin; run != next; ++run) last_key = std::max(last_key, run->key);
      given += problem.channels_of(row).size();
      squeezed += channels.are_compressed ? channels.count : 0;
    }
    runs[part] = {first, next};
    last_keys[part] = last_key;
  });
  make_tasks(problem, sort(std::move(runs), std::ranges::max(last_keys) + 1), boxes, task_points);
}

// A stable radix sort, whose digits are so wide that one round is the rule.
template <class Real>
std::span<Run> Batch<Real>::sort(std::vector<std::span<Run>> parts, std::uint64_t keys) {
  std::size_t count = 0;
  for (const std::span<Run> part : parts) count += part.size();
  const auto bits = static_cast<int>(std::bit_width(keys));
  const int widest = std::clamp(static_cast<int>(std::bit_width(count)) + 2, 8, 20);
  const int rounds = (bits + widest - 1) / widest, width = (bits + rounds - 1) / rounds;
  runs_[1].resize(count + runs_ahead);
  std::vector<Buffer<std::uint32_t>> places(parts.size());
  std::span<Run> sorted;
  for (int round = 0; round < rounds; ++round) {
    const std::size_t digits = std::min<std::uint64_t>(std::uint64_t{1} << width, keys);
    const auto digit = [shift = round * width, mask = (std::uint64_t{1} << width) - 1](
                           const Run& run) { return run.key >> shift & mask; };
    parallel_for(parts.size(), [&](std::size_t part) {
      places[part] = Buffer<std::uint32_t>(digits);
      for (const Run& run : parts[part]) ++places[part][digit(run)];
    });
    std::uint32_t next = 0;
    for (std::size_t value = 0; value < digits; ++value) {
      for (Buffer<std::uint32_t>& own : places) next += std::exchange(own[value], next);
    }
    sorted = runs_.at(1 - round % 2).span().first(count);
    parallel_for(parts.size(), [&](std::size_t part) {
      for (const Run& run : parts[part]) sorted[places[part][digit(run)]++] = run;
    });
    for (std::size_t part = 0, begin = 0; part < parts.size(); ++part) {
      parts[part] = sorted.subspan(begin, parts[part].size());
      begin += parts[part].size();
    }
  }
  std::fill_n(sorted.data() + count, runs_ahead, sorted.back());
  return sorted;
}

template <class Real>
void Batch<Real>::make_tasks(const WideFieldProblem& problem, std::span<Run> runs,
                             const Boxes& boxes, std::size_t task_points) {
  const auto along_u = static_cast<std::int64_t>(boxes.along_u);
  const auto along_v = static_cast<std::int64_t>(boxes.along_v);
  const auto stations = [&](const Run& run) {
    return std::pair(problem.screens.row_stations[rows_.begin + run.row], run.mirrored != 0);
  };
  if (problem.has_screens())
    std::ranges::sort(runs, {}, [&](const Run& run) { return std::pair(run.key, stations(run)); });
  std::vector<std::vector<Task>> parts(team_size());
  parallel_ranges(
      runs.size(), parts.size(), [&](std::size_t part, std::size_t next, std::size_t end) {
        while (next < end) {
          const Run* const begin = &runs[next];
          const auto tower = static_cast<std::int64_t>(begin->key) / boxes.slabs;
          const std::uint64_t bottom_key = tower * boxes.slabs;
          for (std::size_t points = 0;
               next < end && points < task_points && runs[next].key < bottom_key + boxes.slabs &&
               (!problem.has_screens() || stations(runs[next]) == stations(*begin));
               ++next)
            points += runs[next].count;
          parts[part].push_back({begin, runs.data() + next, bottom_key, tower / along_v / along_u,
                                 tower / along_v % along_u, tower % along_v});
        }
      });
  tasks_.clear();
  for (const std::vector<Task>& part : parts) tasks_.insert(tasks_.end(), part.begin(), part.end());
}

template class Batch<float>;
template class Batch<double>;

}  // namespace fringe::wide_field
