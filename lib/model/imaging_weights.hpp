// Natural, uniform and Briggs weights, on the cells of the image's own transform.
#pragma once

#include <array>
#include <span>
#include <string>

#include "fringe/buffer.hpp"

namespace fringe {

struct Weighting {
  enum class Scheme { uniform, natural, briggs };

  // From "uniform", "natural" or "briggs:R". Throws InputError.
  static Weighting named(const std::string& text);
  std::string name() const;

  Scheme scheme = Scheme::uniform;
  double robustness = 0;
};

// Every row is first counted, then settle() is called, and then any thread may weigh rows.
class ImagingWeights {
 public:
  ImagingWeights(Weighting weighting, int width, int height, double pixel_rad);

  template <class Real>
  void count(const std::array<double, 3>& uvw_m, std::span<const double> frequency_hz,
             const Real* weights);
  void settle();
  // Turns the weights of the data into those of the image, which are at most 1.
  template <class Real>
  void weigh(const std::array<double, 3>& uvw_m, std::span<const double> frequency_hz,
             Real* weights) const;

 private:
  std::size_t cell_of(const std::array<double, 3>& uvw_m, double hertz) const;

  Weighting weighting_;
  int width_;
  int height_;
  double turns_per_m_hz_;  // From one pixel to the next.
  Buffer<double> sums_;    // Of the weights in each cell of the half plane.
  double total_ = 0;
  double squares_ = 0;  // Of those sums.
  double largest_ = 0;
  double briggs_factor_ = 0;
};

}  // namespace fringe
