#include "support/pages.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <new>

#include "fringe/buffer.hpp"

namespace fringe {
namespace {

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

struct Mappings {
  std::mutex lock;
  std::map<void*, std::size_t> bytes;
};

// It is never destroyed, because a static Buffer may be later.
Mappings& mappings() {
  static auto* const all = new Mappings;
  return *all;
}

void* map_pages(void* old, std::size_t old_bytes, std::size_t bytes) {
  const std::scoped_lock lock(mappings().lock);
  void* block = old != nullptr ? mremap(old, old_bytes, bytes, MREMAP_MAYMOVE)
                               : mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  madvise(block, bytes, MADV_HUGEPAGE);
  mappings().bytes.erase(old);
  mappings().bytes[block] = bytes;
  return block;
}

std::uintptr_t address_of(const void* byte) { return reinterpret_cast<std::uintptr_t>(byte); }

}  // namespace

std::vector<std::span<std::byte>> mapped_buffers() {
  const std::scoped_lock lock(mappings().lock);
  std::vector<std::span<std::byte>> all;
  for (const auto& [block, bytes] : mappings().bytes)
    all.emplace_back(static_cast<std::byte*>(block), bytes);
  return all;
}

Pages::~Pages() {
  if (bytes_ >= huge_page_bytes) {
    {
      const std::scoped_lock lock(mappings().lock);
      mappings().bytes.erase(data_);
    }
    munmap(data_, bytes_);
  } else {
    std::free(data_);
  }
}

void Pages::grow(std::size_t bytes) {
  if (bytes <= bytes_) return;
  bytes = std::max(bytes, bytes_ + bytes_ / 2);
  const bool mapped = bytes >= huge_page_bytes;
  if (mapped) bytes = (bytes + huge_page_bytes - 1) / huge_page_bytes * huge_page_bytes;
  if (bytes_ >= huge_page_bytes) {
    data_ = map_pages(data_, bytes_, bytes);
  } else {
    // Small blocks come from the heap, where AddressSanitizer guards their ends.
    void* block = mapped ? map_pages(nullptr, 0, bytes) : nullptr;
    if (!mapped) {
      if (posix_memalign(&block, 64, bytes) != 0) throw std::bad_alloc();
      std::memset(block, 0, bytes);
    }
    if (data_ != nullptr) std::memcpy(block, data_, bytes_);
    std::free(data_);
    data_ = block;
  }
  bytes_ = bytes;
}

std::size_t page_bytes() { return sysconf(_SC_PAGESIZE); }

void use_small_pages(std::span<std::byte> buffer) {
  if (buffer.size() < huge_page_bytes) return;
  madvise(buffer.data(), buffer.size(), MADV_NOHUGEPAGE);
}

void populate_pages(std::span<const std::byte> bytes) {
  constexpr int populate_write = 23;  // Older headers lack it, and Linux before 5.14 declines it.
  const std::size_t before = address_of(bytes.data()) % page_bytes();
  madvise(const_cast<std::byte*>(bytes.data()) - before, before + bytes.size(), populate_write);
}

PageMap::PageMap() : file_(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)) {
  // Emulators and sandboxes may offer the file and not fill it in. This object's page is in use.
  const std::span self = std::as_bytes(std::span(this, 1));
  if (!TouchedPages(*this, self).any(self)) file_ = Descriptor();
}

TouchedPages::TouchedPages(const PageMap& map, std::span<const std::byte> range)
    : page_bits_(std::countr_zero(page_bytes())),
      first_page_(address_of(range.data()) >> page_bits_),
      entries_((address_of(&range.back()) >> page_bits_) - first_page_ + 1) {
  const std::size_t bytes = entries_.size() * sizeof entries_[0];
  const auto offset = static_cast<off_t>(first_page_ * sizeof entries_[0]);
  if (pread(map.descriptor(), entries_.data(), bytes, offset) != static_cast<ssize_t>(bytes)) {
    std::ranges::fill(entries_, in_memory_or_swap);
  }
}

}  // namespace fringe
