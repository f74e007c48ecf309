// What the tuned Aw gridders and degridders share.
#pragma once

#include <memory>

#include "kernels/uv/aw/convolver.hpp"

namespace fringe::uv {

template <class Interface, class Real>
class AwOperator : public Interface {
 public:
  GridStorage storage() const override { return GridStorage::tiled; }
  bool applies_beams() const override { return true; }
  std::optional<double> executed_flops() const override { return tables_->flops(tally_); }
  std::vector<Counter> counters() const override { return tally_.counters(); }

 protected:
  const AwTables<Real>& make_tables(const Geometry& geometry, const Settings& settings,
                                    Convolution convolution) {
    tables_.reset();
    tables_ =
        std::make_unique<AwTables<Real>>(geometry, convolution, isa_named(settings.text("isa")));
    return *tables_;
  }

  std::unique_ptr<AwTables<Real>> tables_;
  AwTally tally_;  // Of the last run().
};

}  // namespace fringe::uv
