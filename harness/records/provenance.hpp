// Which code a record is of: the variant's own, which may be a plug-in's.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/machine/machine.hpp"

namespace fringe {

using Labels = std::map<std::string, std::string>;

// What is unknown has no value, and `reason` says why.
struct Provenance {
  std::optional<std::string> plugin{};  // Its file's name.
  std::string checksum{};               // Of that file, or of the program.
  std::optional<std::string> commit{};
  bool has_changes = false;
  // The commits that lead up to it, which puts those of one branch in order.
  std::optional<std::int64_t> ancestors{};
  std::optional<std::string> compiler{};
  std::optional<std::string> flags{};
  Labels labels{};
  std::optional<std::string> reason{};
};

// From NAME=VALUE. Throws InputError.
Labels parse_labels(const std::vector<std::string>& assignments);

// The labels commit, compiler and flags overrule what is found.
Provenance provenance_of_program(const Build& build, const Labels& labels);
Provenance provenance_of_plugin(const std::filesystem::path& plugin, const Labels& labels);

// Such as 2026-03-01T12:00:00Z.
std::string utc_now();

}  // namespace fringe
