#include "harness/budget/trace.hpp"

#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <deque>

#include "harness/budget/context.hpp"
#include "harness/counters/thread_times.hpp"
#include "support/pages.hpp"
#include "support/parallel.hpp"

namespace fringe::budget {
namespace {

constexpr std::size_t log_entries = 1 << 15;
constexpr std::size_t kept_logs = 64;  // Of all threads together.

// A log ends at a page that cannot be written, so that filling it needs no test and no flags.
class TracedThread {
 public:
  explicit TracedThread(std::size_t most_kept)
      : memory_(log_entries + 2 * page_bytes()),
        counts_(CodeCache::max_blocks),
        kept_(most_kept * log_entries) {
    const std::size_t page = page_bytes();
    log_ = memory_.data() +
           (page - reinterpret_cast<std::uintptr_t>(memory_.data()) % page) / sizeof *log_;
    slots.log = log_;
    mprotect(log_ + log_entries, page, PROT_NONE);
  }
  TracedThread(const TracedThread&) = delete;
  TracedThread& operator=(const TracedThread&) = delete;
  ~TracedThread() { mprotect(log_ + log_entries, page_bytes(), PROT_READ | PROT_WRITE); }

  bool is_end(const void* address) const { return address == log_ + log_entries; }

  // Counts a full log, and gives its start. When too many are kept, every other is dropped.
  std::uint32_t* empty_log() {
    count(log_entries);
    if (full_logs_++ % stride_ != 0) return log_;
    std::copy_n(log_, log_entries, &kept_[log_entries * kept_count_++]);
    if (kept_count_ * log_entries < kept_.size()) return log_;
    kept_count_ /= 2;
    stride_ *= 2;
    for (std::size_t n = 1; n < kept_count_; ++n)
      std::copy_n(&kept_[2 * n * log_entries], log_entries, &kept_[n * log_entries]);
    return log_;
  }

  void add_to(Trace& trace) {
    count(slots.log - log_);
    for (std::size_t n = 0; n < trace.counts.size(); ++n)
      trace.counts[n] += static_cast<double>(counts_[n]);
    for (std::size_t n = 0; n < kept_count_; ++n)
      trace.windows.emplace_back(kept_.data() + n * log_entries,
                                 kept_.data() + (n + 1) * log_entries);
    if (stride_ == 1 && slots.log != log_) trace.windows.emplace_back(log_, slots.log);
  }

  alignas(64) ThreadSlots slots{};
  bool is_entering = false;

 private:
  void count(std::size_t entries) {
    for (std::size_t n = 0; n < entries; ++n) ++counts_[log_[n]];
  }

  Buffer<std::uint32_t> memory_;
  std::uint32_t* log_;
  Buffer<std::uint64_t> counts_;
  Buffer<std::uint32_t> kept_;
  std::size_t kept_count_ = 0;
  std::size_t full_logs_ = 0;
  std::size_t stride_ = 1;
};

// What the signal handlers reach.
CodeCache* traced_code = nullptr;
std::atomic_flag is_copying;
thread_local TracedThread* traced_thread = nullptr;

void give_up(int signal_number) {
  static_cast<void>(std::signal(signal_number, SIG_DFL));
  static_cast<void>(std::raise(signal_number));
}

void on_trap(int signal_number, siginfo_t* /*info*/, void* interrupted) {
  if (traced_thread == nullptr) return give_up(signal_number);
  const Context context = context_in(interrupted);
  while (is_copying.test_and_set(std::memory_order_acquire)) continue;
  const std::uint64_t next =
      std::exchange(traced_thread->is_entering, false)
          ? traced_code->copy_of(context.next_instruction)
          : traced_code->resolve(context.next_instruction - 1, context.general[0]);
  is_copying.clear(std::memory_order_release);
  if (next == 0) return give_up(signal_number);
  go_on_with(interrupted, next, context.general[0]);
}

void on_full_log(int signal_number, siginfo_t* info, void* interrupted) {
  if (traced_thread == nullptr || !traced_thread->is_end(info->si_addr))
    return give_up(signal_number);
  go_on_with(interrupted, context_in(interrupted).next_instruction,
             reinterpret_cast<std::uint64_t>(traced_thread->empty_log()));
}

void enter_copies(TracedThread& own) {
  traced_thread = &own;
  own.is_entering = true;
#ifdef __x86_64__
  constexpr int set_gs = 0x1001;
  syscall(SYS_arch_prctl, set_gs, &own.slots);
  asm volatile("int3" ::: "memory");
#endif
}

void leave_copies() { traced_thread = nullptr; }

std::vector<AddressRange> waiting_code() {
  std::vector<AddressRange> ranges;
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* found) {
        if (activity_in(fs::path(module->dlpi_name).filename().string(), "") == Activity::work)
          return 0;
        for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          const std::uint64_t begin = module->dlpi_addr + segment.p_vaddr;
          if (segment.p_type == PT_LOAD)
            static_cast<std::vector<AddressRange>*>(found)->push_back(
                {begin, begin + segment.p_memsz});
        }
        return 0;
      },
      &ranges);
  return ranges;
}

}  // namespace

Trace trace(const std::function<void()>& run) {
  // Through a pointer that the compiler cannot follow, so that the call is a real one.
  void (*volatile const way_out)() = leave_copies;
  Trace made{std::make_unique<CodeCache>(waiting_code(), reinterpret_cast<std::uint64_t>(way_out))};
  traced_code = made.code.get();
  std::deque<TracedThread> threads;
  for (std::size_t n = 0; n < team_size(); ++n)
    threads.emplace_back(2 * std::max<std::size_t>(1, kept_logs / 2 / team_size()));
  struct sigaction action {
  }, old_trap{}, old_fault{};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = on_trap;
  sigaction(SIGTRAP, &action, &old_trap);
  action.sa_sigaction = on_full_log;
  sigaction(SIGSEGV, &action, &old_fault);
#pragma omp parallel
  enter_copies(threads[thread_index()]);
  run();
#pragma omp parallel
  way_out();
  sigaction(SIGTRAP, &old_trap, nullptr);
  sigaction(SIGSEGV, &old_fault, nullptr);
  made.counts.resize(made.code->blocks().size());
  for (TracedThread& thread : threads) thread.add_to(made);
  return made;
}

}  // namespace fringe::budget
