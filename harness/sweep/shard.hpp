// A part of a sweep that can run beside the others.
#pragma once

#include <string>
#include <vector>

#include "harness/sweep/sweep.hpp"

namespace fringe {

struct Shard {
  int index = 1;  // From 1 to `count`.
  int count = 1;

  // Consecutive points, because neighbours share inputs and are compared with each other.
  std::vector<Point> part_of(const std::vector<Point>& points) const {
    const auto edge = [&](int shards) {
      return points.begin() + (std::ssize(points) * shards + count - 1) / count;
    };
    return {edge(index - 1), edge(index)};
  }
};

}  // namespace fringe
