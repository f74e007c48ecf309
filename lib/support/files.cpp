#include "support/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <memory>
#include <vector>

#include "fringe/error.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

[[noreturn]] void fail(const fs::path& path, std::string_view action) {
  throw InputError(fmt::format("{}: cannot {}: {}", path.string(), action, std::strerror(errno)));
}

// The temporary names that a signal handler has to remove.
std::array<std::atomic<const char*>, 8> unfinished;
std::atomic<pid_t> unfinished_owner;

void remove_unfinished(int signal) {
  if (getpid() == unfinished_owner) {
    for (const auto& name : unfinished) {
      if (name != nullptr) unlink(name);
    }
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void replace_unfinished(const char* from, const char* to) {
  for (auto& name : unfinished) {
    const char* expected = from;
    if (name.compare_exchange_strong(expected, to)) return;
  }
}

// Follows a link, so that renaming replaces the file and not the link.
fs::path checked_target(const fs::path& target) {
  std::error_code error;
  const fs::file_status status = fs::status(target, error);
  if (fs::exists(status)) {
    if (fs::is_regular_file(status)) return fs::canonical(target);
    throw InputError(
        fmt::format("{}: not an ordinary file; name a file to write", target.string()));
  }
  const fs::path folder = fs::absolute(target).parent_path();
  if (!fs::is_directory(folder, error)) {
    throw InputError(fmt::format("{}: the folder {} does not exist; create it first",
                                 target.string(), folder.string()));
  }
  return fs::absolute(target);
}

// Removes what killed processes were writing for `target`, and names this one's file.
fs::path unfinished_name(const fs::path& target) {
  const std::string start = fmt::format(".{}.", target.filename().string());
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(target.parent_path(), ignored)) {
    const std::string stem = file.stem().string();
    if (file.extension() != ".part" || !stem.starts_with(start)) continue;
    pid_t writer = 0;
    const char* const end = stem.data() + stem.size();
    if (std::from_chars(stem.data() + start.size(), end, writer).ptr == end && writer > 0 &&
        kill(writer, 0) != 0 && errno == ESRCH)
      fs::remove(file, ignored);
  }
  return target.parent_path() / fmt::format("{}{}.part", start, getpid());
}

std::string hex(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

File::File(fs::path path, int open_flags)
    : path_(std::move(path)), fd_(open(path_.c_str(), open_flags | O_CLOEXEC, 0666)) {
  if (fd_.get() < 0) fail(path_, "open");
}

std::uint64_t File::size() const {
  const off_t end = lseek(fd_.get(), 0, SEEK_END);
  if (end < 0) fail(path_, "find the size");
  return end;
}

void File::resize(std::uint64_t bytes) const {
  if (ftruncate(fd_.get(), static_cast<off_t>(bytes)) != 0) fail(path_, "set the size");
}

void File::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(fd_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count == 0) throw InputError(path_.string() + ": ends too early; it is truncated");
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail(path_, "read");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::write_at(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(fd_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail(path_, "write");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::sync() const {
  if (fdatasync(fd_.get()) != 0 && errno != EINVAL) fail(path_, "write");
}

MappedFile::MappedFile(const fs::path& path) {
  const File file(path, O_RDONLY);
  const std::size_t size = file.size();
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (start != MAP_FAILED) bytes_ = {static_cast<std::byte*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

void MappedFile::release_pages() const {
  if (!bytes_.empty()) madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED);
}

OutputFile::OutputFile(const fs::path& target)
    : target_(checked_target(target)), file_(unfinished_name(target_), O_RDWR | O_CREAT | O_TRUNC) {
  unfinished_owner = getpid();
  replace_unfinished(nullptr, file_.path().c_str());
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that the caller ignores, as under nohup, stays ignored.
    if (std::signal(signal, remove_unfinished) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

OutputFile::~OutputFile() {
  unlink(file_.path().c_str());
  replace_unfinished(file_.path().c_str(), nullptr);
}

void OutputFile::commit() {
  if (rename(file_.path().c_str(), target_.c_str()) != 0) fail(target_, "write");
}

void require_file(const fs::path& path) {
  if (access(path.c_str(), R_OK) != 0) fail(path, "open");
  if (fs::is_directory(path)) throw InputError(path.string() + ": is a folder; name a file");
  if (!fs::is_regular_file(path)) throw InputError(path.string() + ": is not an ordinary file");
}

void require_disk(const fs::path& folder, double bytes, std::string_view purpose) {
  std::error_code error;
  const auto available = static_cast<double>(fs::space(folder, error).available);
  if (!error && bytes > available) {
    throw InputError(fmt::format(
        "{} needs {} of disk in {}, but {} is free; use another folder or "
        "a smaller problem",
        purpose, with_prefix(bytes, "B"), folder.string(), with_prefix(available, "B")));
  }
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw InputError(
        fmt::format("{}: cannot create the folder: {}", folder.string(), error.message()));
  }
}

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  if (fs::is_directory(path)) throw InputError(path.string() + ": is a folder; name a file");
  const File file(path, O_RDONLY);
  // Reads to the end, because pipes and the kernel's files do not know their size.
  std::string contents;
  std::array<char, 65536> block{};
  while (const ssize_t count = read(file.descriptor(), block.data(), block.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail(path, "read");
    if (contents.size() + count > max_bytes) {
      throw InputError(fmt::format("{}: larger than the limit of {} for such a file", path.string(),
                                   with_prefix(static_cast<double>(max_bytes), "B")));
    }
    contents.append(block.data(), count);
  }
  return contents;
}

std::string read_start(const fs::path& path, std::size_t bytes) {
  const File file(path, O_RDONLY);
  std::string start(std::min<std::uint64_t>(file.size(), bytes), '\0');
  file.read_at(0, std::as_writable_bytes(std::span(start)));
  return start;
}

std::string read_text(const fs::path& path, std::size_t max_bytes) {
  const std::string bytes = read_file(path, max_bytes);
  const auto size = static_cast<std::int32_t>(bytes.size());
  std::int32_t mark = 0;
  UErrorCode status = U_ZERO_ERROR;
  const char* const marked = ucnv_detectUnicodeSignature(bytes.data(), size, &mark, &status);
  std::string text;
  icu::UnicodeString(bytes.data() + mark, size - mark, marked != nullptr ? marked : "UTF-8")
      .toUTF8String(text);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\r' || text[i + 1] != '\n') text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
  if (text.find('\0') != std::string::npos)
    throw InputError(path.string() + ": is not a text file; save it as UTF-8 text");
  return text;
}

std::string read_toml_text(const fs::path& path, std::size_t max_bytes) {
  constexpr int max_key_parts = 16;
  std::string text = read_text(path, max_bytes);
  int line = 1;
  int parts = 1;
  char until = 0;  // The end of the string or comment that is being passed over.
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\n') ++line;
    if (c == '\n' || (until == 0 && (c == ',' || c == '='))) parts = 1;
    if (c == '\n' || c == until) {
      until = 0;
    } else if (until == '"' && c == '\\' && text[at + 1] != '\n') {
      ++at;
    } else if (until == 0 && (c == '"' || c == '\'' || c == '#')) {
      until = c == '#' ? '\n' : c;
    } else if (until == 0 && c == '.' && ++parts > max_key_parts) {
      throw InputError(
          fmt::format("{}:{}: a key has more than the limit of {} parts; remove its dots",
                      path.string(), line, max_key_parts));
    }
  }
  return text;
}

void write_file(const fs::path& path, std::string_view contents) {
  OutputFile output(path);
  output.file().write_at(0, std::as_bytes(std::span(contents)));
  output.file().sync();
  output.commit();
}

std::string checksum_of_folder(const fs::path& folder) {
  std::vector<fs::path> files(fs::directory_iterator(folder), {});
  std::erase_if(files, [](const fs::path& file) { return fs::is_directory(file); });
  std::ranges::sort(files);
  std::string checksums;
  for (const fs::path& file : files) checksums += checksum_of_file(file);
  return checksum_of_text(checksums);
}

std::string checksum_of_text(std::string_view text) {
  return hex(XXH3_128bits(text.data(), text.size()));
}

std::string checksum_of_file(const fs::path& path) {
  require_file(path);
  const File file(path, O_RDONLY);
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  XXH3_128bits_reset(state.get());
  std::vector<std::byte> block(std::size_t{1} << 18);
  for (std::uint64_t offset = 0, size = file.size(); offset < size; offset += block.size()) {
    const auto piece = std::span(block).first(std::min<std::uint64_t>(block.size(), size - offset));
    file.read_at(offset, piece);
    XXH3_128bits_update(state.get(), piece.data(), piece.size());
  }
  return hex(XXH3_128bits_digest(state.get()));
}

}  // namespace fringe
