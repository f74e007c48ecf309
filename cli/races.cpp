#include <fmt/format.h>

#include "cli/command.hpp"
#include "fringe/error.hpp"
#include "harness/sweep/races.hpp"
#include "kernels/all_kernels.hpp"

namespace fringe::cli {
namespace {

Action races_command(Options& options) {
  const auto a = std::make_shared<RaceRequest>();
  options.add("sources", "FILE.cpp", a->sources, "The source files of a plug-in", Need::required);
  options.add("--flag", "FLAG", a->flags, "One more word for the compiler, such as --flag=-Imine");
  options.add("--variant", "A,B", a->variants,
              "The variants to check (default: all of the plug-in's)");
  options.add("--set", "NAME=V1,V2", a->assignments, "Values of a parameter");
  options.add("--data", "DIR", a->data,
              "Check on the files in this folder, not on generated inputs");
  return [a](const Context& context) {
    if (!context.plugins.empty())
      throw InputError("`races` compiles the plug-in; give its sources, not --plugin");
    int status = 0;
    check_for_races(*a, *builtin_registry(), [&](const RaceResult& result) {
      fmt::print("{}: {}{}{}\n", result.point,
                 result.status == "ok" ? "no race seen" : result.status,
                 result.detail.empty() ? "" : "\n", result.detail);
      if (result.status != "ok" && result.status != "skipped") status = 1;
    });
    return status;
  };
}

const bool has_races =
    add_command({"races", "Check a plug-in's variants for data races", races_command});

}  // namespace
}  // namespace fringe::cli
