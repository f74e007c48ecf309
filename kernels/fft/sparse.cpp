// Skips the grid's empty columns as well as its redundant half, and never stores it densely. With
// every column occupied it does the flops of `hermitian`, in twice the memory.
#include <array>
#include <cstdint>

#include "fringe/fft.hpp"
#include "kernels/fft/pruned.hpp"
#include "kernels/fft/stream.hpp"

namespace fringe::fft {
namespace {

// Copies every other number of `from`.
template <class Real>
void stream_row(const Real* from, std::size_t count, Real* to) {
  constexpr std::size_t lanes = stream_bytes / sizeof(Real);
  std::size_t x = 0;
  for (; x < count && reinterpret_cast<std::uintptr_t>(to + x) % stream_bytes != 0; ++x) {
    to[x] = from[2 * x];
  }
  for (; x + lanes <= count; x += lanes) {
    std::array<Real, lanes> pixels;
    for (std::size_t lane = 0; lane < lanes; ++lane) pixels[lane] = from[2 * (x + lane)];
    stream(to + x, pixels.data());
  }
  for (; x < count; ++x) to[x] = from[2 * x];
}

template <class Real>
class Sparse final : public Fft {
 public:
  void prepare(const FftArray& array, std::span<const std::uint32_t> tiles,
               const Settings& /*settings*/) override {
    array_ = array;
    transform_.emplace(array.side, tiles, FFTW_MEASURE, PrunedTransform<Real>::Memory::kept);
  }

  void run(const Grid& grid) override {
    transform_->run(grid, [&](int y, std::span<const std::complex<Real>> pair) {
      const auto* numbers = reinterpret_cast<const Real*>(pair.data());
      stream_row(numbers, pair.size(), array_.row<Real>(y));
      if (y + 1 < array_.side) stream_row(numbers + 1, pair.size(), array_.row<Real>(y + 1));
      finish_streams();
    });
  }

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
      .threaded = true,
  }));
}

}  // namespace fringe::fft
