#include <fcntl.h>

#include <algorithm>

#include "fringe/buffer.hpp"
#include "fringe/error.hpp"
#include "harness/machine/ceilings.hpp"
#include "support/files.hpp"
#include "support/page_cache.hpp"
#include "support/random.hpp"
#include "support/stopwatch.hpp"

namespace fringe {
namespace {

constexpr std::size_t block_bytes = std::size_t{16} << 20;
constexpr std::size_t max_blocks = 16;
constexpr double max_write_s = 0.3;

void measure(const fs::path& folder, Ceilings& ceilings) {
  if (is_in_memory(folder)) throw InputError("the folder is in memory, not on a disk");
  require_disk(folder, 2.0 * block_bytes * max_blocks, "the trial file");
  const OutputFile scratch(folder / "disk-trial");
  const File file(scratch.file().path(), O_RDWR | O_DIRECT);
  // Random bytes, which a file system cannot compress.
  Buffer<double> block(block_bytes / sizeof(double));
  Random random(1);
  for (double& value : block) value = random.uniform();

  Stopwatch watch;
  std::size_t bytes = 0;
  for (; bytes < max_blocks * block_bytes && watch.seconds() < max_write_s; bytes += block_bytes) {
    file.write_at(bytes, std::as_bytes(block.span()));
  }
  file.sync();
  ceilings.disk_write.value = static_cast<double>(bytes) / watch.lap();
  for (std::size_t at = 0; at < bytes; at += block_bytes)
    file.read_at(at, std::as_writable_bytes(block.span()));
  ceilings.disk_read.value = static_cast<double>(bytes) / watch.lap();
}

}  // namespace

void measure_disk(const fs::path& folder, Ceilings& ceilings) {
  ceilings.disk_read = {"disk_read", std::nullopt, "B/s"};
  ceilings.disk_write = {"disk_write", std::nullopt, "B/s"};
  try {
    measure(folder, ceilings);
  } catch (const InputError& error) {
    for (Counter* rate : {&ceilings.disk_read, &ceilings.disk_write}) {
      if (!rate->value) rate->reason = error.what();
    }
  }
}

}  // namespace fringe
