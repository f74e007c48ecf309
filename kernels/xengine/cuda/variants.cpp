// The X-engine on a GPU. The variants differ only in what they launch for a block of spectra.
#include <algorithm>

#include "device/cuda/gpu.hpp"
#include "device/cuda/libraries.hpp"
#include "fringe/xengine.hpp"
#include "kernels/xengine/cuda/launchers.hpp"
#include "kernels/xengine/sum_blocks.hpp"

namespace fringe::xengine {
namespace {

template <class Sample>
class OnDevice : public XEngine<Sample> {
 public:
  using BlockJob = Job<Sample, XSum<Sample>>;

  void prepare(const XShape& shape, const Settings& /*settings*/) override {
    shape_ = shape;
    samples_ = {shape.samples(), "the X-engine's samples"};
    visibilities_ = {shape.visibilities(), "the X-engine's visibilities"};
  }

  void run(std::span<const Sample> samples, std::span<XSum<Sample>> visibilities) final {
    samples_.upload(samples.data());
    gpu::timed([&] {
      const auto [arranged, stride] = arrange(samples_.data(), shape_);
      for (int first = 0; first < shape_.spectra; first += block_spectra<Sample>) {
        launch({.samples = arranged + static_cast<std::size_t>(first) * stride,
                .channel_stride = static_cast<std::size_t>(shape_.spectra) * stride,
                .spectrum_stride = stride,
                .streams = shape_.streams,
                .channels = shape_.channels,
                .spectra = std::min(block_spectra<Sample>, shape_.spectra - first),
                .visibilities = visibilities_.data(),
                .adds = first > 0});
      }
    });
    visibilities_.download(visibilities.data());
  }

 protected:
  struct Spectra {
    const gpu::Pair<Sample>* first;
    int stride;
  };

 private:
  virtual Spectra arrange(const gpu::Pair<Sample>* samples, const XShape& shape) const {
    return {samples, shape.streams};
  }
  virtual void launch(const BlockJob& job) const = 0;

  XShape shape_;
  gpu::Array<gpu::Pair<Sample>> samples_;
  gpu::Array<gpu::Pair<XSum<Sample>>> visibilities_;
};

// Two loads for every product, so the cache sets its speed.
template <class Sample>
class Baselines final : public OnDevice<Sample> {
  void launch(const Job<Sample, XSum<Sample>>& job) const override { launch_baselines(job); }
};

// Loses with few streams, where most of a tile lies outside the triangle.
template <class Sample>
class Tiles final : public OnDevice<Sample> {
  void launch(const FloatJob& job) const override { launch_tiles(job); }
};

// Writing the 64-bit sums bounds it in short integrations.
template <class Sample>
class Tensor final : public OnDevice<Sample> {
  using Spectra = typename OnDevice<Sample>::Spectra;

  void prepare(const XShape& shape, const Settings& settings) override {
    OnDevice<Sample>::prepare(shape, settings);
    stride_ = (shape.streams + tensor_alignment - 1) / tensor_alignment * tensor_alignment;
    if (stride_ != shape.streams)
      padded_ = {shape.samples() / shape.streams * stride_, "the X-engine's padded samples"};
  }

  Spectra arrange(const gpu::Pair<Sample>* samples, const XShape& shape) const override {
    if (stride_ == shape.streams) return {samples, stride_};
    launch_padding(samples, shape.samples() / shape.streams, shape.streams, padded_.data(),
                   stride_);
    return {padded_.data(), stride_};
  }

  void launch(const Int8Job& job) const override { launch_tensor(job); }

  int stride_ = 0;
  gpu::Array<gpu::Pair<Sample>> padded_;
};

// cuBLAS has no batched cherk, so with few streams the calls cost more than their work.
template <class Sample>
class Cublas final : public OnDevice<Sample> {
  void prepare(const XShape& shape, const Settings& settings) override {
    OnDevice<Sample>::prepare(shape, settings);
    squares_ = {static_cast<std::size_t>(shape.channels) * shape.streams * shape.streams,
                "cuBLAS's square matrices"};
    cherk_ = gpu::plan_cherk(static_cast<int>(settings.integer("queues")));
  }

  void launch(const FloatJob& job) const override {
    cherk_({job.samples, job.channels, job.streams, job.spectra, job.spectrum_stride,
            job.channel_stride},
           squares_.data());
    launch_packing(squares_.data(), job);
  }

  gpu::Array<gpu::Pair<float>> squares_;
  gpu::Cherk cherk_;
};

}  // namespace

FRINGE_REGISTER(registry) {
  registry.add(xengine_variant<Baselines, float, std::int8_t>({
      .name = "cuda-baselines",
      .idea = "A GPU thread for each baseline, as in Wang and Harris",
      .backend = "cuda",
  }));
  registry.add(xengine_variant<Tiles, float>({
      .name = "cuda-tiles",
      .idea = "Tiles of baselines in registers, fed from shared memory, as in xGPU",
      .backend = "cuda",
  }));
  registry.add(xengine_variant<Tensor, std::int8_t>({
      .name = "cuda-tensor",
      .idea = "Exact int8 products on tensor cores",
      .backend = "cuda",
  }));
  registry.add(xengine_variant<Cublas, float>({
      .name = "cuda-cublas",
      .idea = "cuBLAS's cherk for each channel, then packed to the triangle",
      .parameters = {Parameter::integer("queues", 8, 1, 64,
                                        "CUDA streams that the channels take turns on")},
      .backend = "cuda",
  }));
}

}  // namespace fringe::xengine
