// The evidence for a time budget, from a worker of its own, whose failure costs nothing else.
#include <fmt/format.h>

#include "fringe/error.hpp"
#include "harness/budget/evidence.hpp"
#include "harness/budget/instruction.hpp"
#include "harness/common_parameters.hpp"
#include "harness/counters/hot_spots.hpp"
#include "harness/counters/source.hpp"
#include "harness/worker/worker_process.hpp"
#include "support/files.hpp"
#include "support/statistics.hpp"
#include "support/stopwatch.hpp"

namespace fringe {
namespace {

constexpr std::array budget_tables{"budget_setup", "budget_threads", "budget_loops",
                                   "budget_waits"};

std::optional<std::string> why_no_budget() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return "a sanitized program has other code and another heap";
#else
  return budget::why_no_decoder();
#endif
}

std::optional<std::string> why_point_has_no_budget(const Record& record) {
  if (record.device) return "it does not see the GPU";
  if (ranks_of(record.params) > 1) return "it follows only one rank";
  if (record.threads_used > static_cast<int>(record.cpus.size()))
    return "it follows only OpenMP's team";
  return why_no_budget();
}

Json serve_budget(Trial& trial, const Json& request) {
  if (const auto reason = why_no_budget()) throw InputError(*reason);
  budget::gather_evidence(trial, request.at("pass_seconds"), [&](const Json& tables) {
    write_file(request.at("evidence").get<fs::path>(), json_text(tables));
  });
  return true;
}

// Replaces each row's `file` and `address` by its `function` and `line`.
void name_places(Json& tables) {
  std::map<std::string, std::vector<Json*>> by_file;
  for (Json& table : tables) {
    for (Json& row : table) {
      if (row.contains("file")) by_file[row["file"]].push_back(&row);
    }
  }
  for (const auto& [file, rows] : by_file) {
    std::vector<std::uint64_t> addresses;
    for (const Json* row : rows) addresses.push_back(row->at("address"));
    for (std::size_t n = 0; const CodeName& name : names_in(file, addresses)) {
      Json& row = *rows[n++];
      row.erase("file");
      row.erase("address");
      row.update({{"function", name.function}, {"line", name.line}});
    }
  }
}

void gather_budget(const TimedPoint& point, Record& record) {
  if (const auto reason = why_point_has_no_budget(record)) throw InputError(*reason);
  const Stopwatch watch;
  const fs::path evidence = point.scratch / "evidence.json";
  const double pass_s = median(record.seconds);
  Json request = point.request;
  request.update({{"source", "budget"}, {"evidence", evidence}, {"pass_seconds", pass_s}});
  Limits limits = point.limits;
  limits.timeout_s = std::min(
      limits.timeout_s, std::max(13.0, 5 * (record.prepare_seconds.value_or(0) + 4 * pass_s)));
  const Reply reply = ask_worker(request, limits, {1, record.threads_used});
  if (!fs::exists(evidence))
    throw InputError(reply.failure.empty() ? "its worker gave nothing" : reply.failure);
  Json tables = Json::parse(read_file(evidence, 1 << 20));
  name_places(tables);
  for (const char* name : budget_tables) {
    Table& table = record.tables[name] = {tables.value(name, std::vector<Settings>())};
    if (!tables.contains(name)) {
      table.reason = "budget: tracing failed: " + reply.failure;
    } else if (table.rows.empty()) {
      table.reason = "no time was lost at the accesses to a large array";
    }
  }
  record.tables["budget_loops"].origin = Origin::simulated;
  record.tables["budget_waits"].origin = Origin::modelled;
  record.counters["budget_seconds"] = {"budget_seconds", watch.seconds(), "s"};
}

const bool has_budget = add_counter_source([] {
  return CounterSource{
      .name = "budget",
      .summary = "Where the time goes: in the core, at branches, or waiting for an array",
      .why_unavailable = why_no_budget,
      .supervise =
          [](const TimedPoint& point, Record& record) {
            try {
              gather_budget(point, record);
            } catch (const InputError& error) {
              for (const char* name : budget_tables)
                record.tables[name] = {.reason = fmt::format("budget: {}", error.what())};
            }
          },
      .serve = serve_budget};
});

}  // namespace
}  // namespace fringe
