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
#include "kernels/uv/problem_builder.hpp"
#include "support/memory.hpp"

namespace fringe::jobs {
namespace {

constexpr std::size_t usual_batch = 1 << 23;

// A problem's values in the order of the file, with NaN for those that it lacks.
class FileOrder {
 public:
  explicit FileOrder(const uv::Problem& problem)
      : values_(problem.values.span()), gaps_(problem.gaps), size_(values_.size()) {
    for (const uv::Gap& gap : gaps_) size_ += gap.count;
  }

  std::uint64_t size() const { return size_; }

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
  std::uint64_t size_;
  std::size_t next_ = 0;
  std::uint64_t skipped_ = 0;  // Of the first gap.
  std::uint64_t missing_ = 0;
};

// The values of all batches but the last, which stays in memory.
class EarlierBatches {
 public:
  explicit EarlierBatches(const fs::path& out) : scratch_(out.string() + ".values") {}

  void add(FileOrder batch) {
    std::vector<Complex> part;
    for (std::uint64_t left = batch.size(); left > 0; left -= part.size(), size_ += part.size()) {
      part.resize(std::min<std::uint64_t>(left, 1 << 16));
      batch.take(part);
      scratch_.file().write_at(size_ * sizeof(Complex), std::as_bytes(std::span(part)));
    }
    missing_ += batch.missing();
  }

  // Fills the start of `out` as far as it has values, and returns the rest.
  std::span<Complex> take(std::span<Complex> out) {
    const std::size_t count = std::min<std::uint64_t>(out.size(), size_ - taken_);
    scratch_.file().read_at(taken_ * sizeof(Complex), std::as_writable_bytes(out.first(count)));
    taken_ += count;
    return out.subspan(count);
  }

  std::uint64_t size() const { return size_; }
  std::uint64_t missing() const { return missing_; }

 private:
  OutputFile scratch_;  // Never committed.
  std::uint64_t size_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t missing_ = 0;
};

void fill_values(uv::Problem& problem, const GridReader& input, Degridder& degridder,
                 const Settings& settings, PhaseLog& log) {
  if (problem.values.size() == 0) return;
  const Geometry geometry = problem.geometry();
  log.begin("read grid");
  Grid grid(geometry.grid_side, precision_of(settings), degridder.storage());
  input.read(uv::covered_tiles(geometry), grid);
  log.begin("prepare");
  degridder.prepare(geometry, settings);
  log.begin("degrid");
  degridder.run(grid, problem.values.span());
  log.add_run(degridder, geometry);
}

}  // namespace

GridAccount degrid(GridInputs inputs, const fs::path& grid, const fs::path& out, std::size_t batch,
                   bool force, const Choice& degridder, Observer& observer) {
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
  const std::unique_ptr<Degridder> variant =
      degridding::as_degridder(degridder.variant->create(degridder.settings), inputs.has_beams());
  uv::ProblemBuilder builder(source.name, inputs.read_kernels(), inputs.problem);
  // The other half of the memory is for the tiles under a batch.
  builder.set_room({batch > 0 ? batch : usual_batch, available_bytes() / 2});
  const auto compute = [&] {
    observer.start_computing();
    uv::Problem& problem = builder.finish();
    fill_values(problem, input, *variant, degridder.settings, log);
    return FileOrder(problem);
  };
  EarlierBatches earlier(out);
  builder.read(source, [&] {
    earlier.add(compute());
    builder.clear();
    log.begin("read coordinates");
  });
  for (const std::string& warning : builder.warnings_for(builder.tally())) observer.warn(warning);
  FileOrder last = compute();

  log.begin("copy and write");
  const std::uint64_t total = earlier.size() + last.size();
  copy_with_values(inputs.visibilities, output, total,
                   [&](std::span<Complex> part) { last.take(earlier.take(part)); });
  output.commit();
  const std::uint64_t missing = earlier.missing() + last.missing();
  if (missing > 0) {
    observer.warn(fmt::format("{}: {} of the {} values could not be computed, and are NaN",
                              out.string(), missing, total));
  }
  log.end_phase();
  account.visibilities = total - missing;
  return account;
}

}  // namespace fringe::jobs
