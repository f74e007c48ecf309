#include "jobs/degrid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "formats/own_files.hpp"
#include "formats/raw_grid.hpp"
#include "formats/visibility_file.hpp"
#include "kernels/degridding/kernel.hpp"
#include "kernels/uv/coverage.hpp"

namespace fringe::jobs {
namespace {

// A problem's values in the order of the file, with NaN for those that it lacks.
class FileOrder {
 public:
  explicit FileOrder(const uv::Problem& problem)
      : values_(problem.values.span()), gaps_(problem.gaps) {}

  void take(std::span<Complex> out) {
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    for (Complex& value : out) {
      value = next().value_or(nan);
      if (std::isfinite(value.real()) && std::isfinite(value.imag())) continue;
      value = {nan, nan};
      ++missing_;
    }
  }

  std::uint64_t missing() const { return missing_; }

 private:
  std::optional<Complex> next() {
    if (gaps_.empty() || gaps_.front().before != next_)
      return next_ < values_.size() ? std::optional(values_[next_++]) : std::nullopt;
    if (++skipped_ == gaps_.front().count) {
      gaps_ = gaps_.subspan(1);
      skipped_ = 0;
    }
    return std::nullopt;
  }

  std::span<const Complex> values_;
  std::span<const uv::Gap> gaps_;
  std::size_t next_ = 0;
  std::uint64_t skipped_ = 0;  // Of the first gap.
  std::uint64_t missing_ = 0;
};

void fill_values(uv::Problem& problem, const GridReader& input, const Choice& job, PhaseLog& log) {
  const Geometry geometry = problem.geometry();
  const std::unique_ptr<Degridder> degridder =
      degridding::as_degridder(job.variant->create(job.settings), geometry.beams != nullptr);
  log.begin("read grid");
  Grid grid(geometry.grid_side, precision_of(job.settings), degridder->storage());
  input.read(uv::covered_tiles(geometry), grid);
  log.begin("prepare");
  degridder->prepare(geometry, job.settings);
  log.begin("degrid");
  degridder->run(grid, problem.values.span());
  log.add_run(*degridder, geometry);
}

}  // namespace

GridAccount degrid(GridInputs inputs, const fs::path& grid, const fs::path& out, bool force,
                   const Choice& degridder, Observer& observer) {
  GridAccount account;
  PhaseLog log(account, observer, 5);
  inputs.problem.direction = uv::Direction::degridding;
  own::check({own::model(out, inputs.visibilities)},
             {inputs.visibilities, inputs.w_kernels, inputs.a_kernels, grid}, force);
  const GridReader input(grid, inputs.side());
  const TeamSize team(degridder.threads());

  log.begin("read coordinates");
  const VisibilitySource source = open_visibilities(
      inputs.visibilities,
      {.processes = degridder.threads(), .labels = inputs.has_beams(), .values = false});
  OutputFile output(out);
  require_disk(output.file().path().parent_path(),
               static_cast<double>(fs::file_size(inputs.visibilities)), "the output");
  uv::Problem problem = uv::make_problem(source, inputs.read_kernels(), inputs.problem);
  for (const std::string& warning : problem.warnings) observer.warn(warning);
  observer.start_computing();
  fill_values(problem, input, degridder, log);

  log.begin("copy and write");
  std::uint64_t total = problem.values.size();
  for (const uv::Gap& gap : problem.gaps) total += gap.count;
  FileOrder values(problem);
  copy_with_values(inputs.visibilities, output, total,
                   [&](std::span<Complex> part) { values.take(part); });
  output.commit();
  if (values.missing() > 0) {
    observer.warn(fmt::format("{}: {} of the {} values could not be computed, and are NaN",
                              out.string(), values.missing(), total));
  }
  log.end_phase();
  account.visibilities = total - values.missing();
  return account;
}

}  // namespace fringe::jobs
