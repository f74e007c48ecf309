// How much memory this process has used and may still use.
#pragma once

#include <sys/types.h>

#include <filesystem>

namespace fringe {

// The least of the system's available memory and the room in each enclosing control group, which
// is how containers and Slurm limit a job. `root` holds proc/ and sys/.
double system_available_bytes(const std::filesystem::path& root = "/");
// As above, and within limit_memory() and the address-space limit.
double available_bytes();
// Makes available_bytes() and require_memory() keep this process's resident size below `bytes`.
void limit_memory(double bytes);

double resident_bytes(pid_t process);
double peak_resident_bytes();

}  // namespace fringe
