// The sum over batches behind one plane of an image, by whichever method was chosen.
#pragma once

#include "jobs/sky/imagers.hpp"
#include "jobs/sky/stokes_batches.hpp"

namespace fringe::jobs {

struct SkyMethod {
  // A variant of wide-field. Where that is made around a gridder, the settings are the gridder's.
  Choice choice;
  std::string name;
  // Whether it works from a table of kernels, so that its error is measured and not promised.
  bool uses_table = false;
  std::optional<double> epsilon{};  // With a table and none given, the least that the table allows.
};

template <class Real>
class PlaneSum {
 public:
  // With `tables`, the method's choice is their gridder. All batches together have about `values`.
  PlaneSum(const SkyMethod& method, const ImageFrame& frame, const AwTables* tables,
           std::uint64_t values);

  // The values must be weighted.
  void add(const StokesBatch<Real>& batch);

  std::span<Real> pixels() { return sum_.span(); }
  double epsilon() const { return epsilon_; }
  // The relative L2 distance from the direct sum in a seeded sample, where it was measured.
  std::optional<double> measured_error() const;

 private:
  void invert(WideFieldProblem problem, std::span<const std::complex<Real>> values,
              std::span<Real> image);

  const SkyMethod& method_;
  ImageFrame frame_;
  const AwTables* tables_;
  double epsilon_;
  Buffer<Real> sum_, part_;
  std::vector<std::uint64_t> sample_;
  std::vector<double> expected_;
  WideFieldProblem::Screens screens_;
};

}  // namespace fringe::jobs
