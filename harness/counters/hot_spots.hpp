// Names the functions, lines and instructions at which samples fell, with the tools of binutils.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "harness/records/record.hpp"

namespace fringe {

// An address of this process, as the file of its program or library gives it.
struct CodeAddress {
  std::string file;  // Empty for the program itself.
  std::uint64_t address = 0;
  std::string symbol{};  // If the library exports one there.
};
CodeAddress in_its_file(std::uint64_t address);

struct CodeName {
  std::string function;
  std::string line;  // Empty without line numbers.
};
// Throws InputError if a tool fails.
std::vector<CodeName> names_in(const std::string& file,
                               const std::vector<std::uint64_t>& addresses);

// Samples by the file of a program or library, and then by the address that the file gives.
using SampleCounts = std::map<std::string, std::map<std::uint64_t, std::int64_t>>;

// Adds the tables hot_functions, hot_lines and hot_instructions, and `atomic_share`. Throws
// InputError if a tool fails.
void store_hot_spots(const SampleCounts& counts, Record& record);
void store_no_hot_spots(const std::string& reason, Record& record);

}  // namespace fringe
