#include "jobs/job.hpp"

#include "fringe/error.hpp"

namespace fringe::jobs {

void refuse_overwriting(std::vector<fs::path> outputs, const std::vector<fs::path>& inputs) {
  const std::size_t count = outputs.size();
  std::vector<fs::path>& paths = outputs;
  paths.insert(paths.end(), inputs.begin(), inputs.end());
  for (std::size_t output = 0; output < count; ++output) {
    for (std::size_t other = output + 1; other < paths.size(); ++other) {
      if (paths[output].empty() || paths[other].empty()) continue;
      if (fs::weakly_canonical(fs::absolute(paths[output])) !=
          fs::weakly_canonical(fs::absolute(paths[other])))
        continue;
      throw InputError(
          paths[output].string() +
          ": is named twice and would be overwritten; give each output a name of its own");
    }
  }
}

}  // namespace fringe::jobs
