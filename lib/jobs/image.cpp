#include "jobs/image.hpp"

#include <fmt/format.h>

#include <atomic>
#include <optional>

#include "formats/own_files.hpp"
#include "formats/raw_grid.hpp"
#include "formats/visibility_file.hpp"
#include "kernels/fft/hermitian.hpp"
#include "kernels/fft/image_transform.hpp"
#include "kernels/gridding/kernel.hpp"
#include "kernels/gridding/mpi/distributed.hpp"
#include "kernels/uv/batches.hpp"
#include "kernels/uv/coverage.hpp"
#include "support/memory.hpp"

namespace fringe::jobs {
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
  explicit Outputs(const ImageJob& job) : job_(job), side_(job.side()) {
    if (!job.grid.empty()) {
      grid_.emplace(job.grid);
      grid_->file().resize(pixels() * sizeof(Complex));
    }
    if (!job.image.empty()) {
      image_.emplace(job.image);
      writer_ = std::make_unique<RawImage>(side_, image_->file());
      require_disk(folder_of(*image_), image_bytes(), fmt::format("a {0} x {0} image", side_));
      image_->file().resize(writer_->bytes());
      if (job.dense_fft) require_memory(fft::dense_transform_bytes(side_), "a dense transform");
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
    if (image_ && !job_.dense_fft) {
      require_memory(fft::pruned_transform_bytes(side_, tiles) - freed_bytes,
                     "the transform to an image");
    }
  }

  Transformed write(const Grid& grid, const std::vector<std::uint32_t>& tiles, PhaseLog& log) {
    double flops = 0;
    std::atomic<double> writing_s = 0;
    if (grid_) {
      log.begin("write grid");
      write_sparse_grid(grid, tiles, grid_->file());
    }
    if (image_) {
      log.begin(transforming);
      writer_->reserve_blocks();
      const auto sink = [&](int row, std::span<const double> pixels) {
        writing_s += seconds_of([&] { writer_->write(row, pixels); });
      };
      if (job_.dense_variant != nullptr) {
        fft::transform_by(*job_.dense_variant, grid, sink);
      } else {
        flops = (job_.dense_fft ? fft::dense_transform : fft::pruned_transform)(grid, sink);
      }
      image_->commit();
    }
    if (grid_) grid_->commit();
    return {flops, writing_s};
  }

 private:
  std::uint64_t pixels() const { return static_cast<std::uint64_t>(side_) * side_; }
  double image_bytes() const { return static_cast<double>(writer_->bytes()); }
  static fs::path folder_of(const OutputFile& output) { return output.file().path().parent_path(); }

  const ImageJob& job_;
  int side_;
  std::optional<OutputFile> grid_;
  std::optional<OutputFile> image_;
  std::unique_ptr<RawImage> writer_;
};

class Imaging {
 public:
  Imaging(const ImageJob& job, const Choice& gridder, Observer& observer)
      : job_(job),
        gridder_(gridder),
        observer_(observer),
        ranks_(ranks::count()),
        log_(account_, observer, 4 + (job.grid.empty() ? 0 : 1) + (job.image.empty() ? 0 : 1)) {}

  std::optional<ImageAccount> run() {
    const bool writes = ranks::index() == 0;
    if (writes)
      own::check({own::grid(job_.grid, job_.side()), own::image(job_.image, job_.side())},
                 {job_.visibilities, job_.w_kernels, job_.a_kernels}, job_.force);
    // This only checks that they can be written. A rank that is killed while it grids then has no
    // file to leave behind.
    if (writes) const Outputs writable(job_);
    ranks::barrier();
    const TeamSize team(gridder_.threads());

    std::optional<Grid> gridded = read_and_grid();
    log_.add_other_ranks();
    observer_.part_from_ranks();
    if (!writes) return std::nullopt;

    Outputs outputs(job_);
    if (!is_one_piece()) outputs.require_room(gridded->occupied_tiles(), 0);
    log_.begin(mirroring);
    const Grid grid = fft::made_hermitian(*gridded);
    gridded.reset();
    const std::vector<std::uint32_t> tiles = grid.occupied_tiles();
    const Transformed transformed = outputs.write(grid, tiles, log_);
    log_.end_phase();

    account_.tiles = tiles.size();
    account_.transform_flops = transformed.executed_flops;
    account_.read_s = account_.seconds_in(reading) + account_.seconds_in(reading_again);
    account_.prepare_s = account_.seconds_in(preparing);
    account_.grid_s = account_.seconds_in(adding);
    account_.write_s = transformed.writing_thread_s / gridder_.threads();
    account_.fft_s =
        account_.seconds_in(mirroring) + account_.seconds_in(transforming) - account_.write_s;
    return account_;
  }

