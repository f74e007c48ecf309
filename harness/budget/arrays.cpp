#include "harness/budget/arrays.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "support/pages.hpp"

// NOLINTBEGIN(performance-no-int-to-ptr)
namespace fringe::budget {
namespace {

constexpr std::uint64_t least_array_bytes = 32 << 10;

// glibc puts a block's size in the word before it, and marks there one that has its own mapping.
// Gives where it could read no further.
std::uint64_t add_blocks_of_malloc(AddressRange region, bool is_heap,
                                   const std::vector<AddressRange>& buffers,
                                   std::vector<AddressRange>& arrays) {
  constexpr std::uint64_t header_bytes = 16, flag_bits = 7, is_mapped = 2;
  std::uint64_t at = region.begin;
  while (at + header_bytes <= region.end) {
    const auto buffer =
        std::ranges::find_if(buffers, [&](const AddressRange& each) { return each.holds(at); });
    if (buffer != buffers.end()) {
      at = buffer->end;
      continue;
    }
    const std::uint64_t word = reinterpret_cast<const std::uint64_t*>(at)[1],
                        bytes = word & ~flag_bits;
    const bool fits =
        is_heap ? bytes >= 2 * header_bytes
                : (word & flag_bits) == is_mapped && bytes % page_bytes() == 0 && bytes > 0;
    if (!fits || bytes > region.end - at) break;
    // The heap's last block, and any whose successor says so, is free.
    const bool is_used =
        !is_heap || (at + bytes + header_bytes <= region.end &&
                     (reinterpret_cast<const std::uint64_t*>(at + bytes)[1] & 1) != 0);
    if (is_used && bytes >= least_array_bytes) arrays.push_back({at + header_bytes, at + bytes});
    at += bytes;
  }
  return at;
}

}  // namespace

std::vector<AddressRange> large_arrays() {
  std::vector<AddressRange> buffers;
  for (const std::span<std::byte> buffer : mapped_buffers()) {
    const auto begin = reinterpret_cast<std::uint64_t>(buffer.data());
    buffers.push_back({begin, begin + buffer.size()});
  }
  std::vector<std::pair<AddressRange, bool>> regions;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::istringstream words(line);
    AddressRange region;
    char dash = 0;
    std::string access, offset, device, inode, name;
    words >> std::hex >> region.begin >> dash >> region.end >> access >> offset >> device >>
        inode >> name;
    if (access == "rw-p" && (name.empty() || name == "[heap]"))
      regions.emplace_back(region, !name.empty());
  }
  std::vector<AddressRange> arrays = buffers;
  for (auto [region, is_heap] : regions) {
    if (is_heap) region.end = std::min(region.end, reinterpret_cast<std::uint64_t>(sbrk(0)));
    region.begin = add_blocks_of_malloc(region, is_heap, buffers, arrays);
    // What is left, such as another thread's heap, counts as one array.
    for (const AddressRange& buffer : buffers) {
      if (region.holds(buffer.begin)) region.end = buffer.begin;
    }
    if (!is_heap && region.begin + least_array_bytes <= region.end) arrays.push_back(region);
  }
  std::ranges::sort(arrays, {}, &AddressRange::begin);
  return arrays;
}

double resident_bytes_of(AddressRange array) {
  const std::uint64_t page = page_bytes(), first = array.begin / page * page;
  std::vector<unsigned char> flags((array.end - first + page - 1) / page);
  mincore(reinterpret_cast<void*>(first), array.end - first, flags.data());
  const auto pages =
      std::ranges::count_if(flags, [](unsigned char flag) { return (flag & 1) != 0; });
  return static_cast<double>(std::min(pages * page, array.end - array.begin));
}

}  // namespace fringe::budget
// NOLINTEND(performance-no-int-to-ptr)
