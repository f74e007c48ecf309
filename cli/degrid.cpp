#include <fmt/format.h>

#include "cli/job_setup.hpp"
#include "jobs/degrid.hpp"

namespace fringe::cli {
namespace {

struct DegridArguments {
  GridOptions job;
  std::string grid, out;
  bool force = false;
};

int degrid(const DegridArguments& arguments, const Context& context) {
  JobSetup setup;
  const jobs::Choice degridder = arguments.job.choose("degridding", context.registry, setup);
  const jobs::GridInputs inputs = arguments.job.inputs();
  const jobs::GridAccount account =
      jobs::degrid(inputs, arguments.grid, arguments.out, arguments.job.batch(), arguments.force,
                   degridder, setup);
  setup.print(
      fmt::format("{0} visibilities from a {1} x {1} grid", account.visibilities, inputs.side()),
      inputs, degridder, account);
  return 0;
}

Action degrid_command(Options& options) {
  const auto a = std::make_shared<DegridArguments>();
  a->job.declare(options, "VIS.h5", "The coordinates");
  options.add("--grid", "IN", a->grid, "The grid, as `image --grid` writes it", Need::required);
  options.add("--out", "OUT.h5", a->out, "Write a copy of VIS.h5 with the new values",
              Need::required);
  options.force(a->force);
  return [a](const Context& context) { return degrid(*a, context); };
}

const bool has_degrid =
    add_command({"degrid", "Read the values of a visibility file off a grid", degrid_command});

}  // namespace
}  // namespace fringe::cli
