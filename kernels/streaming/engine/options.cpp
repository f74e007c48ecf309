#include "kernels/streaming/engine/options.hpp"

#include <algorithm>
#include <bit>

#include "support/parallel.hpp"

namespace fringe::streaming {
namespace {

// Large batches give sorting more to find. Without it, small ones share the work more evenly.
constexpr std::size_t sorted_batch = 16'384;
constexpr std::size_t unsorted_batch = 512;

}  // namespace

std::vector<Parameter> queue_parameters() {
  return {
      Parameter::integer("capacity", 4, 1, 1024,
                         "Batches that a worker holds; 1 switches double buffering off"),
      Parameter::integer("batch", 0, 0, 1 << Options::max_batch_bits,
                         "Samples sent to a worker at once; 0 chooses"),
      Parameter::integer("window", 1 << 20, 1, 1 << 28,
                         "Samples whose degridded values are put back in order together"),
  };
}

std::vector<Parameter> engine_parameters(int usual_region) {
  std::vector<Parameter> parameters{
      Parameter::flag("locality", true, "Step 2: route and sort samples by region and kernel"),
      Parameter::flag("private_grids", true, "Step 3: each worker adds to a grid of its own"),
      Parameter::flag("merging", true, "Step 4: convolve equal consecutive footprints once"),
      Parameter::flag("reuse", true, "Step 5: keep cells in registers while they stay the same"),
      Parameter::flag("row_pipeline", true,
                      "Step 6: take many samples through each kernel row, and prefetch the next"),
      Parameter::flag("simd", true, "Step 7: vectorised and unrolled rows"),
      Parameter::power_of_two("region", usual_region, 16, 1 << Options::max_region_bits,
                              "Side of a region of the grid, in cells"),
      Parameter::integer("bins", 64, 1, 4096, "Batches that the master fills at once"),
      Parameter::integer("private_mb", 64, 1, 1'000'000,
                         "Limit of a private grid in MB; a full one is added to the output early"),
  };
  for (Parameter& parameter : queue_parameters()) parameters.push_back(std::move(parameter));
  return parameters;
}

Options options_of(const Settings& settings) {
  const auto count = [&](const char* name) {
    return static_cast<std::size_t>(settings.integer(name));
  };
  Options options{.isa = isa_named(settings.text("isa")),
                  .workers = team_size(),
                  .capacity = count("capacity"),
                  .batch = count("batch"),
                  .window = count("window")};
  if (settings.has("locality")) {
    options.steps = {.locality = settings.flag("locality"),
                     .private_grids = settings.flag("private_grids"),
                     .merging = settings.flag("merging"),
                     .reuse = settings.flag("reuse"),
                     .row_pipeline = settings.flag("row_pipeline"),
                     .simd = settings.flag("simd")};
    options.bins = options.steps.locality ? count("bins") : 1;
    options.region_bits = std::countr_zero(count("region"));
    options.private_bytes = 1e6 * static_cast<double>(count("private_mb"));
  }
  if (options.batch == 0) options.batch = options.steps.locality ? sorted_batch : unsorted_batch;
  return options;
}

Options shrunk_to(std::size_t samples, Options options) {
  samples = std::max<std::size_t>(samples, 1);
  options.batch = std::min(options.batch, (samples - 1) / options.workers + 1);
  options.bins = std::min(options.bins, 4 * (samples / options.batch));
  options.window = std::min(options.window, samples);
  return options;
}

}  // namespace fringe::streaming
