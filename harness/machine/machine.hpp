// The contents of machine.json: what was measured on, and with which build.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/machine/ceilings.hpp"

namespace fringe {

// A fact that the system may keep to itself. Without a value it has a reason.
struct Fact {
  std::optional<std::string> value;
  std::string reason;
};

struct Hardware {
  std::string cpu;
  std::string architecture;
  std::string system;
  // The counts are of what the job may use.
  int packages = 0;
  int numa_nodes = 0;
  int cores = 0;
  int hardware_threads = 0;
  std::string cpuset;
  std::uint64_t memory_bytes = 0;
  std::vector<CacheLevel> caches;
  std::vector<std::string> isas;
  Fact governor;
  Fact huge_pages;

  // Whether measurements of the two belong on one roofline.
  bool is_like(const Hardware& other) const {
    return cpu == other.cpu && isas == other.isas && cores == other.cores &&
           hardware_threads == other.hardware_threads;
  }
};

struct Build {
  std::string version;
  std::string compiler;
  std::string flags;
  std::map<std::string, std::string> libraries;
  Fact commit;
  std::string diff;
  std::string checksum;  // Of the program.
};

struct Plugin {
  std::string path;
  std::string checksum;
};

// Without a name there is no GPU, and a reason.
struct GpuCeilings {
  std::optional<std::string> name{};
  std::string reason{};
  std::string details{};
  std::map<std::string, double> flops_per_second{};  // By precision; "i8" is on tensor cores.
  std::map<std::string, double> bytes_per_second{};  // "memory", "upload" and "download".
};

struct Machine {
  int schema = 1;
  Hardware hardware;
  Build build;
  std::vector<Plugin> plugins;
  Ceilings ceilings;
  Fact hardware_counters;
  GpuCeilings gpu{};
};

// Everything but the ceilings, which take time to measure.
Machine describe_machine(const Topology& topology,
                         const std::vector<std::filesystem::path>& plugins);

// Adds the ceilings for 1 thread and for `thread_counts`, measured by workers.
void add_ceilings(Machine& machine, std::vector<int> thread_counts,
                  const std::filesystem::path& disk_folder);

// Throws InputError if `path` is no machine.json.
Machine read_machine(const std::filesystem::path& path);
std::string to_json_text(const Machine& machine);

}  // namespace fringe
