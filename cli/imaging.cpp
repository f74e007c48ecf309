#include "cli/imaging.hpp"

#include <fmt/format.h>

#include <atomic>
#include <optional>

#include "formats/image_file.hpp"
#include "formats/raw_grid.hpp"
#include "formats/visibility_file.hpp"
#include "kernels/fft/hermitian.hpp"
#include "kernels/fft/image_transform.hpp"
#include "kernels/gridding/batches.hpp"
#include "kernels/gridding/coverage.hpp"
#include "kernels/gridding/mpi/distributed.hpp"
#include "kernels/gridding/trial.hpp"
#include "support/memory.hpp"
#include "support/parallel.hpp"

namespace fringe::cli {
namespace {

constexpr const char* reading = "read and weight";
constexpr const char* reading_again = "read again, in batches";
constexpr const char* preparing = "prepare";
constexpr const char* adding = "grid";
constexpr const char* mirroring = "make Hermitian";
constexpr const char* transforming = "transform and write image";

struct Transformed {
  double executed_flops = 0;
  double writing_thread_s = 0;
};

// The files that are asked for, under temporary names and at their full size.
class Outputs {
 public:
  Outputs(const ImagingOptions& options, const Job& job) : options_(options), side_(job.side()) {
    if (!options.grid.empty()) {
      grid_.emplace(options.grid);
      grid_->file().resize(pixels() * sizeof(Complex));
    }
    if (!options.image.empty()) {
      image_.emplace(options.image);
      writer_ =
          make_image_file(image_format_of(options.image),
                          {side_, 1 / job.problem.lambda, options.centre_deg}, image_->file());
      require_disk(folder_of(*image_), image_bytes(), fmt::format("a {0} x {0} image", side_));
      image_->file().resize(writer_->bytes());
      if (options.dense_fft) require_memory(fft::dense_transform_bytes(side_), "a dense transform");
    }
  }

  // For a grid with these tiles before it is made Hermitian, once `freed_bytes` are given back.
  void require_room(const std::vector<std::uint32_t>& tiles, double freed_bytes) const {
    if (grid_) {
      const bool share_disk = image_ && folder_of(*image_) == folder_of(*grid_);
      require_disk(folder_of(*grid_),
                   sparse_grid_bytes(side_, 2 * tiles.size()) + (share_disk ? image_bytes() : 0),
                   "the output");
    }
    if (image_ && !options_.dense_fft) {
      require_memory(fft::pruned_transform_bytes(side_, tiles) - freed_bytes,
                     "the transform to an image");
    }
  }

  Transformed write(const Grid& grid, const std::vector<std::uint32_t>& tiles, JobLog& log) {
    double flops = 0;
    std::atomic<double> writing_s = 0;
    if (grid_) {
      log.begin("write grid");
      write_sparse_grid(grid, tiles, grid_->file());
    }
    if (image_) {
      log.begin(transforming);
      const auto sink = [&](int row, std::span<const double> pixels) {
        writing_s += seconds_of([&] { writer_->write(row, pixels); });
      };
      if (options_.dense_variant != nullptr) {
        fft::transform_by(*options_.dense_variant, grid, sink);
      } else {
        flops = (options_.dense_fft ? fft::dense_transform : fft::pruned_transform)(grid, sink);
      }
      writer_->finish();
      image_->commit();
    }
    if (grid_) grid_->commit();
    return {flops, writing_s};
  }

 private:
  std::uint64_t pixels() const { return static_cast<std::uint64_t>(side_) * side_; }
  double image_bytes() const { return static_cast<double>(writer_->bytes()); }
  static fs::path folder_of(const OutputFile& output) { return output.file().path().parent_path(); }

  const ImagingOptions& options_;
  int side_;
  std::optional<OutputFile> grid_;
  std::optional<OutputFile> image_;
  std::unique_ptr<ImageFile> writer_;
};

class Imaging {
 public:
  Imaging(const Job& job, const ImagingOptions& options, const Topology& topology)
      : job_(job),
        options_(options),
        topology_(topology),
        ranks_(ranks::count()),
        log_(4 + (options.grid.empty() ? 0 : 1) + (options.image.empty() ? 0 : 1)) {}

  // Whether this rank has written the results.
  bool run() {
    const bool writes = ranks::index() == 0;
    job_.refuse_overwriting({options_.grid, options_.image});
    // Only a trial. A rank that is killed while it grids then has no file to leave behind.
    if (writes) const Outputs trial(options_, job_);
    ranks::barrier();
    omp_set_num_threads(job_.threads());
    std::optional<Grid> gridded = read_and_grid();
    log_.add_other_ranks();
    ranks::leave();
    if (!writes) return false;

    limit_memory(job_.max_memory_bytes);
    Outputs outputs(options_, job_);
    if (!is_one_piece()) outputs.require_room(gridded->occupied_tiles(), 0);
    log_.begin(mirroring);
    const Grid grid = fft::made_hermitian(*gridded);
    gridded.reset();
    const std::vector<std::uint32_t> tiles = grid.occupied_tiles();
    tiles_ = tiles.size();
    transformed_ = outputs.write(grid, tiles, log_);
    return true;
  }

