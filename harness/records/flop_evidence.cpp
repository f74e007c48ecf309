#include "harness/records/flop_evidence.hpp"

#include <algorithm>

namespace fringe {
namespace {

// Counters drift, and simulated counts may be extrapolated from a smaller problem.
constexpr double measured_slack = 1.1;
constexpr double simulated_slack = 1.5;

struct Bound {
  double flops;
  const char* evidence;
  Origin origin;
};

std::vector<Bound> bounds_of(const Record& record, const Ceilings& ceilings) {
  std::vector<Bound> bounds;
  const std::string& precision = record.params.text("precision");
  const std::optional<double> ceiling = record.device
                                            ? record.ceiling_flops_per_second
                                            : ceilings.highest(precision, record.threads_used);
  // A serial variant is held to one thread's ceiling, but not more tightly than that was measured.
  if (ceiling && record.ceiling_flops_per_second) {
    bounds.push_back(
        {std::ranges::min(record.seconds) *
             std::min(measured_slack * *ceiling, *record.ceiling_flops_per_second),
         "the rate is above the ceiling, so the ceiling or the count of executed flops is wrong",
         Origin::modelled});
  }
  // Integer instructions do far more, and a device's work is in none of the host's counters.
  if (record.device || precision == "i8") return bounds;
  const auto add = [&](const char* name, double flops_each, const char* evidence) {
    const auto found = record.counters.find(name);
    if (found == record.counters.end()) return;
    const Counter& counter = found->second;
    const double slack = counter.origin == Origin::measured ? measured_slack : simulated_slack;
    if (counter.value)
      bounds.push_back({*counter.value * flops_each * slack, evidence, counter.origin});
  };
  add("counted_flops", 1, "the processor counted fewer flops than the variant claims");
  // A multiply-add on 512 bits.
  add("instructions", precision == "f32" ? 32 : 16,
      "too few instructions ran for the flops that the variant claims");
  return bounds;
}

}  // namespace

void check_executed_flops(Record& record, const Ceilings& ceilings) {
  if (record.seconds.empty()) return;
  const std::vector<Bound> bounds = bounds_of(record, ceilings);
  const auto least = std::ranges::min_element(bounds, {}, &Bound::flops);
  if (least == bounds.end() || record.executed_flops.value_or(0) <= least->flops) return;
  record.warnings.emplace_back(least->evidence);
  const std::string name = "most_flops_by_evidence";
  record.counters[name] = {name, least->flops, "flop", least->origin};
}

}  // namespace fringe
