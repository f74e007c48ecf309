// Files that report their errors, and that appear whole or not at all. Failures throw InputError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace fringe {

namespace fs = std::filesystem;

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();
  int get() const { return fd_; }

 private:
  int fd_;
};

// An open file. Reads and writes at different offsets may come from several threads at once.
class File {
 public:
  File(fs::path path, int open_flags);

  const fs::path& path() const { return path_; }
  int descriptor() const { return fd_.get(); }
  std::uint64_t size() const;
  void resize(std::uint64_t bytes) const;
  void read_at(std::uint64_t offset, std::span<std::byte> bytes) const;
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes) const;
  void sync() const;

 private:
  fs::path path_;
  Descriptor fd_;
};

// A file mapped for reading. If the file shrinks meanwhile, reading it raises SIGBUS.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  // Empty if the system would not map it.
  std::span<std::byte> bytes() const { return bytes_; }
  // Stops what has been read from counting as this process's memory.
  void release_pages() const;

 private:
  std::span<std::byte> bytes_;
};

// Written under a temporary name beside `target`. commit() gives it its name; otherwise it is
// removed, also when SIGINT, SIGTERM or SIGHUP ends the program. After SIGKILL, the next one for
// that target removes it.
class OutputFile {
 public:
  explicit OutputFile(const fs::path& target);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const File& file() const { return file_; }
  void commit();

 private:
  fs::path target_;
  File file_;
};

// Throws unless `path` is a file that can be read.
void require_file(const fs::path& path);
// Throws unless the file system that holds `folder` has `bytes` free.
void require_disk(const fs::path& folder, double bytes, std::string_view purpose);
void make_folder(const fs::path& folder);

// The first bytes of a file, or all if it has fewer.
std::string read_start(const fs::path& path, std::size_t bytes);
std::string read_file(const fs::path& path, std::size_t max_bytes);
// As read_file(), for text that a person saved: gives UTF-8 with "\n" line ends and no byte-order
// mark, from UTF-8 or UTF-16 with any line ends.
std::string read_text(const fs::path& path, std::size_t max_bytes);
// As read_text(). It refuses a key of more than 16 parts, for which the parser would recurse.
std::string read_toml_text(const fs::path& path, std::size_t max_bytes);
void write_file(const fs::path& path, std::string_view contents);

// XXH3, 128 bits, as 32 hexadecimal digits.
std::string checksum_of_text(std::string_view text);
std::string checksum_of_file(const fs::path& path);
// Of the contents of its files, in the order of their names, without those in its folders.
std::string checksum_of_folder(const fs::path& folder);

}  // namespace fringe
