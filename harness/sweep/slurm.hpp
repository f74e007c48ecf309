// `sweep --slurm`: a job array with a task for each shard that lacks records.
#pragma once

#include "harness/sweep/request.hpp"

namespace fringe {

struct Slurm {
  std::optional<int> shards;
  std::string account;
  std::string partition;
  std::string time;
  std::vector<std::string> extras;

  struct Submitted {
    std::string text;           // For the user.
    bool has_failures = false;  // The sweep is complete, and some points are wrong or failed.
  };
  // It does not wait for the jobs. Throws InputError.
  Submitted submit(const std::filesystem::path& file, const SweepRequest& request,
                   const Registry& registry) const;
};

}  // namespace fringe
