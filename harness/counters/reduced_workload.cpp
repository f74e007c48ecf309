#include "harness/counters/reduced_workload.hpp"

#include <algorithm>
#include <cmath>

#include "fringe/error.hpp"
#include "harness/worker/worker_process.hpp"

namespace fringe {
namespace {

const Parameter& parameter_of(const KernelInfo& kernel, const std::string& name) {
  return *std::ranges::find(kernel.parameters, name, &Parameter::name);
}

Json request_with(const TimedPoint& point, const Settings& changes) {
  Json request = point.request;
  request["folder"] = point.generated_inputs(changes);
  request["record"]["params"].update(Json(changes));
  return request;
}

double flops_of(Json request, const Limits& limits) {
  request["repetitions"] = 1;
  request["sources"] = Json::array();
  const Reply reply = ask_worker(request, limits);
  if (!reply.failure.empty() || reply.result.at("status") != "ok")
    throw InputError("the variant fails on generated inputs, so the data cannot be reduced");
  return reply.result.at("flops");
}

}  // namespace

ReducedWorkload reduced_workload(const TimedPoint& point, const Record& record, double most_flops) {
  const KernelInfo& kernel = point.kernel.info();
  const std::string& length = kernel.traits.length_parameter;
  double flops = record.flops.value_or(0);
  if (flops <= most_flops || length.empty()) return {point.request, ""};

  // The user's data cannot be cut, so generated inputs with what is known of them stand in.
  Settings changes;
  for (const std::string& name : kernel.generator_parameters) {
    changes.set(name, record.params.has(name) ? record.params.values().at(name)
                                              : parameter_of(kernel, name).default_value);
  }
  const bool has_data = !record.params.has(length);
  if (has_data) flops = flops_of(request_with(point, changes), point.limits);

  const std::int64_t whole = (has_data ? changes : record.params).integer(length);
  const double fitting =
      whole * std::pow(std::min(1.0, most_flops / flops), 1 / kernel.traits.length_exponent);
  const auto value = static_cast<std::int64_t>(std::max(fitting, parameter_of(kernel, length).min));
  if (value == whole && !has_data) return {point.request, ""};
  changes.set(length, value);
  return {request_with(point, changes),
          (has_data ? "generated inputs with " : "") + length + "=" + to_text(value)};
}

}  // namespace fringe
