#include "jobs/phase_log.hpp"

#include <algorithm>

#include "kernels/uv/problem.hpp"
#include "mpi/ranks.hpp"
#include "support/memory.hpp"

namespace fringe::jobs {

double PhaseLog::end_phase() {
  const double seconds = watch_.lap();
  if (!account_.phase_seconds.empty()) account_.phase_seconds[current_].second += seconds;
  return seconds;
}

void PhaseLog::begin(const std::string& phase) {
  end_phase();
  range_.reset();
  range_.emplace(phase.c_str());
  current_ = std::ranges::find(account_.phase_seconds, phase, &GridAccount::Phase::first) -
             account_.phase_seconds.begin();
  if (current_ < account_.phase_seconds.size()) return;
  account_.phase_seconds.emplace_back(phase, 0);
  observer_.begin(phase, phases_);
}

void PhaseLog::add_run(const GridOperator& variant, const Geometry& geometry) {
  account_.kernel_s += end_phase();
  account_.executed_flops += variant.executed_flops().value_or(uv::textbook_flops(geometry));
  const std::vector<Counter> counters = variant.counters();
  if (!std::exchange(has_run_, true)) {
    account_.counters = counters;
    return;
  }
  // Of the other counters nobody knows whether they add up.
  for (Counter& sum : account_.counters) {
    const auto more = std::ranges::find(counters, sum.name, &Counter::name);
    const bool adds = (sum.unit == "s" || sum.name.starts_with("communication_")) && sum.value &&
                      more != counters.end();
    sum.value =
        adds ? std::optional(sum.value.value_or(0) + more->value.value_or(0)) : std::nullopt;
  }
}

void PhaseLog::add_other_ranks() {
  account_.executed_flops = ranks::sum(account_.executed_flops);
  account_.other_ranks_bytes = ranks::sum(ranks::index() > 0 ? peak_resident_bytes() : 0);
}

double GridAccount::seconds_in(const std::string& phase) const {
  const auto found = std::ranges::find(phase_seconds, phase, &GridAccount::Phase::first);
  return found == phase_seconds.end() ? 0 : found->second;
}

}  // namespace fringe::jobs
