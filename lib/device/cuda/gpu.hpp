// CUDA for the host side of a variant, as plain C++. The tests implement it on the host too.
// Everything runs on the first visible device, from one thread. A failed call throws.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace fringe::gpu {

struct Properties {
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
const Properties& properties();

// Waits for what `launches` starts, and adds the time between two events round it to the ledger.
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

}  // namespace fringe::gpu
