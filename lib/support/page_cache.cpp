#include "support/page_cache.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "fringe/buffer.hpp"
#include "fringe/error.hpp"
#include "support/stopwatch.hpp"

namespace fringe {
namespace {

constexpr std::uint64_t block_bytes = std::uint64_t{16} << 20;

void read_through(const File& file, std::uint64_t bytes, std::span<std::byte> block) {
  for (std::uint64_t at = 0; at < bytes; at += block.size())
    file.read_at(at, block.first(std::min<std::uint64_t>(block.size(), bytes - at)));
}

}  // namespace

bool is_in_memory(const fs::path& path) {
  struct statfs system {};
  return statfs(path.c_str(), &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

void evict_from_page_cache(const fs::path& path) {
  const File file(path, O_RDONLY);
  // Dirty pages would stay. A file system that is read-only may refuse, and has none.
  fdatasync(file.descriptor());
  posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
}

void load_into_page_cache(const fs::path& path) {
  const File file(path, O_RDONLY);
  Buffer<std::byte> block(block_bytes);
  read_through(file, file.size(), block.span());
}

std::optional<double> bytes_in_page_cache(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  if (status.st_uid != geteuid() && access(path.c_str(), W_OK) != 0) return std::nullopt;
  const MappedFile mapped(path);
  const std::span<std::byte> bytes = mapped.bytes();
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::vector<unsigned char> pages((bytes.size() + page - 1) / page);
  if (bytes.empty() || mincore(bytes.data(), bytes.size(), pages.data()) != 0) return std::nullopt;
  const std::size_t held = std::ranges::count_if(pages, [](unsigned char p) { return p & 1U; });
  return static_cast<double>(std::min(held * page, bytes.size()));
}

double direct_read_rate(const fs::path& path) {
  if (is_in_memory(path)) throw InputError("the data are in memory, not on a disk");
  constexpr std::uint64_t least_bytes = std::uint64_t{1} << 20;
  const File file(path, O_RDONLY | O_DIRECT);
  const std::uint64_t bytes = std::min(file.size() / least_bytes * least_bytes, 16 * block_bytes);
  if (bytes == 0) throw InputError("a file under 1 MiB is too small to show a bandwidth");
  Buffer<std::byte> block(block_bytes);
  std::ranges::fill(block, std::byte{1});
  return static_cast<double>(bytes) / seconds_of([&] { read_through(file, bytes, block.span()); });
}

}  // namespace fringe
