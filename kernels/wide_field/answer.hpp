// What an output is held against. The direct sum gives a seeded sample of it. So that every output
// counts, sums with random signs over all of it are also compared with those of an output in double
// that agrees with the sample. Their differences have the same expected square as the outputs' own.
#pragma once

#include "kernels/common/typed_kernel.hpp"
#include "kernels/wide_field/field.hpp"

namespace fringe::wide_field {

class Answer {
 public:
  // Of the problem's direction, with the input that this takes. The other may be empty.
  Answer(const WideFieldProblem& problem, std::span<const std::complex<float>> values,
         std::span<const float> image, std::uint64_t seed);
  // Reads what arrays() gave.
  explicit Answer(StoredArrays& stored);

  std::vector<std::span<const std::byte>> arrays();

  // `output` is the pixels or the values' parts, of the input times `sign`.
  template <class Real>
  Check check(const WideFieldProblem& problem, std::span<const Real> output, double sign) const;

 private:
  struct Summary {
    std::uint64_t places = 0;
    std::uint64_t sums = 0;
    double peak = 0;         // The largest magnitude among all outputs.
    double mean_square = 0;  // Of all outputs.
    double own_error = 0;    // Of the output behind the sums, in the sample.
  };

  template <class Real>
  Check check_sample(const WideFieldProblem& problem, std::span<const Real> output,
                     double sign) const;
  void add_sums(const WideFieldProblem& given, std::span<const std::complex<float>> values,
                std::span<const float> image);

  Summary summary_;
  std::vector<std::uint64_t> places_;
  std::vector<Complex> sample_;
  std::vector<double> sums_;  // Empty if the sample is everything.
};

}  // namespace fringe::wide_field
