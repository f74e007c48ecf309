#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/job.hpp"
#include "formats/raw_grid.hpp"
#include "formats/visibility_file.hpp"
#include "kernels/degridding/trial.hpp"
#include "kernels/gridding/coverage.hpp"
#include "kernels/gridding/trial.hpp"
#include "support/parallel.hpp"

namespace fringe::cli {
namespace {

struct DegridArguments {
  JobOptions job;
  std::string grid, out;
};

// A problem's values in the order of the file, with NaN for those that it lacks.
class FileOrder {
 public:
  explicit FileOrder(const gridding::Problem& problem)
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
  std::span<const gridding::Gap> gaps_;
  std::size_t next_ = 0;
  std::uint64_t skipped_ = 0;  // Of the first gap.
  std::uint64_t missing_ = 0;
};

void fill_values(gridding::Problem& problem, const GridReader& input, const Job& job, JobLog& log) {
  const Geometry geometry = problem.geometry();
  const std::unique_ptr<Degridder> degridder =
      degridding::as_degridder(job.variant->create(job.settings), job.has_beams());
  log.begin("read grid");
  Grid grid(job.side(), gridding::precision_of(job.settings), degridder->storage());
  input.read(gridding::covered_tiles(geometry), grid);
  log.begin("prepare");
  degridder->prepare(geometry, job.settings);
  log.begin("degrid");
  degridder->run(grid, problem.values.span());
  log.add_run(*degridder, geometry);
}

int degrid(const DegridArguments& arguments, const Context& context) {
  JobLog log(5);
  const Topology topology = Topology::of_host();
  Job job = arguments.job.job_for("degridding", context.registry, topology);
  job.problem.direction = gridding::Direction::degridding;
  job.refuse_overwriting({arguments.out}, arguments.grid);
  const GridReader input(arguments.grid, job.side());
  omp_set_num_threads(job.threads());

  log.begin("read coordinates");
  const VisibilitySource source = open_visibilities(
      job.visibilities, {.processes = job.threads(), .labels = job.has_beams(), .values = false});
  OutputFile output(arguments.out);
  require_disk(output.file().path().parent_path(),
               static_cast<double>(fs::file_size(job.visibilities)), "the output");
  gridding::Problem problem = gridding::make_problem(source, job.read_kernels(), job.problem);
  for (const std::string& warning : problem.warnings) warn(warning);
  job.pin_if_asked(topology);
  fill_values(problem, input, job, log);

  log.begin("copy and write");
  std::uint64_t total = problem.values.size();
  for (const gridding::Gap& gap : problem.gaps) total += gap.count;
  FileOrder values(problem);
  copy_with_values(job.visibilities, output, total,
                   [&](std::span<Complex> out) { values.take(out); });
  output.commit();
  if (values.missing() > 0) {
    warn(fmt::format("{}: {} of the {} values could not be computed, and are NaN", arguments.out,
                     values.missing(), total));
  }
  log.print(job, fmt::format("{0} visibilities from a {1} x {1} grid", total - values.missing(),
                             job.side()));
  return 0;
}

Action degrid_command(Options& options) {
  const auto a = std::make_shared<DegridArguments>();
  a->job.declare(options);
  options.add("--grid", "IN", a->grid, "The grid, as `image --grid` writes it", Need::required);
  options.add("--out", "OUT.h5", a->out, "Write a copy of VIS.h5 with the new values",
              Need::required);
  return [a](const Context& context) { return degrid(*a, context); };
}

const bool has_degrid =
    add_command({"degrid", "Read the values of a visibility file off a grid", degrid_command});

}  // namespace
}  // namespace fringe::cli
