// Aw-projection on the user's own tables, as an imager of the sky. Unlike the SOW's job it mirrors
// no visibility, because that would conjugate the A-kernels of half of them.
#pragma once

#include "fringe/wide_field.hpp"
#include "jobs/data_files.hpp"
#include "kernels/uv/beam_finder.hpp"
#include "kernels/uv/tally.hpp"

namespace fringe::jobs {

class AwTables {
 public:
  // As WideFieldProblem::Screens::row_stations: here a row's two A-kernels.
  using Stations = std::array<std::uint32_t, 2>;

  explicit AwTables(const GridInputs& inputs);

  void start_reading() { tally_ = {}; }
  void start_block(const VisibilityBlock& block);
  // Gives weight zero to the channels of a row that the tables cannot place.
  void start_row(const VisibilityBlock& block, std::size_t row, float* weights);
  Stations stations(std::size_t channel) const;
  // Of the last reading. Throws InputError if it must be refused.
  std::vector<std::string> warnings() const;

  // The value of such a row for 1 Jy at the phase centre.
  Complex centre_gain(Stations stations) const {
    return centre_jones_[stations[0]] * std::conj(centre_jones_[stations[1]]);
  }
  // They serve only these pixels.
  WideFieldProblem::Screens screens_at(std::span<const std::uint64_t> pixels) const;

  // As WideFieldImager::invert(), for an image of the tables' size. Values of zero are left out.
  template <class Real>
  void invert(const Choice& gridder, const WideFieldProblem& problem,
              std::span<const std::complex<Real>> values, std::span<Real> image) const;

 private:
  std::vector<Complex> jones_at(int x, int y) const;

  GridInputs inputs_;
  uv::Kernels kernels_;
  const BeamTable& beams_;
  uv::BeamFinder finder_;
  uv::Locator locator_;
  std::vector<Complex> centre_jones_;
  uv::Tally tally_;
};

}  // namespace fringe::jobs
