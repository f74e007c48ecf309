// The image transform by cuFFT.
#include <cufft.h>

#include <array>
#include <stdexcept>

#include "cuda/library.hpp"
#include "kernels/fft/cuda/spectrum.hpp"
#include "support/gpu.hpp"

#define FRINGE_CUFFT(function, ...) call<decltype(function)>(#function, __VA_ARGS__)

namespace fringe::fft::cuda {
namespace {

template <class Function, class... Arguments>
void call(const char* name, Arguments... arguments) {
  static const std::string library = "libcufft.so." + std::to_string(CUFFT_VER_MAJOR);
  const cufftResult status = gpu::library_function<Function>(library, name)(arguments...);
  if (status != CUFFT_SUCCESS)
    throw std::runtime_error(std::string(name) + " failed with status " + std::to_string(status));
}

struct Plan {
  Plan() { FRINGE_CUFFT(cufftCreate, &handle); }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() {
    try {
      FRINGE_CUFFT(cufftDestroy, handle);
    } catch (const std::runtime_error&) {
      // It fails only after an error that has been thrown already.
    }
  }

  cufftHandle handle = 0;
  gpu::Array<std::byte> work;
};

}  // namespace

std::function<void()> plan_image(int side, bool in_double, void* half, void* pixels) {
  const auto plan = std::make_shared<Plan>();
  std::array<long long, 2> sides{side, side};
  std::size_t work_bytes = 0;
  FRINGE_CUFFT(cufftSetAutoAllocation, plan->handle, 0);
  FRINGE_CUFFT(cufftMakePlanMany64, plan->handle, 2, sides.data(), nullptr, 1, 0, nullptr, 1, 0,
               in_double ? CUFFT_Z2D : CUFFT_C2R, 1, &work_bytes);
  plan->work = {work_bytes + 1, "cuFFT's work area"};
  FRINGE_CUFFT(cufftSetWorkArea, plan->handle, plan->work.data());
  return [=] {
    if (in_double) {
      FRINGE_CUFFT(cufftExecZ2D, plan->handle, static_cast<cufftDoubleComplex*>(half),
                   static_cast<double*>(pixels));
    } else {
      FRINGE_CUFFT(cufftExecC2R, plan->handle, static_cast<cufftComplex*>(half),
                   static_cast<float*>(pixels));
    }
  };
}

}  // namespace fringe::fft::cuda
