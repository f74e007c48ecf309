// Problems that are derived from a geometry, for the checks that follow the timing.
#pragma once

#include <array>
#include <vector>

#include "fringe/geometry.hpp"

namespace fringe::uv {

// Consecutive visibilities of a geometry, as a batch of their own.
class Excerpt {
 public:
  Excerpt(const Geometry& whole, std::size_t first, std::size_t count);
  Excerpt(const Excerpt&) = delete;
  Excerpt& operator=(const Excerpt&) = delete;
  ~Excerpt() = default;

  const Geometry& geometry() const { return geometry_; }

 private:
  std::vector<Row> rows_;
  Geometry geometry_;
};

// A small batch from the start, and a larger one from the end. Their answers take milliseconds.
std::array<Excerpt, 2> two_batches(const Geometry& whole);

// The same visibilities with A-kernels of one tap each. A visibility's kernel is then its w-kernel
// times a gain, so the answer costs no more than that of w-projection.
class PointBeams {
 public:
  // REQUIRES: `whole` has beams.
  explicit PointBeams(const Geometry& whole);

  // The first is for the variant, and the second for the answer.
  Geometry with_beams() const;
  Geometry without_beams() const;
  Complex gain(std::size_t visibility) const;

 private:
  Geometry whole_;
  BeamTable table_;
  std::vector<Complex> gains_;
};

}  // namespace fringe::uv
