// Stores each oversampled plane as a short sum of separable kernels. A w-kernel is nearly
// separable, so one or two terms replace the table. Every tap must still be multiplied by every
// value, so this saves memory rather than flops, and loses on kernels without such structure.
#include "kernels/gridding/representation/compact_table.hpp"
#include "kernels/gridding/tuned_gridder.hpp"

namespace fringe::gridding {
namespace {

// The plane is a matrix with a row for each (sub_y, j) and a column for each (sub_x, i).
class LowRankPlane {
 public:
  LowRankPlane() = default;

  // Cross approximation: takes out the row and column of the largest remainder until that is small.
  LowRankPlane(const KernelTable& kernels, std::size_t plane, const uv::TapLayout& /*layout*/,
               double accuracy)
      : oversampling_(kernels.oversampling), side_(oversampling_ * kernels.support) {
    const std::size_t support = kernels.support;
    std::vector<Complex> rest(side_ * side_);
    for (std::size_t at = 0; at < rest.size(); ++at) {
      const std::size_t y = at / side_;
      const std::size_t x = at % side_;
      rest[at] = kernels.kernel((plane * oversampling_ + y / support) * oversampling_ +
                                x / support)[y % support * support + x % support];
    }
    const auto largest = [&] {
      return std::ranges::max_element(rest, {}, [](Complex tap) { return std::norm(tap); });
    };
    const double limit = accuracy * std::abs(*largest());
    for (auto pivot = largest(); std::abs(*pivot) > limit && downs_.size() < rest.size();
         pivot = largest()) {
      const std::size_t at = pivot - rest.begin();
      const std::size_t term = downs_.size();
      for (std::size_t k = 0; k < side_; ++k) {
        downs_.push_back(rest[k * side_ + at % side_] / *pivot);
        acrosses_.push_back(rest[at / side_ * side_ + k]);
      }
      for (std::size_t k = 0; k < rest.size(); ++k)
        rest[k] -= downs_[term + k / side_] * acrosses_[term + k % side_];
    }
  }

  std::size_t bytes() const { return (downs_.size() + acrosses_.size()) * sizeof(Complex); }

  template <class Real>
  void expand(const uv::TapLayout& layout, Real* out) const {
    const std::size_t support = layout.support;
    std::array<Complex, KernelTable::max_support> row;
    for (std::uint32_t kernel = 0; kernel < layout.kernels_per_plane; ++kernel) {
      Real* taps = out + layout.offset(kernel);
      for (std::size_t j = 0; j < support; ++j) {
        std::fill_n(row.begin(), support, 0);
        for (std::size_t term = 0; term < downs_.size(); term += side_) {
          const Complex down = downs_[term + kernel / oversampling_ * support + j];
          const Complex* across = &acrosses_[term + kernel % oversampling_ * support];
          for (std::size_t i = 0; i < support; ++i)
            row[i] += down.real() * across[i] +
                      down.imag() * Complex(-across[i].imag(), across[i].real());
        }
        for (std::size_t i = 0; i < support; ++i) {
          Real* tap = taps + layout.places[j * support + i];
          tap[0] = static_cast<Real>(row[i].real());
          tap[layout.imaginary] = static_cast<Real>(row[i].imag());
        }
      }
    }
  }

 private:
  std::size_t oversampling_ = 0;
  std::size_t side_ = 0;
  std::vector<Complex> downs_;  // Term after term.
  std::vector<Complex> acrosses_;
};

template <class Real>
class LowRank final : public TunedGridder<Real> {
  std::unique_ptr<uv::TapSource<Real>> make_taps(std::span<const std::uint32_t> planes,
                                                 const Settings& settings) const override {
    return std::make_unique<CompactTable<Real, LowRankPlane>>(
        *this->geometry().kernels, planes, this->shape(), settings.real("accuracy"));
  }
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(tuned_gridder<LowRank>({
      .name = "low-rank",
      .idea = "Each w-plane stored as one or a few separable kernels",
      .parameters = {Parameter::real(
          "accuracy", 1e-3, 1e-14, 1e-3,
          "Terms are added until no tap is further off, over the largest")},
      .tolerance = 1e-2,
      .tolerance_for = [](const Settings& settings) { return 10 * settings.real("accuracy"); },
  }));
}

}  // namespace fringe::gridding
