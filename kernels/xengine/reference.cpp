// The definition, one baseline at a time, in 64-bit sums. It strides through the samples and reuses
// none, and is the baseline that the other variants are ranked against.
#include "fringe/xengine.hpp"

namespace fringe::xengine {
namespace {

template <class Sample>
class Reference final : public XEngine<Sample> {
  using Wide = std::conditional_t<std::is_integral_v<Sample>, std::int64_t, double>;

 public:
  void prepare(const XShape& shape, const Settings& /*settings*/) override { shape_ = shape; }

  void run(std::span<const Sample> samples, std::span<XSum<Sample>> visibilities) override {
    const std::size_t streams = shape_.streams;
    XSum<Sample>* out = visibilities.data();
    for (int c = 0; c < shape_.channels; ++c) {
      const Sample* channel = &samples[2 * streams * c * shape_.spectra];
      for (std::size_t j = 0; j < streams; ++j) {
        for (std::size_t i = 0; i <= j; ++i) {
          Wide re = 0;
          Wide im = 0;
          for (int t = 0; t < shape_.spectra; ++t) {
            const Sample* a = channel + 2 * (t * streams + i);
            const Sample* b = channel + 2 * (t * streams + j);
            re += Wide{a[0]} * b[0] + Wide{a[1]} * b[1];
            im += Wide{a[1]} * b[0] - Wide{a[0]} * b[1];
          }
          *out++ = static_cast<XSum<Sample>>(re);
          *out++ = i == j ? 0 : static_cast<XSum<Sample>>(im);
        }
      }
    }
  }

 private:
  XShape shape_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(xengine_variant<Reference, double, float, std::int8_t>({
      .name = "reference",
      .idea = "The definition, one baseline at a time",
  }));
}

}  // namespace fringe::xengine
