// Carries out the tasks of an Aw schedule, on one thread.
#pragma once

#include "kernels/uv/aw/convolver.hpp"
#include "kernels/uv/aw/schedule.hpp"

namespace fringe::uv {

template <class Real>
class TaskRunner {
 public:
  // `tables` must outlive it.
  TaskRunner(const AwTables<Real>& tables, const AwScheduleOptions& options);

  void grid(const AwTask& task, std::span<const Complex> values, Grid& grid, WindowLocks& locks);
  void degrid(const AwTask& task, const Grid& grid, std::span<Complex> values);
  AwTally take_tally() { return std::exchange(convolver_.tally(), {}); }

 private:
  struct Batch {
    std::span<const BeamPair> pairs;
    std::span<const AwTask::Cell> cells;
    std::span<const AwTask::Convolution> convolutions;
    std::span<const AwTask::Entry> entries;
  };
  // Where a convolution's part of these lists begins.
  struct Starts {
    std::uint32_t term, piece;
  };

  template <class Visit>
  void for_each_batch(const AwTask& task, const Visit& visit);
  void list_terms();
  const Real* product_for(std::size_t convolution);
  std::span<PatchTerm<Real>> terms_of(std::size_t convolution);

  const AwTables<Real>& tables_;
  const Transform<Real>& transform_;
  Convolver<Real> convolver_;
  Window<Real> window_;
  Buffer<Real> patch_;
  // The rest is of the current batch.
  Batch batch_;
  Buffer<Real> products_;
  std::size_t products_made_ = 0;
  Buffer<PatchTerm<Real>> terms_;
  Buffer<std::uint16_t> term_of_;    // For each entry.
  std::vector<const char*> pieces_;  // Of the kernels that it reads, in order.
  Buffer<Starts> starts_;            // For each convolution, and for the end.
};

}  // namespace fringe::uv
