// The GPU, as plain C++. cuda/ implements it on the CUDA runtime, and tests/cuda/ on the host.
// Everything runs on the first visible device, from one thread. A failed call throws.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace fringe::gpu {

inline bool is_gpu_variant(std::string_view name) { return name.starts_with("cuda"); }

// Known without starting CUDA, so the supervisor may ask.
std::optional<std::string> why_not_built();
// Why no kernel can run. This and all that follows start CUDA.
std::optional<std::string> why_unavailable();

struct Device {
  std::string name;
  std::string capability;  // "9.0"
  std::string versions;    // Of the driver and the runtime.
  std::string pci_id;
  int multiprocessors = 0;
  std::size_t shared_bytes = 0;  // The most that one block may ask for.
  std::size_t memory_bytes = 0;
  double clock_hz = 0;
};
// Throws InputError if there is none.
const Device& device();

// Where this process's time on the device has gone. Records take their times from here.
struct Ledger {
  double kernel_s = 0;
  double upload_s = 0;
  double download_s = 0;
  double allocation_s = 0;
  double uploaded_bytes = 0;
  double downloaded_bytes = 0;
  double allocated_bytes = 0;
  // Above 0, timed() makes its launches so often and adds up their energy. Results are then void.
  int energy_repeats = 0;
  double energy_j = 0;
};
inline Ledger& ledger() {
  static Ledger only;
  return only;
}

// Waits for what `launches` starts, and books the time between two events round it as kernel time.
// All work on values belongs in here. The launches must be safe to repeat.
void timed(const std::function<void()>& launches);

// Zeroed memory. Throws InputError, naming `purpose`, if the device has too little left.
void* allocate(double bytes, std::string_view purpose);
void release(void* memory) noexcept;
void upload(void* to, const void* from, std::size_t bytes);
void download(void* to, const void* from, std::size_t bytes);
// Ordered with the launches, so it may be one of them.
void fill(void* memory, unsigned char byte, std::size_t bytes);

template <class T>
class Array {
 public:
  Array() = default;
  Array(std::size_t size, std::string_view purpose)
      : data_(static_cast<T*>(allocate(static_cast<double>(size) * sizeof(T), purpose))),
        size_(size) {}
  Array(std::span<const T> values, std::string_view purpose) : Array(values.size(), purpose) {
    upload(values.data());
  }

  T* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  std::size_t bytes() const { return size_ * sizeof(T); }
  // Both copy bytes(), so the host may hold std::complex where the device has a pair of reals.
  void upload(const void* from) const { gpu::upload(data(), from, bytes()); }
  void download(void* to) const { gpu::download(to, data(), bytes()); }

 private:
  struct Release {
    void operator()(T* memory) const { release(memory); }
  };

  std::unique_ptr<T, Release> data_;
  std::size_t size_ = 0;
};

// A named stretch of time in a profiler's time line (NVTX). It needs no GPU and starts no CUDA.
class Range {
 public:
  explicit Range(const char* name);
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range();  // NOLINT(performance-trivially-destructible): not with CUDA.
};

// The rates that the device reaches, and its energy. Both are for the harness.
struct Rates {
  double f64_flops_per_second = 0;
  double f32_flops_per_second = 0;
  double i8_operations_per_second = 0;
  double memory_bytes_per_second = 0;
  double upload_bytes_per_second = 0;
  double download_bytes_per_second = 0;
};
Rates measure_rates();
// Since the driver was loaded. Throws std::runtime_error, with the reason, if it cannot be read.
double energy_j();

}  // namespace fringe::gpu