 private:
  bool is_one_piece() const { return ranks_ == 1 && batch_size_ == 0; }

  VisibilitySource open_part(std::size_t batch_size) const {
    const double ahead_bytes = static_cast<double>(batch_size) * uv::Batches::ahead_bytes_each;
    return open_visibilities(job_.visibilities,
                             {.processes = gridder_.threads(),
                              .labels = job_.has_beams(),
                              .quick = job_.quick,
                              .share = ranks::index(),
                              .shares = ranks_,
                              .ahead_bytes = static_cast<std::size_t>(ahead_bytes)});
  }

  std::unique_ptr<Gridder> make_gridder() const {
    if (ranks_ > 1 && !gridder_.variant->distributed)
      return std::make_unique<gridding::Distributed>(*gridder_.variant, gridder_.settings);
    return gridding::as_gridder(gridder_.variant->create(gridder_.settings), job_.has_beams());
  }

  // The visibilities are freed on return, before the transform needs the memory.
  Grid read_and_grid() {
    log_.begin(reading);
    const VisibilitySource source = open_part(0);
    const bool are_sent = ranks_ > 1 && gridder_.variant->distributed;
    uv::Batches batches(source, job_.read_kernels(), job_.problem,
                        {job_.batch, are_sent ? gridding::Distributed::spare_bytes : 0});
    for (const std::string& warning : batches.warnings()) observer_.warn(warning);
    account_.visibilities = batches.visibilities();
    batch_size_ = batches.batch_size();

    const std::unique_ptr<Gridder> gridder = make_gridder();
    Grid grid(job_.side(), precision_of(gridder_.settings), gridder->storage());
    const char* const between = batch_size_ > 0 ? reading_again : reading;
    log_.begin(between);
    batches.for_each(batch_size_ > 0 ? open_part(batch_size_) : source,
                     [&](const uv::Problem& batch) {
                       add_batch(batch, *gridder, grid);
                       log_.begin(between);
                     });
    return grid;
  }

  void add_batch(const uv::Problem& batch, Gridder& gridder, Grid& grid) {
    if (account_.batches++ == 0) observer_.start_computing();
    log_.begin(preparing);
    const Geometry geometry = batch.geometry();
    const std::vector<std::uint32_t> tiles = uv::covered_tiles(geometry);
    if (is_one_piece()) {
      const std::size_t freed = batch.values.size() * (sizeof(Complex) + sizeof(Footprint));
      Outputs(job_).require_room(tiles, static_cast<double>(freed));
    }
    gridding::reserve_for(gridder, tiles, grid);
    gridder.prepare(geometry, gridder_.settings);
    log_.begin(adding);
    gridder.run(batch.values.span(), grid);
    log_.add_run(gridder, geometry);
  }

  const ImageJob& job_;
  const Choice& gridder_;
  Observer& observer_;
  int ranks_;
  ImageAccount account_;
  PhaseLog log_;
  std::size_t batch_size_ = 0;
};

}  // namespace

std::optional<ImageAccount> make_image(const ImageJob& job, const Choice& gridder,
                                       Observer& observer) {
  return Imaging(job, gridder, observer).run();
}

}  // namespace fringe::jobs
