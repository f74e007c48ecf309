// Skips the grid's empty columns as well as its redundant half, and never stores it densely. With
// every column occupied it does the flops of `hermitian`, in twice the memory.
#include "kernels/fft/pruned.hpp"

namespace fringe::fft {
namespace {

template <class Real>
class Sparse final : public Fft {
 public:
  void prepare(const FftArray& array, std::span<const std::uint32_t> tiles,
               const Settings& settings) override {
    array_ = array;
    LineOptions options{isa_named(settings.text("isa")), FFTW_MEASURE};
    if (settings.text("lines") == "fftw") options.isa.reset();
    transform_.emplace(array.side, tiles, options);
  }

  void run(const Grid& grid) override { transform_->run(grid, array_); }

  std::optional<double> executed_flops() const override { return transform_->flops(); }

 private:
  FftArray array_;
  std::optional<PrunedTransform<Real>> transform_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(fft_variant<Sparse>({
      .name = "sparse",
      .idea = "The occupied columns of half the grid, then the rows two at a time",
      .parameters = {Parameter::choice(
          "lines", {"auto", "fftw"},
          "Rows and columns by vector loops where the side suits them, or always by FFTW")},
      .threaded = true,
      .dispatches_isa = true,
  }));
}

}  // namespace fringe::fft
