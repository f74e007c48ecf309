#include "kernels/imaging/trial.hpp"

#include <fcntl.h>
#include <sched.h>

#include <array>

#include "fringe/error.hpp"
#include "kernels/common/fft_plan.hpp"
#include "kernels/common/typed_kernel.hpp"
#include "kernels/fft/kernel.hpp"
#include "support/page_cache.hpp"
#include "support/statistics.hpp"

namespace fringe::imaging {
namespace {

using jobs::ImageAccount;

// The reading processes inherit this thread's processors, so it gets those of its whole team.
void widen_to_team() {
  using Cpus = std::array<cpu_set_t, 8>;
  Cpus all{};
#pragma omp parallel
  {
    Cpus own{};
    sched_getaffinity(0, sizeof own, own.data());
#pragma omp critical
    CPU_OR_S(sizeof all, all.data(), all.data(), own.data());
  }
  sched_setaffinity(0, sizeof all, all.data());
}

class ImagingTrial final : public TypedTrial<Recipe> {
 public:
  ImagingTrial(const fs::path& folder, std::unique_ptr<Variant> variant, const Settings& settings)
      : TypedTrial(std::move(variant), settings),
        job_{{folder / "vis.h5", settings.text("method") == "w" ? folder / "wkern.h5" : "", "",
              uv::options_of(settings)}},
        gridder_{&variant_->gridder, settings},
        answer_(fft::load_case(folder)),
        inputs_{job_.visibilities} {
    job_.image = folder / "image.bin";
    // Only the user's data are linked.
    job_.problem.takes_closest_plane = !fs::is_symlink(job_.visibilities);
    job_.dense_fft = variant_->dense_fft;
    for (const Parameter& parameter : variant_->gridder.parameters)
      gridder_.settings.set(parameter.name, parameter.default_value);
    if (!job_.w_kernels.empty()) inputs_.push_back(job_.w_kernels);
    widen_to_team();
  }

  ~ImagingTrial() override {
    std::error_code ignored;
    fs::remove(job_.image, ignored);
  }

  // The gridder's preparation is a phase of every pass.
  void prepare() override {}

  void reset() override {
    fs::remove(job_.image);
    const bool is_cold = settings_.text("page_cache") == "cold";
    cached_bytes_ = 0;
    for (const fs::path& input : inputs_) {
      (is_cold ? evict_from_page_cache : load_into_page_cache)(input);
      const std::optional<double> held = bytes_in_page_cache(input);
      cached_bytes_ = held && cached_bytes_ ? std::optional(*held + *cached_bytes_) : std::nullopt;
    }
  }

  void run() override {
    jobs::Observer nobody;
    ImageAccount& account = passes_.emplace_back(make_image(job_, gridder_, nobody).value());
    account.write_s += seconds_of([&] { File(job_.image, O_RDONLY).sync(); });
  }

  Check check() const override {
    const File image(job_.image, O_RDONLY);
    const auto read = [&](int y, std::span<double> pixels) {
      image.read_at(y * pixels.size_bytes(), std::as_writable_bytes(pixels));
    };
    return fft::compare_image(read, answer_.grid, answer_.expected, 1);
  }

  Work work() const override {
    double input_bytes = 0;
    for (const fs::path& input : inputs_) input_bytes += static_cast<double>(fs::file_size(input));
    const double pixels = static_cast<double>(job_.side()) * job_.side();
    const double image_bytes = sizeof(double) * pixels;
    const auto taps = static_cast<double>(job_.read_kernels().w.taps_per_kernel());
    const ImageAccount& last = passes_.back();
    Counter cached{"input_cached_share", std::nullopt, "1"};
    if (cached_bytes_) cached.value = *cached_bytes_ / input_bytes;
    if (!cached.value) cached.reason = "Linux tells only those who own or may write the files";
    return {.items = last.visibilities,
            .flops = 8 * taps * static_cast<double>(last.visibilities) + fft_flops(pixels),
            .executed_flops = last.executed_flops + last.transform_flops,
            .compulsory_bytes = input_bytes + image_bytes,
            .counters = {phase("read_seconds", &ImageAccount::read_s),
                         phase("plan_seconds", &ImageAccount::prepare_s),
                         phase("grid_seconds", &ImageAccount::grid_s),
                         phase("fft_seconds", &ImageAccount::fft_s),
                         phase("write_seconds", &ImageAccount::write_s),
                         {"read_phase_bytes", input_bytes, "B"},
                         {"write_phase_bytes", image_bytes, "B"},
                         {"pixels", pixels, "pixels"},
                         cached,
                         data_bandwidth()}};
  }

 private:
  // The first pass warms up, and counts only if it is the only one.
  Counter phase(const char* name, double ImageAccount::*part) const {
    std::vector<double> seconds;
    for (std::size_t pass = passes_.size() > 1 ? 1 : 0; pass < passes_.size(); ++pass)
      seconds.push_back(passes_[pass].*part);
    return {name, median(seconds), "s"};
  }

  // The data may lie on another file system than the results, where machine.json's was measured.
  Counter data_bandwidth() const {
    Counter rate{"data_read_bandwidth", std::nullopt, "B/s"};
    try {
      for (int trial = 0; trial < 3; ++trial)
        rate.value = std::max(rate.value.value_or(0), direct_read_rate(job_.visibilities));
    } catch (const InputError& error) {
      rate.reason = error.what();
    }
    return rate;
  }

  jobs::ImageJob job_;
  jobs::Choice gridder_;
  fft::Case answer_;
  std::vector<fs::path> inputs_;
  std::optional<double> cached_bytes_;
  std::vector<ImageAccount> passes_;
};

}  // namespace

std::unique_ptr<Trial> make_trial(const fs::path& folder, std::unique_ptr<Variant> variant,
                                  const Settings& settings) {
  return std::make_unique<ImagingTrial>(folder, std::move(variant), settings);
}

}  // namespace fringe::imaging
