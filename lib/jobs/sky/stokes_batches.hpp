// The usable rows of one Stokes parameter, a batch at a time. A source that fits in one batch is
// read only once, however often it is gone through.
#pragma once

#include "formats/sky_image_file.hpp"
#include "jobs/sky/aw_tables.hpp"
#include "kernels/wide_field/observation.hpp"

namespace fringe::jobs {

// What a reading has met. All but the first three are of what is used.
struct DataSummary {
  std::uint64_t values = 0;
  std::uint64_t misplaced = 0;  // Of some weight, but without finite coordinates.
  std::uint64_t clipped = 0;
  std::uint64_t used = 0;
  double longest = 0;   // In the uv plane, in wavelengths.
  double farthest = 0;  // Along u or v.
  std::array<double, 2> band_hz{HUGE_VAL, 0};
  std::optional<double> start_mjd{};
};

struct RowChoice {
  uv::ProblemOptions baselines;
  double clip_wavelengths = HUGE_VAL;  // Leave out what reaches so far along u or v.
  AwTables* tables = nullptr;          // Rows are then cut where their A-kernels change.
};

template <class Real>
struct StokesBatch {
  WideFieldProblem problem(const ImageFrame& frame, double epsilon) const;

  wide_field::Observation rows{0, 0, 0};
  std::vector<AwTables::Stations> stations;
  Buffer<std::complex<Real>> values;
  Buffer<Real> weights;
};

template <class Real>
class StokesBatches {
 public:
  using Visitor = std::function<void(StokesBatch<Real>&)>;

  // A batch holds about `capacity` values, where each row counts as a few more.
  StokesBatches(VisibilitySource source, RowChoice choice, std::size_t capacity)
      : source_(std::move(source)), choice_(std::move(choice)), capacity_(capacity) {}

  // No batch is empty. Only the last visitor may change one. Throws InputError.
  void for_each(const Visitor& visit);
  // Both need one for_each().
  const DataSummary& summary() const { return summary_; }
  std::size_t count() const { return count_; }

 private:
  void add(const VisibilityBlock& block, const Visitor& visit);
  bool choose_channels(const VisibilityBlock& block, std::size_t row, double highest_hz,
                       float* weights);
  void add_pieces(const VisibilityBlock& block, const std::array<double, 3>& uvw_m);
  void pass_on(const Visitor& visit);

  VisibilitySource source_;
  RowChoice choice_;
  std::size_t capacity_;
  StokesBatch<Real> batch_;
  std::size_t rows_ = 0;  // In the batch.
  std::size_t count_ = 0;
  DataSummary summary_;
};

}  // namespace fringe::jobs
