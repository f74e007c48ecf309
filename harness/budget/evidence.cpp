#include "harness/budget/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"
#include "harness/budget/arrays.hpp"
#include "harness/budget/loops.hpp"
#include "harness/budget/pipeline.hpp"
#include "harness/budget/states.hpp"
#include "harness/counters/hot_spots.hpp"
#include "support/parallel.hpp"
#include "support/statistics.hpp"
#include "support/stopwatch.hpp"

namespace fringe::budget {
namespace {

constexpr double wanted_samples = 800;  // Of each thread.
constexpr double shortest_period_s = 125e-6;
constexpr double timed_s = 0.02;
constexpr double traced_s = 0.003;  // Short passes are repeated, so that a window is full.
constexpr std::size_t listed_loops = 12;
constexpr double least_listed_wait = 0.002;  // Of the threads' time.

Json place_row(std::uint64_t address) {
  const CodeAddress place = in_its_file(address);
  return {{"file", place.file}, {"address", place.address}};
}

void add_sites(const Loop& loop, Json& row) {
  std::map<std::string, double> sums;
  for (const Site* site : loop.sites) {
    const Instruction& each = *site->instruction;
    const double count = site->count;
    const bool is_arithmetic = each.flops > 0, is_product = each.integer_products > 0;
    for (const auto& [name, value] : std::initializer_list<std::pair<const char*, double>>{
             {"core_seconds", site->core_s},
             {"branch_seconds", site->branch_s},
             {"mispredictions", site->mispredictions},
             {"instructions", count},
             {"loads", count * each.loads},
             {"stores", count * each.stores},
             {"accessed_bytes", count * (each.loads + each.stores) * each.access_bytes},
             {"shuffles", each.unit == Unit::shuffle ? count : 0},
             {"flops", count * each.flops},
             {"arithmetic", is_arithmetic ? count : 0},
             {"arithmetic_bytes", count * each.arithmetic_bytes},
             {"integer_products", count * each.integer_products},
             {"integer_multiplies", is_product ? count : 0},
             {"integer_multiply_bytes",
              is_product ? count * std::max<int>(each.vector_bytes, 4) : 0}})
      sums[name] += value;
  }
  for (const auto& [name, sum] : sums) row[name] = row.value(name, 0.0) + loop.work_share * sum;
  row["sampled_seconds"] = row.value("sampled_seconds", 0.0) + loop.sampled_s;
}

class Gatherer {
 public:
  Gatherer(Trial& trial, double pass_s) : trial_(trial), pass_s_(pass_s) {}

  Json sample() {
    trial_.prepare();
    timed_pass();
    const double period_s = std::max(shortest_period_s, pass_s_ / wanted_samples);
    std::vector<double> seconds;
    {
      RegisterSampler sampler(period_s, 8 * static_cast<std::size_t>(wanted_samples));
      const Stopwatch watch;
      double sum_s = 0;
      while (sum_s < 0.8 * wanted_samples * period_s &&
             watch.seconds() < 4 * wanted_samples * period_s) {
        trial_.reset();
        sampler.during([&] { seconds.push_back(seconds_of([&] { trial_.run(); })); });
        sum_s += seconds.back();
      }
      if (sampler.unseen_share() > 0.2)
        throw InputError("it follows only OpenMP's team, and other threads did the work");
      samples_ = sampler.samples();
    }
    if (samples_[0].size() < 20)
      throw InputError("the passes are too short to sample; enlarge the problem");
    // A signal takes some microseconds, which show unless the period is long.
    if (period_s < 4 * shortest_period_s) {
      seconds.resize(passes_for(timed_s));
      for (double& each : seconds) each = timed_pass();
    }
    pass_s_ = median(seconds);
    costs_ = measure_core_costs();
    Sites none;
    return {{"budget_setup",
             {{{"pass_seconds", pass_s_},
               {"vector_bytes", costs_.widest_bytes},
               {"fma_seconds", costs_.wide_fma},
               {"narrow_fma_seconds", costs_.fma},
               {"cycle_seconds", costs_.cycle},
               {"misprediction_seconds", costs_.misprediction}}}},
            {"budget_threads", divide_time(samples_, pass_s_, none)}};
  }

  void model(Json& tables) {
    find_arrays();
    const int passes = passes_for(traced_s);
    trial_.reset();
    const Trace traced = trace([&] {
      for (int pass = 0; pass < passes; ++pass) trial_.run();
    });
    Sites sites = sites_of(traced, passes);
    tables["budget_threads"] = divide_time(samples_, pass_s_, sites);
    place_accesses(sites);
    name_copies();
    add_modelled_times(traced, costs_, sites);
    const std::vector<Loop> loops = loops_of(sites);
    Json& rows = tables["budget_loops"] = Json::array();
    Json& waits = tables["budget_waits"] = Json::array();
    for (const Loop& loop : loops) {
      // Those that are not listed share one last row, which has no place.
      const bool is_listed = rows.size() < listed_loops && loop.sampled_s > 0;
      if (is_listed || rows.empty() || rows.back().contains("file"))
        rows.push_back(is_listed ? place_row(loop.address) : Json::object());
      add_sites(loop, rows.back());
      for (const Wait& wait : loop.waits) {
        if (wait.seconds >= least_listed_wait * pass_s_ * static_cast<double>(samples_.size()))
          waits.push_back(row_of(wait, rows.size() - 1));
      }
    }
  }

