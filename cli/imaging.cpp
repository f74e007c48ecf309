#include "cli/imaging.hpp"

#include <fmt/format.h>

#include <optional>

#include "formats/kernel_files.hpp"
#include "formats/raw_grid.hpp"
#include "formats/visibility_file.hpp"
#include "fringe/error.hpp"
#include "harness/progress.hpp"
#include "kernels/fft/hermitian.hpp"
#include "kernels/fft/image_transform.hpp"
#include "kernels/gridding/coverage.hpp"
#include "kernels/gridding/trial.hpp"
#include "support/parallel.hpp"

namespace fringe::cli {
namespace {

void refuse_shared_names(const ImagingJob& job) {
  const std::vector<fs::path> paths{job.grid, job.image, job.visibilities, job.w_kernels,
                                    job.a_kernels};
  for (std::size_t output = 0; output < 2; ++output) {
    for (std::size_t other = output + 1; other < paths.size(); ++other) {
      if (paths[output].empty() || paths[other].empty()) continue;
      if (fs::weakly_canonical(fs::absolute(paths[output])) !=
          fs::weakly_canonical(fs::absolute(paths[other])))
        continue;
      throw InputError(
          paths[output].string() +
          ": is named twice and would be overwritten; give each output a name of its own");
    }
  }
}

class Imaging {
 public:
  Imaging(const ImagingJob& job, const Topology& topology)
      : job_(job),
        topology_(topology),
        side_(gridding::grid_side(job.problem.theta, job.problem.lambda)),
        threads_(static_cast<int>(job.settings.integer("threads"))),
        progress_(4 + (job.grid.empty() ? 0 : 1) + (job.image.empty() ? 0 : 1)) {
    refuse_shared_names(job);
    if (!job.grid.empty()) {
      grid_file_.emplace(job.grid);
      grid_file_->file().resize(pixels() * sizeof(Complex));
    }
    if (!job.image.empty()) {
      image_file_.emplace(job.image);
      require_disk(folder_of(*image_file_), image_bytes(), fmt::format("a {0} x {0} image", side_));
      image_file_->file().resize(pixels() * sizeof(double));
      if (job.dense_fft) require_memory(fft::dense_transform_bytes(side_), "a dense transform");
    }
  }

  ImagingResult run() {
    omp_set_num_threads(threads_);
    std::optional<Grid> gridded = read_and_grid();
    begin("make Hermitian");
    const Grid grid = fft::made_hermitian(*gridded);
    gridded.reset();
    const std::vector<std::uint32_t> tiles = grid.occupied_tiles();
    result_.occupied_tiles = tiles.size();
    if (grid_file_) {
      begin("write grid");
      write_sparse_grid(grid, tiles, grid_file_->file());
    }
    if (image_file_) {
      begin("transform and write image");
      ImageWriter writer(side_, image_file_->file());
      (job_.dense_fft ? fft::dense_transform : fft::pruned_transform)(
          grid, [&](int row, std::span<const double> pixels) { writer.write(row, pixels); });
      image_file_->commit();
    }
    if (grid_file_) grid_file_->commit();
    end_phase();
    return result_;
  }

 private:
  std::uint64_t pixels() const { return static_cast<std::uint64_t>(side_) * side_; }
  double image_bytes() const {
    return image_file_ ? static_cast<double>(pixels() * sizeof(double)) : 0;
  }
  static fs::path folder_of(const OutputFile& output) { return output.file().path().parent_path(); }

  void end_phase() {
    if (!result_.phase_seconds.empty()) result_.phase_seconds.back().second = watch_.lap();
  }
  void begin(const std::string& phase) {
    end_phase();
    result_.phase_seconds.emplace_back(phase, 0);
    progress_.begin(phase);
  }

  // The visibilities are freed on return, before the transform needs the memory.
  Grid read_and_grid() {
    begin("read and weight");
    const bool has_beams = !job_.a_kernels.empty();
    const VisibilitySource source = open_visibilities(
        job_.visibilities, {.processes = threads_, .labels = has_beams, .quick = job_.quick});
    gridding::Kernels kernels{
        job_.w_kernels.empty() ? single_tap() : read_w_kernels(job_.w_kernels, job_.problem.theta)};
    if (has_beams) kernels.beams = read_a_kernels(job_.a_kernels, job_.problem.theta);
    const gridding::Problem problem =
        gridding::make_problem(source, std::move(kernels), job_.problem);
    for (const std::string& warning : problem.warnings) warn(warning);
    // Only now, because the reading processes would have inherited one processor.
    if (job_.pin_threads) {
      const std::vector<int> cpus = topology_.place(threads_, job_.settings.text("placement"));
      for (const std::string& warning : topology_.start_team(cpus, job_.settings.text("memory")))
        warn(warning);
    }

    begin("prepare");
    const Geometry geometry = problem.geometry();
    const std::unique_ptr<Gridder> gridder =
        gridding::as_gridder(job_.variant->create(job_.settings), has_beams);
    const std::vector<std::uint32_t> tiles = gridding::covered_tiles(geometry);
    require_room_for_outputs(tiles, problem);
    Grid grid = gridding::grid_for(*gridder, side_, tiles, job_.settings);
    gridder->prepare(geometry, job_.settings);

    begin("grid");
    result_.gridding_s = seconds_of([&] { gridder->run(problem.values.span(), grid); });
    result_.visibilities = problem.values.size();
    result_.executed_flops = gridder->executed_flops().value_or(gridding::textbook_flops(geometry));
    result_.counters = gridder->counters();
    return grid;
  }

  // What the outputs need depends on the tiles, so this is the earliest that it can be checked.
  void require_room_for_outputs(const std::vector<std::uint32_t>& tiles,
                                const gridding::Problem& problem) const {
    if (grid_file_) {
      const bool share_disk = image_file_ && folder_of(*image_file_) == folder_of(*grid_file_);
      require_disk(folder_of(*grid_file_),
                   sparse_grid_bytes(side_, 2 * tiles.size()) + (share_disk ? image_bytes() : 0),
                   "the output");
    }
    if (image_file_ && !job_.dense_fft) {
      const auto freed =
          static_cast<double>(problem.values.size() * (sizeof(Complex) + sizeof(Footprint)));
      require_memory(fft::pruned_transform_bytes(side_, tiles) - freed,
                     "the transform to an image");
    }
  }

  const ImagingJob& job_;
  const Topology& topology_;
  int side_;
  int threads_;
  std::optional<OutputFile> grid_file_;
  std::optional<OutputFile> image_file_;
  Progress progress_;
  Stopwatch watch_;
  ImagingResult result_;
};

}  // namespace

ImagingResult run_imaging(const ImagingJob& job, const Topology& topology) {
  return Imaging(job, topology).run();
}

}  // namespace fringe::cli
