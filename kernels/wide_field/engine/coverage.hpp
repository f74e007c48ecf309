// Estimates from a sample how many boxes of any size the visibilities occupy, and how full they
// are.
#pragma once

#include <vector>

#include "kernels/wide_field/engine/rows.hpp"

namespace fringe::wide_field {

class Coverage {
 public:
  Coverage(const WideFieldProblem& problem, const Survey& survey, std::size_t most_samples);

  // Both sizes are in wavelengths. It interpolates between counts that it makes when first needed.
  double boxes(double side, double height);
  // The visibilities in a box, as a mean over the boxes that is weighted by that number's square.
  // The power of a source that all visibilities see alike is spread over the boxes in this way.
  double crowding(double side, double height) const;
  // How often the channels of all rows pass from one such box into the next.
  double crossings(double side, double height) const {
    return uv_length_ / side + w_length_ / height;
  }

 private:
  double log_count(int side_step, int height_step);

  double values_;
  double widest_;
  double tallest_;
  double uv_length_ = 0;  // Of all rows together.
  double w_length_ = 0;
  std::vector<float> u_, v_, w_;  // As shares of those.
  std::vector<double> log_counts_;
  std::vector<std::uint8_t> hits_;
};

}  // namespace fringe::wide_field
