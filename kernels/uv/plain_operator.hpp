// What the reference gridder and degridder share.
#pragma once

#include <optional>

#include "kernels/uv/aw/direct.hpp"
#include "kernels/uv/problem.hpp"

namespace fringe::uv {

template <class Interface, class Real>
class PlainOperator : public Interface {
 public:
  bool applies_beams() const override { return true; }

  void prepare(const Geometry& geometry, const Settings& /*settings*/) override {
    geometry_ = geometry;
    kernels_.emplace(geometry_);
  }

  std::optional<double> executed_flops() const override {
    return textbook_flops(geometry_) + kernels_.value().flops();
  }

 protected:
  Geometry geometry_;
  std::optional<DirectKernels<Real>> kernels_;
};

}  // namespace fringe::uv
