// Work on the GPU that the host does not wait for. device/cuda/gpu.hpp has the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace fringe::gpu {

// Two buffers that take turns: one is copied on a CUDA stream of its own while launches read the
// other.
class Uploader {
 public:
  virtual ~Uploader() = default;
  // Host memory to fill. It waits for the launches that read the buffer before last.
  virtual std::uint8_t* next(std::size_t bytes) = 0;
  // Starts the copy, and gives the device memory, which later launches may read until next().
  virtual const std::uint8_t* send() = 0;
};
std::unique_ptr<Uploader> make_uploader();

// Times stretches of launches by events.
class Laps {
 public:
  static constexpr int untimed = -1;

  virtual ~Laps() = default;
  // The launches since the last mark belong to `account`.
  virtual void mark(int account) = 0;
  // Waits for the launches, and adds the time that has not been settled yet to the accounts.
  virtual void settle(std::span<double> seconds) = 0;
};
std::unique_ptr<Laps> make_laps();

}  // namespace fringe::gpu
