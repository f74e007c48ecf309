#include "harness/budget/pipeline.hpp"

#include <algorithm>
#include <unordered_map>

#include "harness/budget/predictor.hpp"
#include "support/random.hpp"

namespace fringe::budget {
namespace {

constexpr std::size_t simulated_instructions = 1'000'000;  // Of all windows together.

// Instructions issue in order, start once their operands and their unit are ready, and retire in
// order. Latencies that were not probed are those that cores have had in common since 2015.
class Pipeline {
 public:
  explicit Pipeline(const CoreCosts& costs) : costs_(costs) {}

  // Gives how much later it retires than the one before.
  double run(const Instruction& instruction, double split_share) {
    double& oldest = retirements_[count_++ % lookahead];
    issued_ = std::max(issued_ + costs_.issue, oldest);
    const auto [start, latency] = schedule(instruction);
    done_ = std::max(issued_, start);
    for (const Register source : instruction.sources) done_ = std::max(done_, ready_[source]);
    if (instruction.loads > 0) done_ = std::max(done_, load_time(instruction, split_share));
    done_ += latency;
    if (instruction.stores > 0) store_result(instruction, split_share);
    for (const Register result : instruction.results) {
      ready_[result] = done_;
      written_by_[result] = count_;
    }
    ready_[0] = 0;
    written_by_[0] = 0;
    const double before = retired_;
    oldest = retired_ = std::max(retired_ + costs_.issue, done_);
    return retired_ - before;
  }

  // The front end follows one taken branch in a cycle.
  void end_block(bool is_taken, bool is_mispredicted) {
    if (is_taken) issued_ = last_taken_ = std::max(issued_, last_taken_ + costs_.cycle);
    if (is_mispredicted) issued_ = std::max(issued_, done_ + costs_.misprediction);
  }

 private:
  enum Port {
    integer,
    multiplier,
    load,
    store,
    fma,
    add,
    vector,
    shuffle,
    divider,
    matrix,
    port_count
  };
  // How far the core looks ahead. Its schedulers fill before its reorder buffer does.
  static constexpr std::size_t lookahead = 224;

  struct Stored {
    std::uint64_t place = 0;
    double time = 0;
  };

  double take(Port port, double seconds) {
    const double start = std::max(free_[port], issued_);
    free_[port] = start + seconds;
    return start;
  }

  double wide(double narrow_s, double wide_s, int bytes) const {
    return std::max(narrow_s, wide_s * bytes / costs_.widest_bytes);
  }

  // When it can start, and its latency.
  std::pair<double, double> schedule(const Instruction& instruction) {
    const int bytes = instruction.vector_bytes;
    const double cycle = costs_.cycle;
    const double any =
        instruction.unit > Unit::multiply
            ? take(vector, wide(costs_.vector, costs_.wide_fma * costs_.vector / costs_.fma, bytes))
            : 0;
    switch (instruction.unit) {
      case Unit::integer:
        return {take(integer, costs_.integer), cycle};
      case Unit::multiply:
        return {take(multiplier, costs_.multiply), 3 * cycle};
      case Unit::vector:
        return {any, costs_.vector_latency};
      case Unit::add:
        return {std::max(any, take(add, costs_.add)), costs_.add_latency};
      case Unit::fma:
        return {std::max(any, take(fma, wide(costs_.fma, costs_.wide_fma, bytes))),
                std::max(4 * cycle, costs_.fma_latency)};
      case Unit::shuffle:
        return {std::max(any, take(shuffle, bytes > 16 ? std::max(costs_.shuffle, costs_.fma)
                                                       : costs_.shuffle)),
                costs_.vector_latency + (bytes > 16 ? 2 * cycle : 0)};
      case Unit::divide:
        return {take(divider, 5 * cycle), 14 * cycle};
      case Unit::matrix:
        return {take(matrix, 16 * cycle), 52 * cycle};
      default:
        return {0, 0};
    }
  }

  // Two accesses are known to meet only if they have the same registers, unchanged.
  std::uint64_t place_of(const Instruction& instruction) const {
    return mixed(mixed(written_by_[instruction.base] * 64 + instruction.base) +
                 3 * written_by_[instruction.index] +
                 (static_cast<std::uint64_t>(instruction.displacement) << 32));
  }

