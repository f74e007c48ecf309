// The occupied tiles go to the GPU, and cuFFT transforms half the spectrum. The whole pass loses
// most of the gain to fetching the image.
#include <cmath>

#include "device/cuda/libraries.hpp"
#include "fringe/fft.hpp"
#include "kernels/fft/centring.hpp"
#include "kernels/fft/cuda/spectrum.hpp"
#include "kernels/uv/cuda/packed_tiles.hpp"

namespace fringe::fft::cuda {
namespace {

template <class Real>
class Cufft final : public Fft {
 public:
  void prepare(const FftArray& array, std::span<const std::uint32_t> tiles,
               const Settings& /*settings*/) override {
    array_ = array;
    const std::size_t side = array.side;
    tiles_ = {tiles, array.side};
    half_ = {side * (side / 2 + 1), "the spectrum"};
    pixels_ = {side * side, "the image"};
    const Centring<Real> centring(array.side);
    std::vector<std::complex<Real>> factors(side);
    for (int k = 0; k < array.side; ++k) factors[k] = centring.factor(k);
    factors_ = {side, "the phase ramp"};
    factors_.upload(factors.data());
    transform_ = gpu::plan_image(array.side, sizeof(Real) == 8, half_.data(), pixels_.data());
  }

  void run(const Grid& grid) override {
    tiles_.upload(grid);
    gpu::timed([&] {
      gpu::fill(half_.data(), 0, half_.bytes());
      Spectrum<Real>{array_.side,           tiles_.device_corners(), tiles_.size(),
                     tiles_.device_cells(), factors_.data(),         half_.data()}
          .scatter();
      transform_();
    });
    pixels_.download(array_.data);
  }

  std::optional<double> executed_flops() const override {
    const auto pixels = static_cast<double>(pixels_.size());
    return 2.5 * pixels * std::log2(pixels);
  }

 private:
  FftArray array_;
  uv::cuda::PackedTiles<Real> tiles_;
  gpu::Array<gpu::Pair<Real>> factors_;
  gpu::Array<gpu::Pair<Real>> half_;
  gpu::Array<Real> pixels_;
  std::function<void()> transform_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(fft_variant<Cufft>({
      .name = "cuda-cufft",
      .idea = "cuFFT's dense complex-to-real transform of half the grid",
      .threaded = true,
      .backend = "cuda",
  }));
}

}  // namespace fringe::fft::cuda
