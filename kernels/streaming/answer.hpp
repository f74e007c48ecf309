// The reference output of a workload, in memory that does not depend on its length, and how far
// another output is from it. The sums share no code with any variant.
#pragma once

#include "kernels/streaming/workload.hpp"

namespace fringe::streaming {

constexpr std::size_t answer_size = std::size_t{Workload::grid_side} * Workload::grid_side;

// Degridded values, wound round a ring of `answer_size` places. Each lap is turned by a phase of
// its own and added to those before. So an error in one value stands in the ring at its full size,
// and a value out of order has the wrong place or the wrong phase.
class Ring {
 public:
  Ring() : places_(answer_size) {}

  void clear();
  void append(std::span<const Complex> values);

  std::uint64_t count() const { return count_; }
  std::span<const Complex> places() const { return places_.span(); }

 private:
  Buffer<Complex> places_;
  std::uint64_t count_ = 0;
};

struct Answer {
  Buffer<Complex> values{answer_size};  // The grid's cells, or the ring's places.
  double largest = 0;                   // Of any one cell or degridded value.
};

// Sets a dense grid to `factor` times the noise that is degridded.
void fill_with_noise(Grid& grid, Complex factor);

Answer answer_for(const Workload& workload, const KernelTable& kernels);

// Both compare with `factor` times the answer. REQUIRES: |factor| = 1.
Check compare(const Grid& grid, const Answer& answer, Complex factor);
Check compare(const Ring& ring, std::uint64_t samples, const Answer& answer, Complex factor);

}  // namespace fringe::streaming
