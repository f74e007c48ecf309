// Gridding by several ranks, each with an ordinary gridder. Every rank is given a batch of its own,
// which may be empty, and prepare(), run() and counters() are collective. run() adds all the
// batches to the grid of rank 0; on the others the grid must be zero, and is left so.
#pragma once

#include <optional>

#include "fringe/gridding.hpp"
#include "kernels/gridding/mpi/reduction.hpp"

namespace fringe::gridding {

// On its own, it leaves each visibility with the rank that was given it.
class Distributed : public Gridder {
 public:
  // What a visibility may take beyond bytes_per_visibility, on its way to another rank.
  static constexpr double spare_bytes = 2 * (sizeof(Complex) + sizeof(Footprint));

  // `settings` are those of `inner`.
  Distributed(const VariantInfo& inner, Settings settings,
              Reduction::Route route = Reduction::Route::tree);

  GridStorage storage() const override { return inner_->storage(); }
  bool conjugates() const override { return inner_->conjugates(); }
  bool applies_beams() const override { return true; }
  void prepare(const Geometry& given, const Settings& settings) override;
  void run(std::span<const Complex> values, Grid& grid) override;
  // This rank's.
  std::optional<double> executed_flops() const override;
  std::vector<Counter> counters() const override;

 protected:
  // Both are collective, and give what this rank is to grid.
  virtual Geometry share_of(const Geometry& given) { return given; }
  virtual std::span<const Complex> share_of(std::span<const Complex> given) { return given; }

 private:
  struct Figures {
    double visibilities = 0;
    double prepare_bytes = 0;
    double bytes = 0;
    double communication_s = 0;
    double wait_s = 0;
  };

  std::unique_ptr<Gridder> inner_;
  Settings settings_;
  Reduction::Route route_;
  Geometry share_;
  std::optional<Reduction> reduction_;
  Figures figures_;
};

// Completes `info` for a variant whose ranks use the default gridder for the method.
// REQUIRES: `registry` stays where it is.
VariantInfo distributed_gridder(const Registry& registry, VariantInfo info,
                                std::unique_ptr<Distributed> (*make)(const VariantInfo& inner,
                                                                     Settings settings));

}  // namespace fringe::gridding
