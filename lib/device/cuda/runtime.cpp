// device/cuda/gpu.hpp on the CUDA runtime.
#include <dlfcn.h>
#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>

#include <array>

#include "device/cuda/check.hpp"
#include "device/cuda/gpu.hpp"
#include "device/cuda/library.hpp"
#include "device/cuda/rates.hpp"
#include "fringe/error.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace fringe::gpu {
namespace {

int attribute(cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, 0), "describing the device");
  return value;
}

class Cuda final : public Device {
 public:
  std::optional<std::string> why_unavailable() const override {
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
      return "there is no GPU: no NVIDIA driver is installed";
    // A toolkit's programs run on any driver of its major version.
    if (constexpr int major = CUDART_VERSION / 1000; driver / 1000 < major) {
      return fmt::format(
          "the NVIDIA driver serves CUDA {0}.{1}, but this program was built with CUDA {2}; "
          "install a newer driver, or build with a toolkit {0}",
          driver / 1000, driver % 1000 / 10, major);
    }
    int count = 0;
    if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess)
      return fmt::format("there is no GPU: {}", cudaGetErrorString(status));
    if (attribute(cudaDevAttrComputeCapabilityMajor) < 8)
      return "the GPU is older than compute capability 8.0";
    return std::nullopt;
  }

  std::string name() const override { return properties().name; }

  DeviceCeilings measure_ceilings() const override {
    const Properties& gpu = properties();
    DeviceCeilings ceilings = measure_rates();
    ceilings.details =
        fmt::format("compute capability {}, {} multiprocessors at up to {}, {}, {}", gpu.capability,
                    gpu.multiprocessors, with_prefix(gpu.clock_hz, "Hz"),
                    with_prefix(static_cast<double>(gpu.memory_bytes), "B"), gpu.versions);
    return ceilings;
  }

  // NVML ships with the driver, and not every toolkit has its header.
  double energy_j() const override {
    const auto call = [](const char* name, auto... arguments) {
      const int status =
          library_function<int(decltype(arguments)...)>("libnvidia-ml.so.1", name)(arguments...);
      if (status != 0)
        throw std::runtime_error(fmt::format("NVML's {} failed with status {}", name, status));
    };
    static void* const handle = [&] {
      void* found = nullptr;
      call("nvmlInit_v2");
      call("nvmlDeviceGetHandleByPciBusId_v2", properties().pci_id.c_str(), &found);
      return found;
    }();
    unsigned long long energy_mj = 0;
    call("nvmlDeviceGetTotalEnergyConsumption", handle, &energy_mj);
    return 1e-3 * static_cast<double>(energy_mj);
  }

  void begin_range(const char* name) const override { nvtxRangePushA(name); }
  void end_range() const override { nvtxRangePop(); }
};

Cuda cuda;
const bool has_cuda = devices().emplace("cuda", &cuda).second;

Properties describe() {
  if (const auto reason = cuda.why_unavailable()) throw InputError(*reason + "; use a CPU variant");
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0), "describing the device");
  std::array<char, 32> pci_id{};
  check(cudaDeviceGetPCIBusId(pci_id.data(), pci_id.size(), 0), "describing the device");
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "describing the driver");
  check(cudaSetDevice(0), "starting the device");
  const auto version = [](int code) { return fmt::format("{}.{}", code / 1000, code % 1000 / 10); };
  return {
      .name = properties.name,
      .capability = fmt::format("{}.{}", properties.major, properties.minor),
      .versions = fmt::format("driver {}, runtime {}", version(driver), version(CUDART_VERSION)),
      .pci_id = pci_id.data(),
      .multiprocessors = properties.multiProcessorCount,
      .shared_bytes = properties.sharedMemPerBlockOptin,
      .memory_bytes = properties.totalGlobalMem,
      .clock_hz = 1e3 * attribute(cudaDevAttrClockRate)};
}

cudaEvent_t make_event() {
  properties();
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "creating an event");
  return event;
}

double copy(void* to, const void* from, std::size_t bytes, const char* name) {
  const ProfilerRange range(name);
  return seconds_of([&] {
    check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), name);
    check(cudaDeviceSynchronize(), name);
  });
}

}  // namespace

const Properties& properties() {
  static const Properties first = describe();
  return first;
}

void timed(const std::function<void()>& launches) {
  static const std::array events{make_event(), make_event()};
  const ProfilerRange range("kernel");
  Ledger& ledger = cuda.ledger;
  const double before_j = ledger.energy_repeats > 0 ? cuda.energy_j() : 0;
  check(cudaEventRecord(events[0]), "recording an event");
  for (int turn = 0; turn < std::max(ledger.energy_repeats, 1); ++turn) launches();
  check(cudaEventRecord(events[1]), "recording an event");
  check(cudaEventSynchronize(events[1]), "running a kernel");
  float elapsed_ms = 0;
  check(cudaEventElapsedTime(&elapsed_ms, events[0], events[1]), "reading the events");
  ledger.kernel_s += 1e-3 * elapsed_ms;
  if (ledger.energy_repeats > 0) ledger.energy_j += cuda.energy_j() - before_j;
}

void* allocate(double bytes, std::string_view purpose) {
  const std::string& name = properties().name;
  if (bytes == 0) return nullptr;
  const ProfilerRange range("allocate");
  void* memory = nullptr;
  cuda.ledger.allocation_s += seconds_of([&] {
    std::size_t left = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&left, &total), "asking for the free memory");
    const auto size = static_cast<std::size_t>(std::min(bytes, 1e18));
    const cudaError_t status = size <= left ? cudaMalloc(&memory, size) : cudaErrorMemoryAllocation;
    if (status == cudaErrorMemoryAllocation) {
      throw InputError(fmt::format(
          "{} would take {} on the {}, which has {} free; use a smaller problem or a CPU variant",
          purpose, with_prefix(bytes, "B"), name, with_prefix(static_cast<double>(left), "B")));
    }
    check(status, "allocating memory");
    fill(memory, 0, size);
    check(cudaDeviceSynchronize(), "clearing memory");
  });
  cuda.ledger.allocated_bytes += bytes;
  return memory;
}

// It fails only after an error that has been thrown already, or while the process ends.
void release(void* memory) noexcept { static_cast<void>(cudaFree(memory)); }

void upload(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  cuda.ledger.upload_s += copy(to, from, bytes, "uploading");
  cuda.ledger.uploaded_bytes += static_cast<double>(bytes);
}

void download(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  cuda.ledger.download_s += copy(to, from, bytes, "downloading");
  cuda.ledger.downloaded_bytes += static_cast<double>(bytes);
}

void fill(void* memory, unsigned char byte, std::size_t bytes) {
  if (bytes > 0) check(cudaMemsetAsync(memory, byte, bytes), "filling memory");
}

void* library_symbol(const std::string& library, const char* name) {
  void* handle = dlopen(library.c_str(), RTLD_NOW);
  if (handle == nullptr) handle = dlopen((FRINGE_CUDA_LIBRARIES "/" + library).c_str(), RTLD_NOW);
  void* symbol = handle == nullptr ? nullptr : dlsym(handle, name);
  if (symbol != nullptr) return symbol;
  throw std::runtime_error(
      fmt::format("cannot load {} from {}; add its folder to LD_LIBRARY_PATH", name, library));
}

}  // namespace fringe::gpu
