// Puts a file into Linux's page cache, or takes it out, without privileges.
#pragma once

#include <optional>

#include "support/files.hpp"

namespace fringe {

// Whether its file system has no storage, as tmpfs has none.
bool is_in_memory(const fs::path& path);

// Only a request: Linux keeps the pages of a file that lives in memory, or that a process has
// mapped.
void evict_from_page_cache(const fs::path& path);
void load_into_page_cache(const fs::path& path);

// Linux tells only a file's owner and those who may write it, so for others this gives nothing.
std::optional<double> bytes_in_page_cache(const fs::path& path);

// In bytes a second, from reading up to 256 MiB of the file past the page cache.
// Throws InputError if its file system cannot do that.
double direct_read_rate(const fs::path& path);

}  // namespace fringe
