// A parameter space, and the points in it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fringe/registry.hpp"
#include "harness/machine/topology.hpp"

namespace fringe {

struct Axis {
  std::string name;
  std::vector<Value> values;
  std::string place{};  // Where the user wrote it, for messages.
};
using Axes = std::vector<Axis>;

struct Sweep {
  static constexpr std::size_t max_points = 100'000;
  static constexpr int max_repetitions = 10'000;

  std::string source;  // The file, for messages.
  std::string question;
  std::string kernel;
  std::vector<std::string> variants{"default"};
  std::filesystem::path data;
  std::optional<int> repetitions{};  // Without a count, as many as the precision needs.
  // The points are the product of these. The axes within one advance together.
  std::vector<Axes> dimensions;
  // A point is left out if it has a value of every axis of one of these.
  std::vector<Axes> exclusions;
};

struct Point {
  std::string variant;
  Settings params;  // Those that the variant has, defaults too.
};

// "support=7,15". Throws InputError if it has another form.
Axis parse_assignment(const std::string& text);

// Checks every name and value, gives the variants their real names, turns words such as "all" into
// what they mean on this machine, and adds the defaults. Throws InputError.
Sweep resolved(Sweep sweep, const Registry& registry, const Topology& topology);

// Without repeats, and with the variants of one setting next to each other, so that a slow spell of
// the machine hits them alike. Throws InputError if there are none or too many.
// REQUIRES: `sweep` is resolved.
std::vector<Point> points_of(const Sweep& sweep, const Registry& registry);

// The common parameters and the variant's own, with `assignments` in place of their defaults.
Settings variant_settings(const VariantInfo& variant, const Axes& assignments,
                          const Topology& topology);

// "support=7 threads=2"
std::string to_text(const Settings& settings);

}  // namespace fringe
