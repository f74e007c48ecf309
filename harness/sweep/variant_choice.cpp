#include "harness/sweep/variant_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fringe/error.hpp"
#include "harness/progress.hpp"
#include "harness/sweep/sweep_file.hpp"

namespace fringe {

VariantRequest::Chosen VariantRequest::for_kernel(const std::string& kernel,
                                                  const Registry& registry,
                                                  const std::string& method) const {
  Chosen chosen{variant.empty() ? "default" : variant};
  for (const std::string& text : assignments) chosen.given.push_back(parse_assignment(text));
  if (tuned_file.empty()) return chosen;
  if (!variant.empty()) throw InputError("--tuned names the variant; leave --variant out");
  const Sweep sweep = read_sweep(tuned_file);
  if (sweep.kernel != kernel || sweep.variants.size() != 1) {
    throw InputError(fmt::format("{0}: does not name one variant of {1}; make it with `tune {1}`",
                                 tuned_file, kernel));
  }
  chosen.variant = sweep.variants[0];
  const std::vector<Parameter>& of_inputs = registry.kernel(kernel).info().parameters;
  for (const Axes& axes : sweep.dimensions) {
    for (const Axis& axis : axes) {
      if (std::ranges::count(of_inputs, axis.name, &Parameter::name) == 0) {
        chosen.tuned.push_back(axis);
      } else if (axis.name == "method" && axis.values != std::vector<Value>{method}) {
        warn(fmt::format("{} was not tuned for the method {}", tuned_file, method));
      }
    }
  }
  return chosen;
}

Axes joined(std::initializer_list<Axes> lists) {
  Axes all;
  for (const Axes& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

}  // namespace fringe
