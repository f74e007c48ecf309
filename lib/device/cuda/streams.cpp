// device/cuda/streams.hpp on the CUDA runtime. Launches go to the default stream.
#include <array>
#include <deque>
#include <map>
#include <utility>

#include "device/cuda/check.hpp"
#include "device/cuda/gpu.hpp"
#include "device/cuda/streams.hpp"

namespace fringe::gpu {
namespace {

// Releasing fails only after an error that has been thrown already.
using Event = std::shared_ptr<CUevent_st>;

Event record_on(cudaStream_t stream) {
  cudaEvent_t made = nullptr;
  check(cudaEventCreate(&made), "creating an event");
  Event event(made, cudaEventDestroy);
  check(cudaEventRecord(made, stream), "recording an event");
  return event;
}

class TwoBuffers final : public Uploader {
 public:
  TwoBuffers() {
    properties();
    cudaStream_t made = nullptr;
    check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking), "creating a stream");
    stream_.reset(made, cudaStreamDestroy);
  }

  std::uint8_t* next(std::size_t bytes) override {
    slots_[turn_].is_read = record_on(nullptr);
    turn_ = 1 - turn_;
    Slot& slot = slots_[turn_];
    if (slot.is_read) check(cudaEventSynchronize(slot.is_read.get()), "running a kernel");
    if (bytes > slot.on_device.size()) {
      slot.on_device = {bytes + bytes / 8, "the samples of a batch"};
      void* pinned = nullptr;
      check(cudaMallocHost(&pinned, slot.on_device.size()), "pinning memory");
      slot.on_host.reset(static_cast<std::uint8_t*>(pinned), cudaFreeHost);
    }
    bytes_ = bytes;
    return slot.on_host.get();
  }

  const std::uint8_t* send() override {
    const Slot& slot = slots_[turn_];
    check(cudaMemcpyAsync(slot.on_device.data(), slot.on_host.get(), bytes_, cudaMemcpyHostToDevice,
                          stream_.get()),
          "uploading");
    check(cudaStreamWaitEvent(nullptr, record_on(stream_.get()).get()), "uploading");
    return slot.on_device.data();
  }

 private:
  struct Slot {
    std::shared_ptr<std::uint8_t> on_host;
    Array<std::uint8_t> on_device;
    Event is_read;
  };

  std::shared_ptr<CUstream_st> stream_;
  std::array<Slot, 2> slots_;
  std::size_t turn_ = 0;
  std::size_t bytes_ = 0;
};

class EventLaps final : public Laps {
 public:
  void mark(int account) override {
    marks_.emplace_back(record_on(nullptr), account);
    // Marks so old have long been passed.
    keep_last(64);
  }

  void settle(std::span<double> seconds) override {
    keep_last(1);
    for (const auto& [account, sum] : std::exchange(seconds_, {})) {
      if (account != untimed) seconds[account] += sum;
    }
  }

 private:
  void keep_last(std::size_t count) {
    for (; marks_.size() > count; marks_.pop_front()) {
      float elapsed_ms = 0;
      check(cudaEventSynchronize(marks_[1].first.get()), "running a kernel");
      check(cudaEventElapsedTime(&elapsed_ms, marks_[0].first.get(), marks_[1].first.get()),
            "reading the events");
      seconds_[marks_[1].second] += 1e-3 * elapsed_ms;
    }
  }

  std::deque<std::pair<Event, int>> marks_;
  std::map<int, double> seconds_;
};

}  // namespace

std::unique_ptr<Uploader> make_uploader() { return std::make_unique<TwoBuffers>(); }
std::unique_ptr<Laps> make_laps() { return std::make_unique<EventLaps>(); }

}  // namespace fringe::gpu
