// The pages behind a Buffer. Knowing which were never touched makes a search of a huge, nearly
// empty array take milliseconds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "support/files.hpp"

namespace fringe {

std::size_t page_bytes();
// REQUIRES: `buffer` is the whole of a Buffer.
void use_small_pages(std::span<std::byte> buffer);

// Has the system back `bytes` with memory now. It changes no value, so other threads may use them.
void populate_pages(std::span<const std::byte> bytes);

// The Buffers that have a mapping of their own, which are those of 2 MiB or more.
std::vector<std::span<std::byte>> mapped_buffers();

// This process's page table, where the system shows it.
class PageMap {
 public:
  PageMap();
  int descriptor() const { return file_.get(); }

 private:
  Descriptor file_;
};

// A page that is not touched holds only zeros. Without a page table, every page counts as touched.
class TouchedPages {
 public:
  // REQUIRES: `range` is not empty.
  TouchedPages(const PageMap& map, std::span<const std::byte> range);

  // REQUIRES: `bytes` lies in the range, and is no longer than a page.
  bool any(std::span<const std::byte> bytes) const {
    return ((entry(&bytes.front()) | entry(&bytes.back())) & in_memory_or_swap) != 0;
  }

 private:
  static constexpr std::uint64_t in_memory_or_swap = std::uint64_t{3} << 62;

  std::uint64_t entry(const std::byte* byte) const {
    return entries_[(reinterpret_cast<std::uintptr_t>(byte) >> page_bits_) - first_page_];
  }

  int page_bits_;
  std::uintptr_t first_page_;
  std::vector<std::uint64_t> entries_;
};

}  // namespace fringe
