#include "harness/counters/sample_stream.hpp"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <ctime>

#include "fringe/error.hpp"
#include "harness/counters/perf.hpp"

namespace fringe {
namespace {

// Two of these are within what Linux lets any user lock for each core.
constexpr std::size_t ring_bytes = std::size_t{128} << 10;
constexpr std::size_t sample_bytes = sizeof(perf_event_header) + sizeof(CodeSample);

std::size_t page_bytes() { return sysconf(_SC_PAGESIZE); }

}  // namespace

SampleStream::SampleStream(Event event, pid_t thread, double period_s) {
  const bool is_clock = event == Event::cpu_clock;
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = is_clock ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE;
  attributes.config =
      is_clock ? std::uint64_t{PERF_COUNT_SW_CPU_CLOCK} : std::uint64_t{PERF_COUNT_HW_CPU_CYCLES};
  attributes.sample_period = static_cast<std::uint64_t>(period_s * (is_clock ? 1e9 : 2.5e9));
  attributes.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME;
  attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  const long opened =
      syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (opened < 0) throw InputError(perf_refusal(errno, false));
  event_ = Descriptor(static_cast<int>(opened));
  pages_ =
      mmap(nullptr, page_bytes() + ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event_.get(), 0);
  if (pages_ == MAP_FAILED)
    throw InputError("perf_event: no room for samples; raise `sysctl kernel.perf_event_mlock_kb`");
}

SampleStream::~SampleStream() { munmap(pages_, page_bytes() + ring_bytes); }

void SampleStream::start() const { ioctl(event_.get(), PERF_EVENT_IOC_ENABLE, 0); }
void SampleStream::stop() const { ioctl(event_.get(), PERF_EVENT_IOC_DISABLE, 0); }

std::vector<CodeSample> SampleStream::take() {
  auto& control = *static_cast<perf_event_mmap_page*>(pages_);
  const auto* ring = static_cast<const std::uint64_t*>(pages_) + page_bytes() / 8;
  // A record may wrap round the ring's end, but a word does not.
  const auto word_at = [&](std::uint64_t offset) { return ring[offset % ring_bytes / 8]; };
  const std::uint64_t head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
  has_gaps_ |= head - control.data_tail + 2 * sample_bytes > ring_bytes;
  std::vector<CodeSample> samples;
  for (std::uint64_t at = control.data_tail; at < head;) {
    const auto header = std::bit_cast<perf_event_header>(word_at(at));
    if (header.type == PERF_RECORD_SAMPLE)
      samples.push_back({word_at(at + 8), static_cast<std::int64_t>(word_at(at + 16))});
    has_gaps_ |= header.type == PERF_RECORD_THROTTLE;
    at += header.size;
  }
  std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
  return samples;
}

}  // namespace fringe
