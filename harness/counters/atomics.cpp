// What a variant's atomic updates cost: it is timed once more without them, and so unchecked.
#include <cmath>

#include "harness/common_parameters.hpp"
#include "harness/counters/meter.hpp"
#include "harness/worker/worker_process.hpp"
#include "support/statistics.hpp"

namespace fringe {
namespace {

void time_without_atomics(const TimedPoint& point, Record& record) {
  if (!record.counters.contains("atomic_updates")) return;
  Json request = point.request;
  request["sources"] = Json::array();
  request["record"]["params"]["without_atomics"] = true;
  request["record"]["tolerance"] = HUGE_VAL;
  const Reply reply =
      ask_worker(request, point.limits, {ranks_of(record.params), record.threads_used});
  Counter seconds{"seconds_without_atomics", std::nullopt, "s"};
  Counter share{"atomics_cost_share", std::nullopt, "1"};
  if (reply.failure.empty() && reply.result.at("status") == "ok") {
    const double plain_s = median(reply.result.at("seconds").get<std::vector<double>>());
    seconds.value = plain_s;
    share.value = 1 - plain_s / median(record.seconds);
  } else {
    seconds.reason = share.reason =
        "without atomics: " +
        (reply.failure.empty() ? reply.result.at("reason").get<std::string>() : reply.failure);
  }
  offer(seconds, record);
  offer(share, record);
}

const bool has_atomics = add_counter_source([] {
  return CounterSource{.name = "atomics",
                       .summary = "The cost of a variant's atomic updates, from a run without them",
                       .supervise = time_without_atomics};
});

}  // namespace
}  // namespace fringe