 private:
  struct Array {
    AddressRange range;
    std::string name{};
    double bytes = 0;
    bool is_the_kernels = false;
    double accessed_bytes = 0;
    std::vector<double> strides{};  // From each sampled address to that thread's next.
  };

  int passes_for(double seconds) const {
    return static_cast<int>(std::clamp(std::ceil(seconds / pass_s_), 1.0, 200.0));
  }

  double timed_pass() {
    trial_.reset();
    return seconds_of([&] { trial_.run(); });
  }

  // A thread's stack is none of them.
  void find_arrays() {
    for (const AddressRange& range : large_arrays()) {
      constexpr std::size_t stack_pointer = 4;
      const auto is_its_stack = [&](const std::vector<Sample>& own) {
        return !own.empty() && range.holds(own[0].general[stack_pointer]);
      };
      if (std::ranges::none_of(samples_, is_its_stack))
        arrays_.push_back({range, "", resident_bytes_of(range)});
    }
    std::map<std::string, double> named_bytes;
    for (const NamedArray& named : trial_.named_arrays()) {
      Array* const array = array_at(reinterpret_cast<std::uint64_t>(named.inside));
      if (array == nullptr || !array->name.empty()) continue;
      array->name = named.name;
      array->is_the_kernels = true;
      named_bytes[named.name] += array->bytes;
    }
    for (Array& array : arrays_)
      array.bytes = array.name.empty() ? array.bytes : named_bytes[array.name];
  }

  Array* array_at(std::uint64_t address) {
    const auto found = std::ranges::upper_bound(arrays_, address, {},
                                                [](const Array& array) { return array.range.end; });
    return found != arrays_.end() && found->range.holds(address) ? &*found : nullptr;
  }

  void place_accesses(Sites& sites) {
    for (const std::vector<Sample>& own : samples_) {
      std::map<Array*, std::uint64_t> last;
      for (const Sample& sample : own) {
        std::map<Array*, std::uint64_t> now;
        for_accesses_near(sample, sites, [&](Site& site, std::uint64_t address) {
          site.addresses += 1;
          site.split_addresses += address % 64 + site.instruction->access_bytes > 64 ? 1 : 0;
          Array* const array = array_at(address);
          if (array == nullptr) return;
          ++site.arrays[array - arrays_.data()];
          now[array] = address;
        });
        for (const auto& [array, address] : now) {
          if (const std::uint64_t before = std::exchange(last[array], address); before != 0)
            array->strides.push_back(
                std::abs(static_cast<double>(address) - static_cast<double>(before)));
        }
      }
    }
    for (const auto& [address, site] : sites) {
      if (const auto array = array_of(site))
        arrays_[*array].accessed_bytes += site.count * site.instruction->access_bytes;
    }
  }

  // An array of the size of one that the passes leave alone, or of half of it in float.
  void name_copies() {
    for (Array& own : arrays_) {
      const auto is_original = [&](const Array& named) {
        const double ratio = own.bytes / named.bytes;
        const auto is_near = [&](double factor) {
          return ratio > 0.98 * factor && ratio < 1.08 * factor;
        };
        return named.is_the_kernels && named.strides.empty() && (is_near(1) || is_near(0.5));
      };
      const auto found = std::ranges::find_if(arrays_, is_original);
      if (own.name.empty() && found != arrays_.end()) own.name = "a copy of " + found->name;
    }
  }

  Json row_of(const Wait& wait, std::size_t loop) const {
    const Array& array = arrays_[wait.array];
    return {{"loop", loop},
            {"array", array.name},
            {"seconds", wait.seconds},
            {"bytes", array.bytes},
            {"accessed_bytes", array.accessed_bytes},
            {"stride_bytes", array.strides.empty() ? array.bytes : median(array.strides)}};
  }

  Trial& trial_;
  double pass_s_;
  Samples samples_;
  CoreCosts costs_;
  std::vector<Array> arrays_;  // Ascending.
};

}  // namespace

void gather_evidence(Trial& trial, double pass_s, const std::function<void(const Json&)>& keep) {
  Gatherer gatherer(trial, pass_s);
  Json tables = gatherer.sample();
  keep(tables);
  gatherer.model(tables);
  keep(tables);
}

}  // namespace fringe::budget
