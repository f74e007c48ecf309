// Some rows, cut into runs, sorted by layer, box and slab, and shared out as tasks.
#pragma once

#include <vector>

#include "kernels/wide_field/engine/compression.hpp"

namespace fringe::wide_field {

template <class Real>
class Batch {
 public:
  // Fewer than 2^31 rows or values would do, and this leaves room for a last long row.
  static constexpr std::int64_t max_values = std::int64_t{1} << 30;

  // Rows that one thread cuts and compresses.
  struct Part {
    RowRange rows;
    std::size_t first_compressed;
  };

  // A task has at most about `task_points`. With screens, it also has only one pair of stations.
  void fill(const WideFieldProblem& problem, const Survey& survey,
            const Compression<Real>& compression, const Boxes& boxes, RowRange rows,
            std::size_t task_points, Isa isa);

  // Runs count rows and values from the first of these.
  const RowRange& rows() const { return rows_; }
  const std::vector<Part>& parts() const { return parts_; }
  std::size_t compressed_values() const { return compressed_values_; }
  // In the order of their keys.
  const std::vector<Task>& tasks() const { return tasks_; }

 private:
  std::span<Run> sort(std::vector<std::span<Run>> parts, std::uint64_t keys);
  void make_tasks(const WideFieldProblem& problem, std::span<Run> runs, const Boxes& boxes,
                  std::size_t task_points);

  RowRange rows_;
  std::vector<Part> parts_;
  std::size_t compressed_values_ = 0;
  std::array<Buffer<Run>, 2> runs_;
  std::vector<Task> tasks_;
};

}  // namespace fringe::wide_field
