// The gridder that the strategy variants share. Each overrides one thing.
#pragma once

#include <memory>
#include <optional>

#include "fringe/gridding.hpp"
#include "kernels/gridding/scheme.hpp"

namespace fringe::gridding {

template <class Real>
class TunedGridder : public Gridder {
 public:
  GridStorage storage() const override { return GridStorage::tiled; }
  void prepare(const Geometry& geometry, const Settings& settings) override;
  void run(std::span<const Complex> values, Grid& grid) override;
  std::optional<double> executed_flops() const override;
  std::vector<Counter> counters() const override;
  std::vector<Stage> stages(std::span<const Complex> values) override;

 protected:
  // prepare() asks for these, once geometry(), shape() and loops() hold.
  virtual uv::Order order(const Settings& settings) const;
  virtual std::unique_ptr<Scheme<Real>> make_scheme(const SchemeInputs<Real>& inputs) const;
  virtual std::unique_ptr<uv::TapSource<Real>> make_taps(std::span<const std::uint32_t> planes,
                                                         const Settings& settings) const;
  // For one thread. With a source, nothing is cut in advance, and run() cuts each task.
  virtual uv::FootprintSource make_footprint_source() const { return {}; }

  // What gather() reads, made from the values at the start of each run().
  // REQUIRES: at least uv::GatherLine::width values.
  virtual uv::ComingValues encode(std::span<const Complex> values) {
    return {values.data(), sizeof(Complex), {}};
  }
  virtual void gather(const void* encoded, const uv::Chunk& chunk, Real* entries) const;

  const Geometry& geometry() const { return geometry_; }
  const uv::Shape& shape() const { return shape_.value(); }
  const uv::GriddingLoops<Real>& loops() const { return loops_; }
  std::span<const Complex> at_least_one_line(std::span<const Complex> values);

 private:
  struct Thread {
    std::optional<uv::Workspace<Real>> workspace;
    std::unique_ptr<uv::Chunker> chunker;  // Only with a footprint source.
    std::uint64_t entries = 0;             // In the last run().
  };

  void run_task(const uv::ChunkedTask& task, const uv::Chunk& next, uv::ComingValues values,
                Grid& grid);

  Geometry geometry_;
  uv::GriddingLoops<Real> loops_{};
  std::optional<uv::Shape> shape_;
  std::unique_ptr<Scheme<Real>> scheme_;
  std::unique_ptr<uv::TapSource<Real>> taps_;
  std::optional<uv::Buckets> buckets_;  // Kept only with a footprint source.
  std::optional<uv::ChunkedTasks> chunked_;
  std::vector<uv::Phase> phases_;
  std::vector<Thread> threads_;
  std::array<Complex, uv::GatherLine::width> padded_{};
};

template <class Real, template <class> class SchemeOf>
class WithScheme : public TunedGridder<Real> {
  std::unique_ptr<Scheme<Real>> make_scheme(const SchemeInputs<Real>& inputs) const override {
    return std::make_unique<SchemeOf<Real>>(inputs);
  }
};

// The parameter with which a variant lets the user choose its order.
Parameter order_parameter();

// Describes a variant that derives from TunedGridder.
template <template <class Real> class Implementation>
static VariantInfo tuned_gridder(VariantInfo info) {
  for (const Parameter& parameter : uv::shape_parameters()) info.parameters.push_back(parameter);
  info.threaded = true;
  info.dispatches_isa = true;
  return gridder<Implementation>(std::move(info));
}

}  // namespace fringe::gridding
