// The host side of both GPU variants.
#include <fmt/format.h>

#include <limits>
#include <numeric>

#include "fringe/error.hpp"
#include "kernels/psv/cuda/device_problem.hpp"

namespace fringe::psv {
namespace {

// The paper's form. It loses to cuda-fused everywhere: each term has a phasor of its own, and its
// sum goes through memory.
template <class Real>
class Staged final : public Predictor<Real> {
 public:
  void prepare(const PsvProblem& problem, const Settings& settings) override {
    const auto size = [&](const char* name) {
      return static_cast<unsigned>(settings.integer(name));
    };
    stages_ = {.sources_per_thread = size("sources_per_thread"),
               .block = {size("block_channels"), size("block_rows"), size("block_sources")},
               .sums_in_shared = settings.text("accumulation") == "shared"};
    const unsigned threads = stages_.block[0] * stages_.block[1] * stages_.block[2];
    if (threads > Stages<Real>::max_threads) {
      throw InputError(
          fmt::format("block_channels, block_rows and block_sources make a block of {} threads; "
                      "give at most {}",
                      threads, Stages<Real>::max_threads));
    }
    // A batch has a plane for each group, and one for their sum. It takes all groups if it can.
    const std::size_t row_values = problem.channels() * problem.correlations();
    const std::size_t row_bytes = row_values * sizeof(Pair<Real>);
    const std::size_t room = (std::size_t{size("scratch_kib")} << 10) / row_bytes;
    if (room < 2) {
      throw InputError(fmt::format("scratch_kib = {} holds no row of {} channels; give at least {}",
                                   size("scratch_kib"), problem.channels(),
                                   (2 * row_bytes + 1023) / 1024));
    }
    const std::size_t groups = (problem.sources() - 1) / stages_.sources_per_thread + 1;
    const std::size_t least_rows =
        std::min({std::size_t{stages_.block[1]}, problem.rows(), room / 2});
    stages_.batch_groups = std::min(groups, room / least_rows - 1);
    stages_.batch_rows = std::min(problem.rows(), room / (stages_.batch_groups + 1));

    device_ = DeviceProblem<Real>(problem);
    const std::size_t plane = stages_.batch_rows * row_values;
    scratch_ = {plane * (stages_.batch_groups + 1), "the partial sums"};
    stages_.reduced = scratch_.data();
    stages_.partial = scratch_.data() + plane;
  }

  void run(const PsvValues<Real>& values) override {
    device_.run(values, [&] { launch_stages(device_.inputs(), stages_); });
  }

  std::optional<double> executed_flops() const override {
    return device_.direct_flops(device_.inputs().sources, 1);
  }

  std::vector<Counter> counters() const override {
    return {{"intermediate_bytes", static_cast<double>(scratch_.bytes()), "B"}};
  }

 private:
  DeviceProblem<Real> device_;
  Stages<Real> stages_;
  gpu::Array<Pair<Real>> scratch_;
};

// The spacing, if no channel is further from an even grid than rounding explains.
std::optional<double> even_spacing_hz(std::span<const double> frequency_hz) {
  const double first = frequency_hz.front();
  const double last = frequency_hz.back();
  const double spacing =
      (last - first) / std::max(static_cast<double>(frequency_hz.size() - 1), 1.0);
  const double slack = 2 * std::numeric_limits<double>::epsilon() * std::max(first, last);
  for (std::size_t k = 0; k < frequency_hz.size(); ++k) {
    if (!(std::abs(first + static_cast<double>(k) * spacing - frequency_hz[k]) <= slack))
      return std::nullopt;
  }
  return spacing;
}

// Sums stay in registers. Points on even channels take the recurrence, and all other terms a phasor
// each, so smearing, Jones terms and uneven channels lose most of the gain.
template <class Real>
class Fused final : public Predictor<Real> {
 public:
  void prepare(const PsvProblem& problem, const Settings& /*settings*/) override {
    device_ = DeviceProblem<Real>(problem);
    const Inputs<Real>& in = device_.inputs();
    const std::optional<double> spacing_hz = even_spacing_hz(problem.frequency_hz);
    const bool can_recur = spacing_hz && !in.is_smeared() && !problem.has_jones();
    std::vector<std::uint32_t> order(problem.sources());
    std::iota(order.begin(), order.end(), 0);
    const auto recurs = [&](std::size_t source) { return can_recur && is_point(problem, source); };
    const std::size_t points =
        std::stable_partition(order.begin(), order.end(), recurs) - order.begin();
    const std::size_t others = order.size() - points;
    order_ = {order, "the order of the sources"};

    const std::size_t multiprocessors = gpu::properties().multiprocessors;
    direct_ = {order_.data() + points, others,
               best_slice(others, 1, direct_blocks(in), multiprocessors * direct_resident)};
    recurring_ = {order_.data(), points};
    if (points > 0) prepare_recurrence(problem.frequency_hz.front(), spacing_hz.value());
    direct_.adds = recurring_.adds = direct_.slices() + recurring_.slices() > 1;
  }

