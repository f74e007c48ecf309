// Channel compression. Within the field, a short baseline's phase changes slowly with frequency, so
// a polynomial through a few Chebyshev nodes gives it at every channel. Gridding then takes the
// nodes in place of the channels, with values that the same interpolation has weighted.
#pragma once

#include <vector>

#include "kernels/wide_field/engine/loops.hpp"
#include "kernels/wide_field/engine/rows.hpp"

namespace fringe::wide_field {

template <class Real>
class Compression {
 public:
  // A row's frequencies as they are gridded.
  struct Channels {
    std::uint32_t first;  // In frequency_hz().
    std::uint32_t count;
    bool are_compressed;
  };

  // No term changes by more than `tolerance`. With 0, every row stays as it is.
  Compression(const WideFieldProblem& problem, double tolerance, Isa isa);

  // The problem's, then the nodes, then a vector of padding.
  const double* frequency_hz() const { return frequency_hz_.data(); }
  std::size_t points() const { return points_; }

  Channels channels_of(std::size_t row) const {
    if (const Scheme* scheme = scheme_of(row)) return scheme->nodes;
    const std::uint32_t* const start = &problem_.band_starts[problem_.row_bands[row]];
    return {start[0], start[1] - start[0], false};
  }
  std::size_t compressed_values(const RowRange& range) const;

  // `values` are those of the range's first row and on, and `compressed` likewise.
  void compress(const RowRange& range, const Real* values, Real* compressed) const;
  void expand(const RowRange& range, const Real* compressed, Real* values) const;

 private:
  // A band is cut into segments, each with equally many nodes.
  struct Segment {
    int channels;
    Buffer<Real> to_nodes;
    Buffer<Real> to_channels;
  };
  struct Scheme {
    Channels nodes;
    std::vector<Segment> segments;
  };

  const Scheme* scheme_of(std::size_t row) const {
    if (schemes_.empty()) return nullptr;
    const std::int32_t index = scheme_indices_[choices_[row]];
    return index < 0 ? nullptr : &schemes_[index];
  }
  std::vector<std::uint32_t> choose(double tolerance);
  void add_scheme(std::span<const double> band, std::size_t segments, int nodes);
  template <class Move>
  void for_segments(const RowRange& range, const Move& move) const;

  WideFieldProblem problem_;
  PointLoops<Real> loops_;
  int lanes_;
  std::vector<double> frequency_hz_;
  std::size_t points_;
  Buffer<std::uint32_t> choices_;             // For each row: its band, its segments and its nodes.
  std::vector<std::int32_t> scheme_indices_;  // For each choice, or -1 if it does not pay.
  std::vector<Scheme> schemes_;
};

}  // namespace fringe::wide_field
