#include "kernels/xengine/cuda/blas.hpp"

#include <cublas_v2.h>

#include <memory>
#include <vector>

#include "cuda/check.hpp"
#include "cuda/library.hpp"

namespace fringe::xengine {
namespace {

template <class Function>
Function* blas_function(const char* name) {
  return gpu::library_function<Function>("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR), name);
}

void check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(
      std::string("cuBLAS failed while ") + doing + ": " +
      blas_function<decltype(cublasGetStatusString)>("cublasGetStatusString")(status));
}

// A handle on a stream of its own. The stream blocks: it is ordered with the default stream.
struct Queue {
  std::shared_ptr<CUstream_st> stream;
  std::shared_ptr<cublasContext> handle;
};

Queue make_queue() {
  Queue queue;
  cudaStream_t stream = nullptr;
  gpu::check(cudaStreamCreate(&stream), "creating a stream");
  queue.stream.reset(stream, cudaStreamDestroy);
  auto* const destroy = blas_function<decltype(cublasDestroy_v2)>("cublasDestroy_v2");
  cublasHandle_t handle = nullptr;
  check(blas_function<decltype(cublasCreate_v2)>("cublasCreate_v2")(&handle), "starting");
  queue.handle.reset(handle, destroy);
  check(blas_function<decltype(cublasSetStream_v2)>("cublasSetStream_v2")(handle, stream),
        "choosing a stream");
  return queue;
}

}  // namespace

Cherk make_cherk(int queues) {
  std::vector<Queue> all(queues);
  for (Queue& queue : all) queue = make_queue();
  auto* const cherk = blas_function<decltype(cublasCherk_v2)>("cublasCherk_v2");
  return [all, cherk](const FloatJob& job, gpu::Pair<float>* squares) {
    const float one = 1;
    const float zero = 0;
    const std::size_t square = static_cast<std::size_t>(job.streams) * job.streams;
    for (int c = 0; c < job.channels; ++c) {
      check(cherk(all[c % all.size()].handle.get(), CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
                  job.streams, job.spectra, &one,
                  reinterpret_cast<const cuComplex*>(job.samples + c * job.channel_stride),
                  job.spectrum_stride, &zero, reinterpret_cast<cuComplex*>(squares + c * square),
                  job.streams),
            "correlating a channel");
    }
  };
}

}  // namespace fringe::xengine
