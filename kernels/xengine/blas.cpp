// The peer: one call of OpenBLAS's cherk or zherk for each channel, copied to the triangle. Threads
// take whole channels, so it leaves some idle where there are fewer channels than threads.
#ifdef FRINGE_OPENBLAS

#include <dlfcn.h>

#include <algorithm>
#include <string>

#include "fringe/buffer.hpp"
#include "fringe/error.hpp"
#include "kernels/xengine/extensions.hpp"
#include "support/openblas.hpp"
#include "support/parallel.hpp"

namespace fringe::xengine {
namespace {

template <class Function>
Function* openblas_function(const std::string& name) {
  static void* const library = load_openblas(FRINGE_OPENBLAS);
  void* function = library != nullptr ? dlsym(library, name.c_str()) : nullptr;
  if (function == nullptr)
    throw InputError("cannot load " + name + " from " FRINGE_OPENBLAS "; install OpenBLAS");
  return reinterpret_cast<Function*>(function);
}

template <class Real>
class Blas final : public XEngine<Real>, public Counting {
  using Herk = void(int, int, int, int, int, Real, const void*, int, Real, void*, int);

 public:
  void prepare(const XShape& shape, const Settings& /*settings*/) override {
    shape_ = shape;
    herk_ = openblas_function<Herk>(std::is_same_v<Real, float> ? "cblas_cherk" : "cblas_zherk");
    config_ = openblas_function<const char*()>("openblas_get_config")();
    squares_.resize(std::min<std::size_t>(team_size(), shape.channels));
    const std::size_t each = std::size_t{2} * shape.streams * shape.streams;
    require_memory(static_cast<double>(squares_.size() * each * sizeof(Real)),
                   "OpenBLAS's square matrices");
    for (Buffer<Real>& square : squares_) square.resize(each);
  }

  void run(std::span<const Real> samples, std::span<Real> visibilities) override {
    constexpr int row_major = 101;
    constexpr int lower = 122;
    constexpr int conjugate_transpose = 113;
    const std::size_t n = shape_.streams;
    const auto correlate = [&](std::size_t part, std::size_t begin, std::size_t end) {
      Real* square = squares_[part].data();
      for (std::size_t c = begin; c < end; ++c) {
        herk_(row_major, lower, conjugate_transpose, shape_.streams, shape_.spectra, 1,
              &samples[2 * c * n * shape_.spectra], shape_.streams, 0, square, shape_.streams);
        Real* out = &visibilities[2 * c * shape_.baselines()];
        for (std::size_t j = 0; j < n; ++j) out = std::copy_n(square + 2 * j * n, 2 * (j + 1), out);
      }
    };
    parallel_ranges(shape_.channels, squares_.size(), correlate);
  }

  // The text names the kernels in use.
  std::vector<Counter> counters() const override {
    return {{"openblas_calls", shape_.channels, "calls", Origin::modelled, config_}};
  }

 private:
  XShape shape_;
  Herk* herk_ = nullptr;
  std::string config_;
  std::vector<Buffer<Real>> squares_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(xengine_variant<Blas, double, float>({
      .name = "blas",
      .idea = "OpenBLAS's cherk or zherk for each channel, then copied to the triangle",
      .threaded = true,
  }));
}

}  // namespace fringe::xengine

#endif
