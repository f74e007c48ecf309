#include "harness/records/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/common_parameters.hpp"
#include "harness/sweep/sweep.hpp"
#include "support/statistics.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

using Row = std::vector<std::string>;
using Group = std::vector<const Record*>;

bool is_ok(const Record& record) { return record.status == "ok" && !record.seconds.empty(); }

std::optional<double> counter_value(const Record& record, const std::string& name) {
  const auto found = record.counters.find(name);
  return found == record.counters.end() ? std::nullopt : found->second.value;
}

// The parameters that have one value wherever they occur.
Settings constant_params(const std::vector<Record>& records) {
  std::map<std::string, std::set<Value>> seen;
  for (const Record& record : records) {
    for (const auto& [name, value] : record.params.values()) seen[name].insert(value);
  }
  Settings constant;
  for (const auto& [name, values] : seen) {
    if (values.size() == 1) constant.set(name, *values.begin());
  }
  return constant;
}

std::string varied_text(const Record& record, const Settings& constant) {
  Settings varied;
  for (const auto& [name, value] : record.params.values()) {
    if (!constant.has(name)) varied.set(name, value);
  }
  return to_text(varied);
}

// The inputs, the precision and an accuracy that is asked for say what is computed; the rest only
// say how.
std::string problem_of(const Record& record) {
  const bool is_asked = !record.traits.tolerance_parameter.empty();
  return record.input_checksum + record.params.text("precision") +
         (is_asked ? to_text(record.tolerance) : "");
}

std::vector<Group> ranked_groups(const std::vector<Record>& records) {
  std::map<std::pair<std::string, std::int64_t>, std::size_t> index;
  std::vector<Group> groups;
  for (const Record& record : records) {
    const auto [entry, is_new] =
        index.try_emplace({problem_of(record), threads_in_all(record.params)}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&record);
  }
  for (Group& group : groups) {
    std::ranges::stable_sort(group, {}, [](const Record* r) {
      return std::pair{!is_ok(*r) || !marks_of(*r).empty(), pass_seconds(*r)};
    });
  }
  return groups;
}

// The fastest reference of each problem, at any thread count, since a reference is serial.
std::map<std::string, const Record*> baselines_of(const std::vector<Record>& records) {
  std::map<std::string, const Record*> baselines;
  for (const Record& record : records) {
    if (record.variant != "reference" || !is_ok(record) || record.disturbed == true) continue;
    const Record*& best = baselines[problem_of(record)];
    if (best == nullptr || pass_seconds(record) < pass_seconds(*best)) best = &record;
  }
  return baselines;
}

std::string label_of(const Record& record) {
  const std::vector<std::string> marks = marks_of(record);
  return marks.empty() ? record.variant : fmt::format("{} ({})", record.variant, join(marks));
}

std::string error_text(const Record& record) {
  if (!record.error) return "-";
  if (record.checked_fraction >= 1) return fmt::format("{:.0e}", *record.error);
  return fmt::format("{:.0e} ({:.3g}% checked)", *record.error,
                     std::min(100 * record.checked_fraction, 99.9));
}

void add_measurements(const Record& record, const Record* baseline, Row& row) {
  const double seconds = median(record.seconds);
  const double prepare_s = record.prepare_seconds.value_or(0);
  const double rate = record.executed_flops.value_or(0) / seconds;
  const char* doubt = record.counters.contains("most_flops_by_evidence") ? "?" : "";
  const std::optional<double> gather_s = counter_value(record, "gather_seconds");
  row.insert(
      row.end(),
      {with_prefix(seconds, "s"),
       record.seconds.size() > 1 ? fmt::format("{:.0f}%", 100 * spread(record.seconds)) : "-",
       gather_s ? with_prefix(*gather_s, "s") : "-", with_prefix(prepare_s, "s"),
       with_prefix(prepare_s + pass_seconds(record), "s"),
       record.executed_flops ? fmt::format("{:.2f}{}", rate / 1e9, doubt) : "-",
       record.ceiling_flops_per_second && record.executed_flops
           ? fmt::format("{:.1f}%{}", 100 * rate / *record.ceiling_flops_per_second, doubt)
           : "-"});
  if (baseline == nullptr || record.variant == "reference" || record.disturbed == true) return;
  const std::optional<double> passes = passes_to_repay(record, *baseline);
  row.push_back(fmt::format("{:.2f}x", pass_seconds(*baseline) / pass_seconds(record)));
  row.push_back(passes ? fmt::format("{:.0f}", *passes) : "never");
}

}  // namespace