  void run(const PsvValues<Real>& values) override {
    device_.run(values, [&] {
      if (direct_.adds) device_.clear_visibilities();
      if (recurring_.count > 0) launch_recurrence(device_.inputs(), recurring_, recurrence_);
      if (direct_.count > 0) launch_direct(device_.inputs(), direct_);
    });
  }

  std::optional<double> executed_flops() const override {
    const Inputs<Real>& in = device_.inputs();
    return static_cast<double>(recurring_.count * in.rows) *
               recurrence_flops(in, shape_for<Real>(in.stokes_count), recurrence_.tiling) +
           device_.direct_flops(direct_.count, direct_channels(in.sum()));
  }

  std::vector<Counter> counters() const override {
    return {{"recurrence_fraction",
             static_cast<double>(recurring_.count) / static_cast<double>(order_.size()), "1"}};
  }

 private:
  // About how many blocks of the direct sum a multiprocessor holds.
  static constexpr std::size_t direct_resident = 4;

  void prepare_recurrence(double first_hz, double spacing_hz) {
    const Inputs<Real>& in = device_.inputs();
    const Shape shape = shape_for<Real>(in.stokes_count);
    const Tiling tiling = tiling_for(in, shape, gpu::properties().shared_bytes);
    packed_fluxes_ = {tiling.packed_bytes(recurring_.count), "the packed fluxes"};
    packed_directions_ = {tiling.padded(recurring_.count), "the packed directions"};
    recurrence_ = {tiling, first_hz, spacing_hz, packed_fluxes_.data(), packed_directions_.data()};
    recurring_.per_slice =
        best_slice(recurring_.count, tiling.chunk, tiling.tiles * tiling.row_blocks,
                   gpu::properties().multiprocessors * shape.blocks);
  }

  DeviceProblem<Real> device_;
  gpu::Array<std::uint32_t> order_;  // Those that recur come first.
  Selection recurring_;
  Selection direct_;
  Recurrence recurrence_;
  gpu::Array<std::byte> packed_fluxes_;
  gpu::Array<Vector> packed_directions_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(predictor<Staged>({
      .name = "cuda-staged",
      .idea = "Visibility, reduction and reorder kernels, as in Baxter et al. (2013)",
      .parameters =
          {
              Parameter::integer("sources_per_thread", 64, 1, 1'000'000,
                                 "Sources that one thread sums"),
              Parameter::integer("block_channels", 32, 1, 512, "Threads of a block along channels"),
              Parameter::integer("block_rows", 4, 1, 512, "Threads of a block along rows"),
              Parameter::integer("block_sources", 1, 1, 64, "Threads of a block along sources"),
              Parameter::choice("accumulation", {"shared", "global"},
                                "The memory that holds a thread's running sum"),
              Parameter::integer(
                  "scratch_kib", 1 << 18, 1, 1 << 22,
                  "The most device memory for partial sums; more work runs in batches"),
          },
      .backend = "cuda",
  }));
  registry.add(predictor<Fused>({
      .name = "cuda-fused",
      .idea = "Sums in registers, and a phase recurrence along evenly spaced channels",
      .backend = "cuda",
  }));
}

}  // namespace fringe::psv
