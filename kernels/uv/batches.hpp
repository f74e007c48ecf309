// A gridding problem that may be larger than memory, and may be shared between ranks. The weights
// depend on every visibility, so a problem that cannot be held is read twice: once to count, and
// once in batches.
#pragma once

#include "kernels/uv/problem_builder.hpp"

namespace fringe::uv {

struct BatchOptions {
  std::size_t visibilities = 0;  // In a batch. With 0, all if they fit in memory.
  double spare_bytes = 0;        // What else each visibility of a batch will take.
};

class Batches {
 public:
  // What a source should hold ready for each visibility of the next batch.
  static constexpr double ahead_bytes_each = 20;

  // Reads this rank's part of the visibilities. Throws as make_problem() does, except that only a
  // batch has to fit in memory. Collective.
  Batches(const VisibilitySource& source, Kernels kernels, const ProblemOptions& options,
          const BatchOptions& batching);

  // These two cover all ranks.
  std::uint64_t visibilities() const { return visibilities_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  // 0 if this rank holds its part whole.
  std::size_t batch_size() const { return batch_size_; }

  // Visits each batch, which is valid only meanwhile. `again` must yield what the first source did.
  // Collective: every rank has as many visits, so some may get empty batches. Call it once.
  void for_each(const VisibilitySource& again, const std::function<void(const Problem&)>& visit);

 private:
  double room_beside_grid();

  ProblemBuilder builder_;
  std::uint64_t visibilities_ = 0;
  std::vector<std::string> warnings_;
  std::size_t batch_size_ = 0;
};

}  // namespace fringe::uv
