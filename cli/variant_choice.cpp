#include "cli/variant_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fringe/error.hpp"
#include "harness/progress.hpp"
#include "harness/sweep_file.hpp"

namespace fringe::cli {

void VariantChoice::declare(Options& options, const std::string& variant_help) {
  options.add("--variant", "NAME", variant_, variant_help);
  options.add("--set", "NAME=VALUE", assignments_, "A common parameter, or one of the variant");
  options.add("--tuned", "FILE", tuned_, "Take the variant and settings that `tune` has saved");
}

VariantChoice::Chosen VariantChoice::for_kernel(const std::string& kernel, const Registry& registry,
                                                const std::string& method) const {
  Chosen chosen{variant_.empty() ? "default" : variant_};
  for (const std::string& text : assignments_) chosen.given.push_back(parse_assignment(text));
  if (tuned_.empty()) return chosen;
  if (!variant_.empty()) throw InputError("--tuned names the variant; leave --variant out");
  const Sweep sweep = read_sweep(tuned_);
  if (sweep.kernel != kernel || sweep.variants.size() != 1) {
    throw InputError(fmt::format("{0}: does not name one variant of {1}; make it with `tune {1}`",
                                 tuned_, kernel));
  }
  chosen.variant = sweep.variants[0];
  const std::vector<Parameter>& of_inputs = registry.kernel(kernel).info().parameters;
  for (const Axes& axes : sweep.dimensions) {
    for (const Axis& axis : axes) {
      if (std::ranges::count(of_inputs, axis.name, &Parameter::name) == 0) {
        chosen.tuned.push_back(axis);
      } else if (axis.name == "method" && axis.values != std::vector<Value>{method}) {
        warn(fmt::format("{} was not tuned for the method {}", tuned_, method));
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

}  // namespace fringe::cli
