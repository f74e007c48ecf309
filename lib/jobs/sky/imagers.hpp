// The wide-field imager that a job has been given, in the precision that its epsilon needs.
#pragma once

#include "fringe/error.hpp"
#include "fringe/wide_field.hpp"
#include "jobs/job.hpp"
#include "kernels/common/typed_kernel.hpp"

namespace fringe::jobs {

constexpr double default_epsilon = 1e-4;
constexpr double least_float_epsilon = 1e-6;

// `choice` is a variant of wide-field. One with an accuracy of its own is asked for `epsilon`.
template <class Real>
class ChosenImager {
 public:
  explicit ChosenImager(const Choice& choice)
      : settings_(choice.settings),
        imager_(variant_as<WideFieldImager<Real>>(choice.variant->create(settings_))) {}

  WideFieldImager<Real>& prepared(const WideFieldProblem& problem) {
    if (settings_.has("own_epsilon") && settings_.real("own_epsilon") == 0)
      settings_.set("own_epsilon", problem.epsilon);
    imager_->prepare(problem, settings_);
    return *imager_;
  }

 private:
  Settings settings_;
  std::unique_ptr<WideFieldImager<Real>> imager_;
};

// Calls work(a Real) in the precision of `choice`. Where float cannot serve, `choice` is changed to
// double and the work starts again.
template <class Work>
void in_precision_that_serves(Choice& choice, const Work& work) {
  if (precision_of(choice.settings) == Precision::f32) {
    try {
      return work(0.0F);
    } catch (const Unsuited&) {
      if (std::ranges::count(choice.variant->precisions, "f64") == 0) throw;
    }
    choice.settings.set("precision", std::string("f64"));
  }
  work(0.0);
}

}  // namespace fringe::jobs
