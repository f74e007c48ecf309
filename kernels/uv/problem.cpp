#include "kernels/uv/problem.hpp"

#include <fmt/format.h>

#include "fringe/error.hpp"
#include "kernels/uv/problem_builder.hpp"
#include "support/memory.hpp"
#include "support/text.hpp"

namespace fringe::uv {

Problem make_problem(const VisibilitySource& source, Kernels kernels,
                     const ProblemOptions& options) {
  ProblemBuilder builder(source.name, std::move(kernels), options);
  const double room_bytes = available_bytes();
  builder.set_room({.bytes = room_bytes});
  builder.read(source, [&] {
    const double fitting = room_bytes / builder.bytes_each();
    if (fitting > ProblemBuilder::max_visibilities) {
      throw InputError(fmt::format("{}: more than the limit of {} visibilities; select fewer",
                                   source.name, ProblemBuilder::max_visibilities));
    }
    throw InputError(fmt::format(
        "{}: needs more than the {} of memory available, which holds {:.0f} visibilities; select "
        "fewer",
        source.name, with_prefix(room_bytes, "B"), fitting));
  });
  std::vector<std::string> warnings = builder.warnings_for(builder.tally());
  Problem& problem = builder.finish();
  problem.warnings = std::move(warnings);
  return std::move(problem);
}

}  // namespace fringe::uv
