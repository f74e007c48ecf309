#include "kernels/streaming/workload.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "model/convolution_kernels.hpp"
#include "support/random.hpp"

namespace fringe::streaming {
namespace {

constexpr double pi = std::numbers::pi;
constexpr double step_rad = 10 * 2 * pi / 86'164.0905;  // Ten seconds of the Earth's turn.
constexpr double first_hour_angle_rad = -1440 * step_rad;
constexpr double latitude_rad = 53 * pi / 180;
constexpr double declination_rad = 60 * pi / 180;
constexpr double band_share = 0.15;  // Of the top channel's frequency.
// The longest baseline there can be. With it the widest kernel stays inside the grid.
constexpr int reach_cells = (Workload::grid_side - Workload::max_support) / 2 - 1;

// Antennas lie evenly in a disc. A dense core would put most samples on a few cells, and merging
// would then leave little to measure.
std::vector<std::array<double, 3>> shuffled_baselines(std::uint64_t seed) {
  Random random(seed);
  std::vector<Complex> antennas(Workload::antennas);
  for (Complex& antenna : antennas) {
    const double radius = 0.5 * reach_cells * std::sqrt(random.uniform());
    antenna = std::polar(radius, 2 * pi * random.uniform());
  }
  std::vector<std::array<double, 3>> baselines;
  for (std::size_t second = 1; second < antennas.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      const double east = (antennas[second] - antennas[first]).real();
      const double north = (antennas[second] - antennas[first]).imag();
      baselines.push_back({-std::sin(latitude_rad) * north, east, std::cos(latitude_rad) * north});
      const double other = random.uniform() * static_cast<double>(baselines.size());
      std::swap(baselines.back(), baselines[static_cast<std::size_t>(other)]);
    }
  }
  return baselines;
}

// SplitMix64. The master draws once for every sample, so it has to be quicker than Random.
std::uint64_t draw(std::uint64_t& state) {
  std::uint64_t bits = state += 0x9E37'79B9'7F4A'7C15;
  bits = (bits ^ bits >> 30) * 0xBF58'476D'1CE4'E5B9;
  bits = (bits ^ bits >> 27) * 0x94D0'49BB'1331'11EB;
  return bits ^ bits >> 31;
}

}  // namespace

std::vector<Parameter> workload_parameters() {
  const Workload usual;
  return {
      Parameter::choice("direction", {"grid", "degrid"},
                        "Whether samples are gridded or degridded"),
      Parameter::integer("support", usual.support, 1, Workload::max_support,
                         "Side of a kernel, in cells"),
      Parameter::power_of_two("oversampling", usual.oversampling, 1, 32,
                              "Offsets of a kernel within a cell, on each axis"),
      Parameter::integer("planes", usual.planes, 1, 1024, "W-planes in the table of kernels"),
      Parameter::integer("baselines", usual.baselines, 1,
                         Workload::antennas * (Workload::antennas - 1) / 2,
                         "Baselines of the 45-antenna array that are streamed"),
      Parameter::integer("channels", usual.channels, 1, 4096, "Channels on each baseline"),
      Parameter::integer("times", usual.times, 1, 100'000'000,
                         "The stream's length, in time steps of 10 s"),
      Parameter::flag("shuffle", usual.shuffle, "Shuffle baselines and channels in each time step"),
      Parameter::integer("seed", usual.seed, 0, 1'000'000'000,
                         "Seed of the array, the shuffle and the values"),
  };
}

Workload workload_of(const Settings& settings) {
  const auto whole = [&](const char* name) { return static_cast<int>(settings.integer(name)); };
  return {.is_gridding = settings.text("direction") == "grid",
          .support = whole("support"),
          .oversampling = whole("oversampling"),
          .planes = whole("planes"),
          .baselines = whole("baselines"),
          .channels = whole("channels"),
          .times = settings.integer("times"),
          .shuffle = settings.flag("shuffle"),
          .seed = settings.integer("seed")};
}

