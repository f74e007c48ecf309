#include "device/cuda/libraries.hpp"

#include <cublas_v2.h>

#include <memory>
#include <vector>

#include "device/cuda/check.hpp"
#include "device/cuda/library.hpp"

namespace fringe::gpu {
namespace {

template <class Function>
Function* blas_function(const char* name) {
  return library_function<Function>("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR), name);
}

using gpu::check;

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
  check(cudaStreamCreate(&stream), "creating a stream");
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

Cherk plan_cherk(int queues) {
  std::vector<Queue> all(queues);
  for (Queue& queue : all) queue = make_queue();
  auto* const cherk = blas_function<decltype(cublasCherk_v2)>("cublasCherk_v2");
  return [all, cherk](const Matrices& a, Pair<float>* squares) {
    const float one = 1;
    const float zero = 0;
    const std::size_t square = static_cast<std::size_t>(a.rows) * a.rows;
    for (int c = 0; c < a.count; ++c) {
      check(
          cherk(all[c % all.size()].handle.get(), CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, a.rows,
                a.columns, &one, reinterpret_cast<const cuComplex*>(a.first + c * a.stride),
                a.column_stride, &zero, reinterpret_cast<cuComplex*>(squares + c * square), a.rows),
          "correlating a channel");
    }
  };
}

}  // namespace fringe::gpu
