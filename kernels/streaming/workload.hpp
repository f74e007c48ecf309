// The paper's workload: the tracks of a 45-antenna array across a 512 × 512 grid, generated as they
// are read. docs/streaming.md has the recipe.
#pragma once

#include <array>
#include <vector>

#include "kernels/streaming/stream.hpp"

namespace fringe::streaming {

struct Workload {
  static constexpr int grid_side = 512;
  static constexpr int antennas = 45;
  static constexpr int max_support = 129;

  bool is_gridding = true;
  int support = 33;
  int oversampling = 8;
  int planes = 16;
  int baselines = 10;
  int channels = 16;
  std::int64_t times = 2880;
  bool shuffle = true;
  std::int64_t seed = 1;

  std::uint64_t samples() const { return static_cast<std::uint64_t>(times) * baselines * channels; }
};

std::vector<Parameter> workload_parameters();
Workload workload_of(const Settings& settings);

// Throws InputError if they do not fit in memory.
KernelTable kernels_for(const Workload& workload);

// Its coordinates are in cells from the centre of the grid. It holds one time step's order.
class ObservedStream final : public Stream {
 public:
  // Every value is multiplied by `factor`.
  explicit ObservedStream(const Workload& workload, Complex factor = 1);

  std::span<Sample> read(std::span<Sample> samples) override;
  void locate(std::span<Sample> samples) const override;

 private:
  struct Source {
    std::uint16_t baseline;
    std::uint16_t channel;
  };

  void next_time_step();

  Workload workload_;
  Complex factor_;
  std::vector<std::array<double, 3>> baselines_;  // Earth-fixed, in cells at the top channel.
  std::vector<float> channel_scales_;
  std::vector<Coordinates> now_;
  std::vector<Source> order_;
  std::size_t next_;  // In `order_`.
  std::int64_t time_ = 0;
  std::uint64_t random_;
};

}  // namespace fringe::streaming