  void print() { log_.print(job_, heading()); }

  ImagingAccount account() {
    const double write_s = transformed_.writing_thread_s / job_.threads();
    return {.visibilities = visibilities_,
            .executed_flops = log_.executed_flops() + transformed_.executed_flops,
            .read_s = log_.seconds_in(reading) + log_.seconds_in(reading_again),
            .prepare_s = log_.seconds_in(preparing),
            .grid_s = log_.seconds_in(adding),
            .fft_s = log_.seconds_in(mirroring) + log_.seconds_in(transforming) - write_s,
            .write_s = write_s};
  }

 private:
  bool is_one_piece() const { return ranks_ == 1 && batch_size_ == 0; }

  VisibilitySource open_part(std::size_t batch_size) const {
    const double ahead_bytes =
        static_cast<double>(batch_size) * gridding::Batches::ahead_bytes_each;
    return open_visibilities(job_.visibilities,
                             {.processes = job_.threads(),
                              .labels = job_.has_beams(),
                              .quick = options_.quick,
                              .share = ranks::index(),
                              .shares = ranks_,
                              .ahead_bytes = static_cast<std::size_t>(ahead_bytes)});
  }

  std::unique_ptr<Gridder> make_gridder() const {
    if (ranks_ > 1 && !job_.variant->distributed)
      return std::make_unique<gridding::Distributed>(*job_.variant, job_.settings);
    return gridding::as_gridder(job_.variant->create(job_.settings), job_.has_beams());
  }

  // The visibilities are freed on return, before the transform needs the memory.
  Grid read_and_grid() {
    log_.begin(reading);
    const VisibilitySource source = open_part(0);
    const bool travel = ranks_ > 1 && job_.variant->distributed;
    gridding::Batches batches(source, job_.read_kernels(), job_.problem,
                              {options_.batch, travel ? gridding::Distributed::spare_bytes : 0});
    for (const std::string& warning : batches.warnings()) warn(warning);
    visibilities_ = batches.visibilities();
    batch_size_ = batches.batch_size();

    const std::unique_ptr<Gridder> gridder = make_gridder();
    Grid grid(job_.side(), gridding::precision_of(job_.settings), gridder->storage());
    const char* const between = batch_size_ > 0 ? reading_again : reading;
    log_.begin(between);
    batches.for_each(batch_size_ > 0 ? open_part(batch_size_) : source,
                     [&](const gridding::Problem& batch) {
                       add_batch(batch, *gridder, grid);
                       log_.begin(between);
                     });
    return grid;
  }

  void add_batch(const gridding::Problem& batch, Gridder& gridder, Grid& grid) {
    if (batches_++ == 0) job_.pin_if_asked(topology_);
    log_.begin(preparing);
    const Geometry geometry = batch.geometry();
    const std::vector<std::uint32_t> tiles = gridding::covered_tiles(geometry);
    if (is_one_piece()) {
      const std::size_t freed = batch.values.size() * (sizeof(Complex) + sizeof(Footprint));
      Outputs(options_, job_).require_room(tiles, static_cast<double>(freed));
    }
    gridding::reserve_for(gridder, tiles, grid);
    gridder.prepare(geometry, job_.settings);
    log_.begin(adding);
    gridder.run(batch.values.span(), grid);
    log_.add_run(gridder, geometry);
  }

  std::string heading() const {
    std::string text = fmt::format("{0} visibilities on a {1} x {1} grid, {2} tiles occupied",
                                   visibilities_, job_.side(), tiles_);
    if (batches_ > 1) text += fmt::format(", in {} batches", batches_);
    if (ranks_ > 1) text += fmt::format(", on {} ranks x {} threads", ranks_, job_.threads());
    return text;
  }

  const Job& job_;
  const ImagingOptions& options_;
  const Topology& topology_;
  int ranks_;
  JobLog log_;
  std::uint64_t visibilities_ = 0;
  std::size_t batch_size_ = 0;
  std::size_t batches_ = 0;
  std::size_t tiles_ = 0;
  Transformed transformed_;
};

}  // namespace

void run_imaging(const Job& job, const ImagingOptions& options, const Topology& topology) {
  Imaging imaging(job, options, topology);
  if (imaging.run()) imaging.print();
}

ImagingAccount account_imaging(const Job& job, const ImagingOptions& options,
                               const Topology& topology) {
  Imaging imaging(job, options, topology);
  imaging.run();
  return imaging.account();
}

}  // namespace fringe::cli
