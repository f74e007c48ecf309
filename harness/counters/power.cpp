#include "harness/counters/power.hpp"

#include <fmt/format.h>

#include "mpi/ranks.hpp"
#include "support/statistics.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

// Without a value, it has the reason of the first operand that has none.
template <class Formula>
Counter derived(Counter result, const Counter& a, const Counter& b, const Formula& formula) {
  if (a.value && b.value) {
    result.value = formula(*a.value, *b.value);
  } else {
    result.reason = a.value ? b.reason : a.reason;
  }
  return result;
}

// Collective.
Counter idle_power(Meter& meter, const std::function<double()>& rest, const Record& record) {
  Counter idle = record.counters.at("power");
  if (idle.value) {
    // OpenMP's threads spin for a while after a pass.
    rest();
    meter.start();
    const double seconds = rest();
    meter.stop();
    Record resting;
    meter.store({1, seconds}, resting);
    idle = resting.counters.at("power");
  }
  idle.name = "idle_power";
  return idle;
}

// Collective. Of all hosts.
Counter tdp_from(const char* text) {
  Counter tdp{"stated_tdp", std::nullopt, "W", Origin::modelled};
  const bool reports_for_host = ranks::place_on_host().index == 0;
  if (const double watts = parse_number(text).value_or(0); watts > 0 && watts <= 1e5) {
    tdp.value = reports_for_host ? watts : 0;
  } else {
    tdp.reason = fmt::format("FRINGE_TDP_WATTS is '{}'; give a number of watts up to 100000", text);
  }
  return per_pass(tdp, 1);
}

}  // namespace

void compare_power(Meter& unused, const std::function<double()>& rest, const char* stated_tdp,
                   Record& record) {
  const Counter idle = idle_power(unused, rest, record);
  offer(idle, record);
  offer(derived({"power_above_idle", {}, "W"}, record.counters.at("power"), idle, std::minus()),
        record);

  Counter limit = record.counters.at("package_power_limit");
  if (ranks::sum(stated_tdp != nullptr ? 1 : 0) > 0) {
    limit = tdp_from(stated_tdp != nullptr ? stated_tdp : "");
    offer(limit, record);
    Counter seconds{.value = median(record.seconds)};
    if (record.device) seconds = {.reason = "the TDP is not the GPU's"};
    offer(derived({"energy_at_tdp", {}, "J", Origin::modelled}, limit, seconds, std::multiplies()),
          record);
  }
  const Counter package_power = derived({}, record.counters.at("package_energy"),
                                        record.counters.at("counted_seconds"), std::divides());
  offer(derived({"power_limit_share", {}, "1"}, package_power, limit, std::divides()), record);
}

}  // namespace fringe