double pass_seconds(const Record& record) {
  if (!is_ok(record)) return HUGE_VAL;
  return counter_value(record, "whole_pass_seconds").value_or(median(record.seconds));
}

double exact_tolerance(const std::string& precision) {
  if (precision == "f64") return 1e-11;
  return precision == "f32" ? 1e-4 : 0;
}

bool is_approximate(const Record& record) {
  return record.traits.tolerance_parameter.empty() &&
         record.tolerance > exact_tolerance(record.params.text("precision"));
}

std::vector<std::string> marks_of(const Record& record) {
  std::vector<std::string> marks;
  if (is_approximate(record)) marks.emplace_back("approximate");
  if (record.threads_used > threads_in_all(record.params))
    marks.push_back(fmt::format("on {} threads", record.threads_used));
  if (record.disturbed == true) marks.emplace_back("disturbed");
  return marks;
}

double tolerance_of(const VariantInfo& variant, const Settings& settings) {
  const double exact = exact_tolerance(settings.text("precision"));
  const double loosest = variant.tolerance.value_or(exact);
  if (!variant.tolerance_for) return loosest;
  return std::min(loosest, std::max(exact, variant.tolerance_for(settings)));
}

std::optional<double> passes_to_repay(const Record& record, const Record& baseline) {
  const double cost = record.prepare_seconds.value_or(0) - baseline.prepare_seconds.value_or(0);
  const double gain = pass_seconds(baseline) - pass_seconds(record);
  if (gain <= 0) return std::nullopt;
  return std::max(1.0, std::ceil(cost / gain));
}

std::string ranking_table(const std::vector<Record>& records) {
  const Settings constant = constant_params(records);
  const std::map<std::string, const Record*> baselines = baselines_of(records);
  std::vector<Row> rows{{"variant", "settings", "status", "error", "median", "spread", "gather",
                         "prepare", "total", "Gflop/s", "ceiling", "speed-up", "repay"}};
  std::vector<std::string> notes;
  for (const Group& group : ranked_groups(records)) {
    if (rows.size() > 1 && group.size() > 1) rows.emplace_back();
    for (const Record* record : group) {
      const std::string varied = varied_text(*record, constant);
      Row& row =
          rows.emplace_back(Row{label_of(*record), varied, record->status, error_text(*record)});
      const auto baseline = baselines.find(problem_of(*record));
      if (is_ok(*record))
        add_measurements(*record, baseline != baselines.end() ? baseline->second : nullptr, row);
      const std::string name = varied.empty() ? record->variant : record->variant + ' ' + varied;
      if (record->reason)
        notes.push_back(fmt::format("{}: {}: {}", record->status, name, *record->reason));
      for (const std::string& warning : record->warnings) {
        const std::string note = "note: " + warning;
        if (std::ranges::count(notes, note) == 0) notes.push_back(note);
      }
    }
  }
  if (std::ranges::any_of(records,
                          [](const Record& record) { return record.device && is_ok(record); }))
    notes.emplace_back("note: the order, total, speed-up and repay include a device's transfers");
  return fmt::format("{}\n\n{}\n{}{}", to_text(constant), format_table(rows, "lllrrrrrrrrrr"),
                     join(notes, "\n"), notes.empty() ? "" : "\n");
}

}  // namespace fringe
