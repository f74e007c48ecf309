// `sweep --slurm`: a job array with a task for each shard that lacks records.
#pragma once

#include "cli/measuring.hpp"

namespace fringe::cli {

struct Slurm {
  bool asked = false;
  std::optional<int> shards;
  std::string account;
  std::string partition;
  std::string time;
  std::vector<std::string> extras;

  void declare(Options& options);
  // Throws InputError if the other options came without --slurm.
  bool is_wanted() const;
  // Returns the exit status, without waiting for the jobs.
  int submit(const std::filesystem::path& file, const Measuring& measuring,
             const Context& context) const;
};

}  // namespace fringe::cli
