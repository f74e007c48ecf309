// The interface of an X-engine variant. For every channel c and streams i <= j it computes
//
//   V[c, i, j] = sum over t of X[c, t, i] · conj(X[c, t, j])
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "fringe/registry.hpp"

namespace fringe {

// Each size is at least 1.
struct XShape {
  int streams = 0;
  int channels = 0;
  int spectra = 0;

  // The place of baseline (i, j) within a channel.
  static constexpr std::size_t baseline(std::size_t i, std::size_t j) {
    return j * (j + 1) / 2 + i;
  }
  std::size_t baselines() const { return baseline(0, streams); }
  // Both count complex values.
  std::size_t samples() const { return static_cast<std::size_t>(channels) * spectra * streams; }
  std::size_t visibilities() const { return channels * baselines(); }
};

// What samples are summed to: exactly for std::int8_t, and in their own type for float and double.
template <class Sample>
using XSum = std::conditional_t<std::is_integral_v<Sample>, std::int64_t, Sample>;

template <class Sample>
class XEngine : public Variant {
 public:
  // Allocates. Timed apart, as preparation.
  virtual void prepare(const XShape& shape, const Settings& settings) = 0;

  // Overwrites `visibilities`, ordered [channel][baseline][re, im], from `samples`, ordered
  // [channel][spectrum][stream][re, im]. Any reordering of the samples belongs in here. It may be
  // called many times after one prepare(), each time with other arrays of that shape.
  virtual void run(std::span<const Sample> samples, std::span<XSum<Sample>> visibilities) = 0;

  // The operations in one run(), if they are not 8 for each baseline, channel and spectrum.
  virtual std::optional<double> executed_flops() const { return std::nullopt; }

  // A hint, after prepare(): from now on only baselines with i < split <= j are read.
  virtual void need_only_across(int /*split*/) {}
};

template <class Sample>
constexpr const char* xengine_precision = std::is_integral_v<Sample>
                                              ? "i8"
                                              : (std::is_same_v<Sample, float> ? "f32" : "f64");

// Describes an X-engine that is a template over the types in `Samples`, for Registry::add().
template <template <class Sample> class Implementation, class... Samples>
static VariantInfo xengine_variant(VariantInfo info) {
  info.kernel = "xengine";
  info.precisions = {xengine_precision<Samples>...};
  info.create = [](const Settings& settings) {
    std::unique_ptr<Variant> variant;
    const auto make_if_asked = [&]<class Sample>(Sample) {
      if (settings.text("precision") == xengine_precision<Sample>)
        variant = std::make_unique<Implementation<Sample>>();
    };
    (make_if_asked(Samples{}), ...);
    return variant;
  };
  return info;
}

}  // namespace fringe
