// The backward transform of one row or column.
//
// FFTW as distributions build it uses neither FMA nor AVX-512, and leaves its output interleaved.
// So the lengths that suit the loops of line_loops.hpp take those, and the others take FFTW.
#pragma once

#include <optional>
#include <vector>

#include "fringe/isa.hpp"
#include "kernels/common/fft_plan.hpp"
#include "kernels/fft/line_loops.hpp"

namespace fringe::fft {

struct LineOptions {
  std::optional<Isa> isa = host_isas().back();  // Of the loops. Without one, always FFTW.
  unsigned fftw_effort = FFTW_ESTIMATE;
};

template <class Real>
class LineTransform {
 public:
  using Cell = std::complex<Real>;

  LineTransform(int length, const LineOptions& options);

  // The loops take a multiple of 8 doubles or 16 floats with no prime factor above 5.
  bool uses_fftw() const { return plan_.has_value(); }
  // Zeroed, and with the room that execute() needs. Each thread has its own.
  Buffer<Cell> make_input() const;
  Buffer<Cell> make_work() const;

  // Leaves `input` alone. REQUIRES: streamed lines start a whole number of lengths into a Buffer.
  void execute(Buffer<Cell>& input, Buffer<Cell>& work, const SplitLine<Real>& to,
               const Hints& hints) const;

 private:
  struct Tables {
    std::vector<int> radices;
    std::vector<Cell> roots;
    std::vector<int> places;

    ShortTransform<Real> view() const;
  };
  static Tables tables_for(int length);

  int length_;
  std::optional<FftPlan<Real>> plan_;
  LineLoops<Real> loops_{};
  Tables first_;
  Tables second_;
  Buffer<Real> of_lanes_;
  std::vector<Cell> of_vectors_;
};

}  // namespace fringe::fft