KernelTable kernels_for(const Workload& workload) {
  constexpr double theta = 0.1;
  // A w-kernel is about w · theta² cells wide, so those of the outer planes fill the support.
  const double largest_w = workload.support / (theta * theta);
  std::vector<double> plane_w(workload.planes);
  for (int plane = 0; plane < workload.planes; ++plane)
    plane_w[plane] = largest_w * ((2 * plane + 1.0) / workload.planes - 1);
  return make_w_kernels(theta, std::move(plane_w), workload.support, workload.oversampling);
}

ObservedStream::ObservedStream(const Workload& workload, Complex factor)
    : workload_(workload),
      factor_(factor),
      baselines_(shuffled_baselines(workload.seed)),
      now_(workload.baselines),
      next_(now_.size() * workload.channels),
      random_(workload.seed) {
  for (int channel = workload.channels - 1; channel >= 0; --channel)
    channel_scales_.push_back(static_cast<float>(1 - band_share * channel / workload.channels));
  for (std::size_t n = 0; n < next_; ++n) {
    order_.push_back({static_cast<std::uint16_t>(n / workload.channels),
                      static_cast<std::uint16_t>(n % workload.channels)});
  }
}

void ObservedStream::next_time_step() {
  const double hour_angle = first_hour_angle_rad + step_rad * static_cast<double>(time_++);
  const Complex turn = std::polar(1.0, hour_angle);
  const Complex tilt = std::polar(1.0, declination_rad);
  for (std::size_t n = 0; n < now_.size(); ++n) {
    const auto [x, y, z] = baselines_[n];
    const double towards_field = turn.real() * x - turn.imag() * y;
    now_[n] = {static_cast<float>(turn.imag() * x + turn.real() * y),
               static_cast<float>(tilt.real() * z - tilt.imag() * towards_field),
               static_cast<float>(tilt.imag() * z + tilt.real() * towards_field)};
  }
  next_ = 0;
}

std::span<Sample> ObservedStream::read(std::span<Sample> samples) {
  const Complex unit = factor_ * 0x1p-15;
  const Complex turned_unit(-unit.imag(), unit.real());
  const std::span<Source> order(order_);
  const bool shuffles = workload_.shuffle;
  std::size_t count = 0;
  while (count < samples.size() && (next_ < order.size() || time_ < workload_.times)) {
    if (next_ == order.size()) next_time_step();
    const std::size_t end = std::min(order.size(), next_ + samples.size() - count);
    std::uint64_t random = random_;
    for (std::size_t n = next_; n < end; ++n) {
      const std::uint64_t bits = draw(random);
      // One step of a Fisher-Yates shuffle.
      if (shuffles) std::swap(order[n], order[n + ((bits >> 32) * (order.size() - n) >> 32)]);
      const Coordinates top = now_[order[n].baseline];
      const float scale = channel_scales_[order[n].channel];
      Sample& sample = samples[count++];
      sample.uvw = {top.u * scale, top.v * scale, top.w * scale};
      sample.value = unit * static_cast<double>(static_cast<std::int16_t>(bits)) +
                     turned_unit * static_cast<double>(static_cast<std::int16_t>(bits >> 16));
    }
    random_ = random;
    next_ = end;
  }
  return samples.first(count);
}

void ObservedStream::locate(std::span<Sample> samples) const {
  const int oversampling = workload_.oversampling;
  const int bits = std::countr_zero(static_cast<unsigned>(oversampling));
  const auto steps_per_cell = static_cast<float>(oversampling);
  const int corner = Workload::grid_side / 2 - workload_.support / 2;
  const float origin = static_cast<float>(corner * oversampling) + 0.5F;
  const float planes_per_cell = static_cast<float>(workload_.planes) / (2 * (reach_cells + 1));
  for (Sample& sample : samples) {
    // All three are positive, so truncation rounds down.
    const auto x = static_cast<int>(sample.uvw.u * steps_per_cell + origin);
    const auto y = static_cast<int>(sample.uvw.v * steps_per_cell + origin);
    const auto plane = static_cast<int>((sample.uvw.w + (reach_cells + 1)) * planes_per_cell);
    const int kernel =
        (plane << bits | (y & (oversampling - 1))) << bits | (x & (oversampling - 1));
    sample.at = {x >> bits, y >> bits, static_cast<std::uint32_t>(kernel)};
  }
}

}  // namespace fringe::streaming
