// Memory for large arrays.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace fringe {

// Throws InputError, naming `purpose`, unless `bytes` more fit in the memory left to this process.
// The size is a double so that a product of untrusted sizes cannot wrap around.
void require_memory(double bytes, std::string_view purpose);

// Zeroed bytes on a cache-line boundary. Large blocks ask for huge pages and stay untouched until
// they are written, so the thread that first writes a page decides where it lives.
class Pages {
 public:
  Pages() = default;
  Pages(Pages&& other) noexcept { swap(other); }
  Pages& operator=(Pages other) noexcept {
    swap(other);
    return *this;
  }
  ~Pages();

  // Makes room for at least `bytes`, keeping the contents. May move the block.
  void grow(std::size_t bytes);
  void* data() const { return data_; }

 private:
  void swap(Pages& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
  }

  void* data_ = nullptr;
  std::size_t bytes_ = 0;
};

// An array of plain values in Pages. Elements start as zero.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) { resize(size); }
  Buffer(Buffer&& other) noexcept
      : pages_(std::move(other.pages_)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    pages_ = std::move(other.pages_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  // Shrinking keeps the memory, and growing again uncovers the old values.
  void resize(std::size_t size) {
    pages_.grow(size * sizeof(T));
    size_ = size;
  }

  std::size_t size() const { return size_; }
  T* data() { return static_cast<T*>(pages_.data()); }
  const T* data() const { return static_cast<const T*>(pages_.data()); }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  std::span<T> span() { return {data(), size_}; }
  std::span<const T> span() const { return {data(), size_}; }

 private:
  Pages pages_;
  std::size_t size_ = 0;
};

}  // namespace fringe
