// The arrays behind a WideFieldProblem.
#pragma once

#include <map>

#include "kernels/common/typed_kernel.hpp"
#include "kernels/wide_field/field.hpp"

namespace fringe::wide_field {

class Observation {
 public:
  using Stations = std::array<std::uint32_t, 2>;

  Observation(int width, int height, double pixel_rad) : shape_{width, height, pixel_rad} {}
  // Reads what arrays() gave.
  explicit Observation(StoredArrays& stored);

  // The index of the band with these channels.
  std::uint32_t band_of(const std::vector<double>& frequency_hz);
  void add_row(const std::array<double, 3>& uvw_m, std::uint32_t band);
  // Gives every station a screen of its own. REQUIRES: a pair for each row.
  void add_screens(std::vector<Stations> row_stations);

  // It refers to this object.
  WideFieldProblem problem(Direction direction, double epsilon) const;
  std::vector<std::span<const std::byte>> arrays();

 private:
  struct Shape {
    int width;
    int height;
    double pixel_rad;
    std::uint64_t values = 0;
    std::array<std::uint64_t, 5> lengths{};  // Of the arrays, while they are stored.
  };

  template <class Use>
  void for_arrays(const Use& use);

  Shape shape_;
  std::vector<std::array<double, 3>> uvw_m_;
  std::vector<std::uint32_t> row_bands_;
  std::vector<std::uint32_t> band_starts_{0};
  std::vector<double> frequency_hz_;
  std::vector<Stations> row_stations_;
  std::map<std::vector<double>, std::uint32_t> bands_;
};

}  // namespace fringe::wide_field
