#include "model/convolution_kernels.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "fringe/error.hpp"
#include "support/fftw.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

namespace fringe {
namespace {

// Turns an n × n far field into the kernels of every sub-cell offset. The field is zero-padded to
// nQ × nQ, but only its own rows and the wanted columns are transformed.
class FarFieldTransform {
 public:
  FarFieldTransform(int support, int oversampling)
      : support_(support),
        oversampling_(oversampling),
        side_(static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max(64, support + 2))))),
        padded_(side_ * oversampling) {
    Buffer<Complex> line(padded_);
    plan_ = own(fftw_plan_dft_1d(padded_, as_fftw(line.data()), as_fftw(line.data()), FFTW_BACKWARD,
                                 FFTW_ESTIMATE));
  }

  // far_field(l, m) takes fractions of the field, in [-1/2, 1/2). `taps` is [sub_y][sub_x][j][i].
  template <class FarField>
  void apply(const FarField& far_field, Complex* taps) const {
    Buffer<Complex> line(padded_);
    const auto transform = [&](const auto& sample) {
      std::fill(line.begin(), line.end(), Complex{});
      for (int k = 0; k < side_; ++k) line[wrapped(k - side_ / 2)] = sample(k);
      fftw_execute_dft(plan_.get(), as_fftw(line.data()), as_fftw(line.data()));
    };
    const auto fraction = [&](int k) { return static_cast<double>(k) / side_ - 0.5; };
    const std::size_t wanted = static_cast<std::size_t>(oversampling_) * support_;
    std::vector<Complex> columns(wanted * side_);
    for (int row = 0; row < side_; ++row) {
      transform([&](int k) { return far_field(fraction(k), fraction(row)); });
      for (std::size_t c = 0; c < wanted; ++c) columns[c * side_ + row] = line[position(c)];
    }
    const double scale = 1.0 / (side_ * side_);
    for (std::size_t c = 0; c < wanted; ++c) {
      transform([&](int k) { return columns[c * side_ + k]; });
      for (std::size_t r = 0; r < wanted; ++r) {
        const std::size_t kernel = r / support_ * oversampling_ + c / support_;
        taps[(kernel * support_ + r % support_) * support_ + c % support_] =
            scale * line[position(r)];
      }
    }
  }

 private:
  int wrapped(int index) const { return (index + padded_) % padded_; }

  // Where the transform holds tap `index % support` of offset `index / support`.
  int position(std::size_t index) const {
    const int tap = static_cast<int>(index % support_);
    return wrapped(oversampling_ * (tap - support_ / 2) - static_cast<int>(index / support_));
  }

  int support_;
  int oversampling_;
  int side_;
  int padded_;
  FftwPlan plan_;
};

}  // namespace

KernelTable single_tap() {
  KernelTable table{.plane_w = {0}, .taps = Buffer<Complex>(1)};
  table.taps[0] = 1;
  return table;
}

void allocate_taps(KernelTable& table) {
  const std::size_t kernels = table.plane_w.size() * table.kernels_per_plane();
  if (kernels > std::numeric_limits<std::uint32_t>::max()) {
    throw InputError(fmt::format("a table of {} kernels is beyond the limit of 2^32", kernels));
  }
  const std::size_t taps = kernels * table.taps_per_kernel();
  require_memory(static_cast<double>(taps) * sizeof(Complex),
                 fmt::format("a table of {} w-planes with support {} and oversampling {}",
                             table.plane_w.size(), table.support, table.oversampling));
  table.taps.resize(taps);
}

KernelTable make_w_kernels(double theta, std::vector<double> plane_w, int support,
                           int oversampling) {
  KernelTable table{support, oversampling, std::move(plane_w), {}};
  allocate_taps(table);
  const FarFieldTransform transform(support, oversampling);
  parallel_for(table.plane_w.size(), [&](std::size_t plane) {
    const double turns = 2 * std::numbers::pi * table.plane_w[plane];
    transform.apply(
        [&](double l, double m) {
          return std::polar(1.0, turns * (1 - std::sqrt(1 - theta * theta * (l * l + m * m))));
        },
        &table.taps[plane * table.kernels_per_plane() * table.taps_per_kernel()]);
  });
  return table;
}

BeamTable make_noisy_beams(std::size_t antennas, std::vector<double> time_mjd,
                           std::vector<double> frequency_hz, int support, std::uint64_t seed) {
  BeamTable table{support,
                  std::vector<std::int64_t>(antennas),
                  std::move(time_mjd),
                  std::move(frequency_hz),
                  {}};
  std::iota(table.antennas.begin(), table.antennas.end(), 0);
  const std::size_t kernels = antennas * table.time_mjd.size() * table.frequency_hz.size();
  const std::size_t taps = static_cast<std::size_t>(support) * support;
  require_memory(static_cast<double>(kernels * taps) * sizeof(Complex), "the A-kernels");
  table.taps.resize(kernels * taps);
  const FarFieldTransform transform(support, 1);
  parallel_for(kernels, [&](std::size_t kernel) {
    Random random((seed << 32) + kernel);
    transform.apply(
        [&](double, double) {
          const double gain = 1 + 0.01 * random.normal();
          return std::polar(gain, 0.01 * random.normal());
        },
        &table.taps[kernel * taps]);
  });
  return table;
}

}  // namespace fringe
