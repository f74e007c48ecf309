#include "tests/cuda/host_threads.hpp"

#include <boost/context/fiber.hpp>
#include <deque>
#include <stdexcept>
#include <vector>

#include "device/cuda/gpu.hpp"

namespace fringe::gpu::host {
namespace {

using boost::context::fiber;

enum class State { ready, at_warp_barrier, at_block_barrier, done };

struct Thread {
  fiber self;
  fiber scheduler;
  State state = State::done;
  dim3 index;
  unsigned number = 0;
  unsigned offers = 0;
};

// A lane may make its next offer before the others have read the last, so there are two boards.
using Boards = std::array<std::array<std::byte, 32 * max_offer_bytes>, 2>;

struct Block {
  std::deque<Thread> threads;
  std::array<Boards, 32> boards{};
  std::vector<std::byte> shared;
  const std::function<void()>* kernel = nullptr;
  Thread* running = nullptr;
};

// Never destroyed: that would unwind the fibres, which AddressSanitizer cannot follow.
Block& block() {
  static auto* const only = new Block;
  return *only;
}

void wait_as(State state) {
  Thread& thread = *block().running;
  thread.state = state;
  thread.scheduler = std::move(thread.scheduler).resume();
}

void add_thread() {
  Thread& thread = block().threads.emplace_back();
  thread.number = block().threads.size() - 1;
  thread.self = fiber([&thread](fiber&& scheduler) -> fiber {
    thread.scheduler = std::move(scheduler);
    while (true) {
      (*block().kernel)();
      wait_as(State::done);
    }
  });
}

// Until each of its lanes has ended or waits for the block.
void run_warp(const std::vector<Thread*>& lanes) {
  for (State go = State::ready;; go = State::at_warp_barrier) {
    std::size_t waiting = 0;
    for (Thread* thread : lanes) {
      if (thread->state != go) continue;
      block().running = thread;
      threadIdx = thread->index;
      thread->self = std::move(thread->self).resume();
      if (thread->state == State::at_warp_barrier) ++waiting;
    }
    if (waiting == 0) return;
    if (waiting < lanes.size()) throw std::logic_error("only part of a warp reached a shuffle");
  }
}

void run_block(const std::vector<std::vector<Thread*>>& warps) {
  // Shared memory starts undefined. These bytes are a NaN in either precision.
  std::ranges::fill(block().shared, std::byte{0xff});
  for (State go = State::done;; go = State::at_block_barrier) {
    bool any = false;
    for (const std::vector<Thread*>& lanes : warps) {
      for (Thread* thread : lanes) {
        if (thread->state != go) continue;
        thread->state = State::ready;
        any = true;
      }
    }
    if (!any) return;
    for (const std::vector<Thread*>& lanes : warps) run_warp(lanes);
  }
}

}  // namespace

void run_blocks(dim3 blocks, dim3 threads, std::size_t shared_bytes,
                const std::function<void()>& kernel) {
  const unsigned count = threads.x * threads.y * threads.z;
  if (count == 0 || count > 1024 || threads.z > 64 || max(blocks.y, blocks.z) > 65'535 ||
      shared_bytes > properties().shared_bytes)
    throw std::logic_error("no device launches this shape");
  while (block().threads.size() < count) add_thread();
  std::vector<std::vector<Thread*>> warps((count + 31) / 32);
  for (unsigned n = 0; n < count; ++n) {
    Thread& thread = block().threads[n];
    thread.index = {n % threads.x, n / threads.x % threads.y, n / threads.x / threads.y};
    thread.offers = 0;
    warps[n / 32].push_back(&thread);
  }
  block().kernel = &kernel;
  block().shared = std::vector<std::byte>(shared_bytes);
  gridDim = blocks;
  blockDim = threads;
  for (std::size_t n = 0; n < std::size_t{blocks.x} * blocks.y * blocks.z; ++n) {
    blockIdx = dim3(n % blocks.x, n / blocks.x % blocks.y, n / blocks.x / blocks.y);
    try {
      run_block(warps);
    } catch (const std::logic_error&) {
      static auto* const stuck = new std::deque<std::deque<Thread>>;
      stuck->emplace_back().swap(block().threads);
      throw;
    }
  }
}

void* shared_memory() { return block().shared.data(); }
int lane() { return static_cast<int>(block().running->number % 32); }

const std::byte* offer(const void* mine, std::size_t bytes) {
  Thread& thread = *block().running;
  std::byte* board = block().boards[thread.number / 32][thread.offers++ % 2].data();
  std::memcpy(board + lane() * bytes, mine, bytes);
  wait_as(State::at_warp_barrier);
  return board;
}

}  // namespace fringe::gpu::host

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-*)
void __syncthreads() { fringe::gpu::host::wait_as(fringe::gpu::host::State::at_block_barrier); }
void __syncwarp() { fringe::gpu::host::wait_as(fringe::gpu::host::State::at_warp_barrier); }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-*)
