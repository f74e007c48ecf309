#include "kernels/uv/aw/with_beams.hpp"

#include <algorithm>
#include <numeric>

#include "device/device.hpp"
#include "kernels/uv/aw/convolver.hpp"
#include "kernels/uv/problem.hpp"
#include "support/parallel.hpp"

namespace fringe::uv {
namespace {

template <class Interface>
class Batched : public Interface {
 public:
  explicit Batched(std::unique_ptr<Interface> inner) : inner_(std::move(inner)) {}

  GridStorage storage() const override { return inner_->storage(); }
  bool applies_beams() const override { return true; }
  std::optional<double> executed_flops() const override { return flops_; }

  void prepare(const Geometry& geometry, const Settings& settings) override {
    geometry_ = geometry;
    settings_ = settings;
    tables_.reset();
    tables_ = std::make_unique<AwTables<double>>(geometry, Convolution::exact,
                                                 isa_named(settings.text("isa")));
    table_.support = geometry.kernels->support;
  }

 protected:
  Interface& inner() const { return *inner_; }

  // Calls visit(first, count) for each batch, once the inner variant is prepared for it.
  template <class Visit>
  void for_each_batch(const Visit& visit) {
    const std::size_t taps = table_.taps_per_kernel();
    const std::size_t batch_size = std::clamp<std::size_t>((std::size_t{1} << 20) / taps, 1, 4096);
    tally_ = tables_->transform_beams();
    flops_ = 0;
    for (std::size_t first = 0; first < geometry_.footprints.size(); first += batch_size) {
      const std::size_t count = std::min(batch_size, geometry_.footprints.size() - first);
      table_.plane_w.resize(count);
      std::iota(table_.plane_w.begin(), table_.plane_w.end(), 0);
      table_.taps.resize(count * taps);
      footprints_.resize(count);
      for (std::uint32_t n = 0; n < count; ++n)
        footprints_[n] = {geometry_.footprints[first + n].x, geometry_.footprints[first + n].y, n};
      std::vector<AwTally> tallies(team_size());
      parallel_ranges(
          count, tallies.size(), [&](std::size_t part, std::size_t begin, std::size_t end) {
            tallies[part] = convolve(first + begin, first + end, table_.taps.data() + begin * taps);
          });
      for (const AwTally& tally : tallies) tally_ += tally;
      const Geometry batch{geometry_.grid_side, footprints_, &table_};
      inner_->prepare(batch, settings_);
      visit(first, count);
      flops_ += inner_->executed_flops().value_or(textbook_flops(batch));
    }
    flops_ += tables_->flops(tally_);
    // The host's convolutions are kernel time too, so a GPU's own clock does not apply.
    for (const auto& [backend, device] : devices()) device->ledger.kernel_s = 0;
  }

 private:
  // The kernels of these visibilities. A product of A-kernels is kept while it stays the same.
  AwTally convolve(std::size_t begin, std::size_t end, Complex* taps) const {
    const Transform<double>& transform = tables_->transform();
    Convolver<double> convolver(*tables_);
    Buffer<double> product(transform.spectrum_reals());
    Buffer<double> patch(transform.patch_reals());
    for (std::size_t n = begin; n < end; ++n, taps += table_.taps_per_kernel()) {
      const BeamPair pair = geometry_.beam_pairs[n];
      if (n == begin || pair != geometry_.beam_pairs[n - 1])
        convolver.product(pair, patch.data(), product.data());
      convolver.convolve(product.data(), tables_->w_kernel(geometry_.footprints[n].kernel),
                         patch.data());
      transform.unpack(patch.data(), taps);
    }
    return convolver.tally();
  }

  std::unique_ptr<Interface> inner_;
  Geometry geometry_;
  Settings settings_;
  std::unique_ptr<AwTables<double>> tables_;
  AwTally tally_;
  KernelTable table_;
  std::vector<Footprint> footprints_;
  double flops_ = 0;
};

class BatchedGridder final : public Batched<Gridder> {
 public:
  using Batched::Batched;
  bool conjugates() const override { return inner().conjugates(); }
  void run(std::span<const Complex> values, Grid& grid) override {
    for_each_batch([&](std::size_t first, std::size_t count) {
      inner().run(values.subspan(first, count), grid);
    });
  }
};

class BatchedDegridder final : public Batched<Degridder> {
 public:
  using Batched::Batched;
  void run(const Grid& grid, std::span<Complex> values) override {
    for_each_batch([&](std::size_t first, std::size_t count) {
      inner().run(grid, values.subspan(first, count));
    });
  }
};

}  // namespace

std::unique_ptr<Gridder> with_beams(std::unique_ptr<Gridder> gridder) {
  return std::make_unique<BatchedGridder>(std::move(gridder));
}

std::unique_ptr<Degridder> with_beams(std::unique_ptr<Degridder> degridder) {
  return std::make_unique<BatchedDegridder>(std::move(degridder));
}

}  // namespace fringe::uv
