#pragma once

#include <gtest/gtest.h>
#include <omp.h>

#include <functional>
#include <map>

#include "fringe/isa.hpp"
#include "fringe/kernel.hpp"
#include "tests/kernels/gridding/conformance.hpp"

namespace fringe::psv {

using Changes = std::map<std::string, Value>;

using conformance::registry;

inline const Kernel& kernel() { return registry().kernel("psv"); }

inline Settings settings_for(const std::string& variant, const Changes& changes) {
  Settings settings;
  settings.set("precision", "f64");
  settings.set("isa", std::string(name_of(host_isas().back())));
  for (const auto* list :
       {&kernel().info().parameters, &registry().variant("psv", variant).parameters}) {
    for (const Parameter& parameter : *list) settings.set(parameter.name, parameter.default_value);
  }
  for (const auto& [name, value] : changes) settings.set(name, value);
  return settings;
}

// Calls test(changes, limit) for each precision and instruction set of a variant. The number of
// threads differs from one call to the next.
inline void in_every_form(const VariantInfo& variant,
                          const std::function<void(const Changes&, double)>& test) {
  const int usual_threads = omp_get_max_threads();
  int calls = 0;
  for (const std::string& precision : variant.precisions) {
    for (const Isa isa : host_isas()) {
      if (!variant.dispatches_isa && isa != host_isas().back()) continue;
      const int threads = variant.threaded ? 1 + calls++ % 4 : 1;
      SCOPED_TRACE(testing::Message() << variant.name << ' ' << precision << ' ' << name_of(isa)
                                      << ", " << threads << " threads");
      omp_set_num_threads(threads);
      test({{"precision", precision}, {"isa", std::string(name_of(isa))}},
           variant.tolerance.value_or(precision == "f64" ? 1e-11 : 1e-4));
    }
  }
  omp_set_num_threads(usual_threads);
}

}  // namespace fringe::psv
