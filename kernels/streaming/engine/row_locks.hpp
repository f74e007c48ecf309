// Locks on bands of rows of the output grid.
#pragma once

#include <array>
#include <mutex>

namespace fringe::streaming {

class RowLocks {
 public:
  static constexpr int band_rows = 16;
  static int end_of_band(int y) { return (y / band_rows + 1) * band_rows; }

  explicit RowLocks(bool is_shared) : is_shared_(is_shared) {}

  // Holds nothing if the grid has only one writer.
  std::unique_lock<std::mutex> lock_band_of(int y) {
    if (!is_shared_) return {};
    std::unique_lock lock(bands_[y / band_rows % bands_.size()].mutex, std::defer_lock);
    // A band is usually free again sooner than a thread could go to sleep.
    for (int attempt = 0; attempt < 256; ++attempt) {
      if (lock.try_lock()) return lock;
    }
    lock.lock();
    return lock;
  }

 private:
  struct alignas(64) Band {
    std::mutex mutex;
  };

  bool is_shared_;
  std::array<Band, 256> bands_;
};

}  // namespace fringe::streaming