  // General registers have a port more than vectors, get their data sooner, and need not wait for
  // a store.
  double load_time(const Instruction& instruction, double split_share) {
    const bool is_vector = instruction.vector_bytes > 0;
    const double each = is_vector ? wide(costs_.load, costs_.wide_load, instruction.access_bytes)
                                  : costs_.load * 2 / 3;
    double start = std::max({take(load, instruction.loads * each * (1 + split_share)),
                             ready_[instruction.base], ready_[instruction.index]});
    const std::uint64_t place = place_of(instruction);
    if (const Stored& last = stored_[place % stored_.size()]; is_vector && last.place == place)
      start = std::max(start, last.time);
    return start + (is_vector ? 8 : 5) * costs_.cycle;
  }

  void store_result(const Instruction& instruction, double split_share) {
    const std::uint64_t place = place_of(instruction);
    stored_[place % stored_.size()] = {place, done_};
    const double whole = instruction.vector_bytes > 0
                             ? wide(costs_.store, costs_.wide_store, instruction.access_bytes)
                             : std::min(costs_.store, costs_.cycle / 2);
    done_ = std::max(
        done_,
        take(store, instruction.stores *
                        (whole + split_share * std::max(whole, costs_.split_store - whole))));
  }

  CoreCosts costs_;
  std::array<double, register_count> ready_{};
  std::array<std::uint64_t, register_count> written_by_{};
  std::array<double, port_count> free_{};
  std::array<double, lookahead> retirements_{};
  std::array<Stored, 256> stored_{};
  std::size_t count_ = 0;
  double issued_ = 0;
  double last_taken_ = 0;
  double done_ = 0;  // When the last instruction's result is known.
  double retired_ = 0;
};

// Over the simulated executions of one site.
struct Sums {
  double split_share = 0;
  double visits = 0;
  double core_s = 0;
  double real_s = 0;
  double before_s = 0;  // The real time of the instruction before.
  double mispredictions = 0;
};

class Simulation {
 public:
  Simulation(const Trace& trace, const CoreCosts& costs, const Sites& sites)
      : blocks_(trace.code->blocks()), costs_(costs), of_blocks_(blocks_.size()) {
    for (const auto& [address, site] : sites) sums_[address].split_share = site.split_share();
    for (std::size_t n = 0; n < blocks_.size(); ++n) {
      for (const Instruction& instruction : blocks_[n])
        of_blocks_[n].push_back(&sums_[instruction.address]);
    }
  }

  void run(std::span<const std::uint32_t> path, const std::vector<bool>& is_wrong,
           std::size_t most_instructions) {
    Pipeline predicted(costs_), real(costs_);
    // Its end, where the predictor has settled.
    std::size_t first = path.size();
    for (std::size_t count = 0; first > 0 && count < most_instructions;)
      count += blocks_[path[--first]].size();
    double before_s = 0;
    for (std::size_t n = first; n < path.size(); ++n) {
      const Block block = blocks_[path[n]];
      for (std::size_t k = 0; k < block.size(); ++k) {
        Sums& sums = *of_blocks_[path[n]][k];
        sums.visits += 1;
        sums.core_s += predicted.run(block[k], sums.split_share);
        sums.before_s += before_s;
        sums.real_s += before_s = real.run(block[k], sums.split_share);
      }
      of_blocks_[path[n]].back()->mispredictions += is_wrong[n] ? 1 : 0;
      const bool is_taken = n + 1 < path.size() && blocks_[path[n + 1]][0].address !=
                                                       block.back().address + block.back().length;
      predicted.end_block(is_taken, false);
      real.end_block(is_taken, is_wrong[n]);
    }
  }

  void store(Sites& sites) const {
    double all_s = 0, visits = 1;
    for (const auto& [address, sums] : sums_) {
      all_s += sums.core_s;
      visits += sums.visits;
    }
    for (auto& [address, site] : sites) {
      const Sums& sums = sums_.at(address);
      site.core_s = site.expected_s = site.count * all_s / visits;
      if (sums.visits == 0) continue;
      const double scale = site.count / sums.visits;
      site.core_s = scale * sums.core_s;
      site.branch_s = scale * (sums.real_s - sums.core_s);
      site.expected_s = scale * sums.before_s;
      site.mispredictions = scale * sums.mispredictions;
    }
  }

 private:
  std::span<const Block> blocks_;
  CoreCosts costs_;
  std::unordered_map<std::uint64_t, Sums> sums_;
  std::vector<std::vector<Sums*>> of_blocks_;
};

}  // namespace

void add_modelled_times(const Trace& trace, const CoreCosts& costs, Sites& sites) {
  Simulation simulation(trace, costs, sites);
  Predictor predictor;
  for (const std::vector<std::uint32_t>& window : trace.windows)
    simulation.run(window, predictor.follow(window, trace.code->blocks()),
                   simulated_instructions / trace.windows.size());
  simulation.store(sites);
}

}  // namespace fringe::budget
