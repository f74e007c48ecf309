#include "harness/counters/nsight.hpp"

#include <algorithm>
#include <map>

#include "support/text.hpp"

namespace fringe {
namespace {

struct WeightedMetrics {
  const char* name;
  const char* unit;
  std::map<std::string, double> weights;  // By metric.
};

// `type` is 'd' or 'f'. Tensor cores are not counted.
std::map<std::string, double> flop_weights(char type) {
  const std::string stem = std::string("sm__sass_thread_inst_executed_op_") + type;
  return {
      {stem + "add_pred_on.sum", 1}, {stem + "mul_pred_on.sum", 1}, {stem + "fma_pred_on.sum", 2}};
}

std::vector<WeightedMetrics> nsight_quantities() {
  return {{"gpu_f64_flops", "flop", flop_weights('d')},
          {"gpu_f32_flops", "flop", flop_weights('f')},
          {"gpu_memory_bytes", "B", {{"dram__bytes.sum", 1}}},
          {"gpu_l2_bytes", "B", {{"lts__t_bytes.sum", 1}}},
          {"gpu_l1_bytes", "B", {{"l1tex__t_bytes.sum", 1}}}};
}

// Every field is quoted, and may hold commas.
std::vector<std::string> fields_of(std::string_view line) {
  constexpr std::string_view separator = "\",\"";
  if (line.size() < 2 || !line.starts_with('"') || !line.ends_with('"')) return {};
  line = line.substr(1, line.size() - 2);
  std::vector<std::string> fields;
  for (std::size_t end = 0; (end = line.find(separator)) != std::string_view::npos;) {
    fields.emplace_back(line.substr(0, end));
    line.remove_prefix(end + separator.size());
  }
  fields.emplace_back(line);
  return fields;
}

using Sums = std::map<std::string, std::optional<double>>;

// A metric that one kernel lacks has no sum.
Sums sums_in(const std::vector<std::string>& lines) {
  Sums sums;
  std::vector<std::string> header;
  for (const std::string& line : lines) {
    std::vector<std::string> fields = fields_of(line);
    if (std::ranges::count(fields, "Metric Name") > 0 &&
        std::ranges::count(fields, "Metric Value") > 0) {
      header = fields;
    } else if (!header.empty() && fields.size() == header.size()) {
      const auto field = [&](const char* name) {
        return fields[std::ranges::find(header, name) - header.begin()];
      };
      std::string digits = field("Metric Value");
      std::erase(digits, ',');
      const std::optional<double> value = parse_number(digits);
      std::optional<double>& sum = sums.try_emplace(field("Metric Name"), 0).first->second;
      sum = sum && value ? std::optional(*sum + *value) : std::nullopt;
    }
  }
  return sums;
}

}  // namespace

std::vector<std::string> nsight_words(const std::filesystem::path& log) {
  std::vector<std::string> metrics;
  for (const WeightedMetrics& quantity : nsight_quantities()) {
    for (const auto& [metric, weight] : quantity.weights) metrics.push_back(metric);
  }
  // The locale would change how numbers are written. The device's clocks are left as they are.
  // So are its caches, as in a timed pass, which needs the whole worker to be run for each replay.
  std::vector<std::string> words = split(
      "/usr/bin/env LC_ALL=C ncu --csv --print-units base --clock-control none "
      "--cache-control none --replay-mode application --nvtx --nvtx-include kernel/ --metrics",
      ' ');
  words.insert(words.end(), {join(metrics, ","), "--log-file", log.string()});
  return words;
}

std::vector<Counter> nsight_counters(std::string_view log, const std::string& failure) {
  const std::vector<std::string> lines = split(log, '\n');
  const auto error =
      std::ranges::find_if(lines, [](const std::string& l) { return l.starts_with("==ERROR=="); });
  const std::string fault = error != lines.end() ? *error : failure;
  Sums sums = fault.empty() ? sums_in(lines) : Sums();
  std::vector<Counter> counters;
  for (const WeightedMetrics& quantity : nsight_quantities()) {
    Counter& counter = counters.emplace_back(Counter{quantity.name, 0, quantity.unit});
    for (const auto& [metric, weight] : quantity.weights) {
      if (!sums[metric]) {
        counter.value.reset();
        counter.reason = "Nsight Compute: " + (fault.empty() ? "it gave no " + metric : fault);
        break;
      }
      *counter.value += weight * *sums[metric];
    }
  }
  return counters;
}

}  // namespace fringe
