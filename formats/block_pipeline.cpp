#include "formats/block_pipeline.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <deque>
#include <system_error>
#include <vector>

#include "fringe/error.hpp"
#include "support/files.hpp"

namespace fringe {
namespace {

enum class Message : std::uint64_t { block, end_of_part, error };

// A child holds this much before it waits for the parent, which may be busy with an earlier part.
constexpr std::size_t read_ahead_bytes = std::size_t{32} << 20;
constexpr int pipe_bytes = 1 << 20;

// Both ends of the pipe list a block's fields through this.
template <class Block, class Visit>
void for_each_field(Block& block, const Visit& visit) {
  visit(block.frequency_hz);
  visit(block.uvw_m);
  visit(block.values);
  visit(block.time_mjd);
  visit(block.antenna1);
  visit(block.antenna2);
}

class Sender {
 public:
  explicit Sender(int fd) : fd_(fd) {}

  void put(Message message) { append(&message, sizeof message); }

  template <class Array>
  void put(const Array& array) {
    const std::uint64_t size = array.size();
    append(&size, sizeof size);
    append(array.data(), size * sizeof array[0]);
    if (pending_.size() > read_ahead_bytes) flush();
  }

  void flush() {
    for (std::size_t sent = 0; sent < pending_.size();) {
      const ssize_t count = write(fd_, &pending_[sent], pending_.size() - sent);
      if (count < 0 && errno != EINTR) _exit(1);
      sent += std::max<ssize_t>(count, 0);
    }
    pending_.clear();
  }

 private:
  void append(const void* data, std::size_t bytes) {
    const auto* first = static_cast<const char*>(data);
    pending_.insert(pending_.end(), first, first + bytes);
  }

  int fd_;
  std::vector<char> pending_;
};

class Child {
 public:
  Child(std::string name, const std::function<void(Sender&)>& work) : name_(std::move(name)) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::system_category());
    pipe_ = Descriptor(ends[0]);
    const Descriptor child_end(ends[1]);
    fcntl(ends[0], F_SETPIPE_SZ, pipe_bytes);
    pid_ = fork();
    if (pid_ < 0) throw std::system_error(errno, std::system_category(), "cannot start a reader");
    if (pid_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pipe_ = Descriptor();
    Sender sender(child_end.get());
    try {
      work(sender);
    } catch (const std::exception& error) {
      sender.put(Message::error);
      sender.put(std::string_view(error.what()));
    }
    sender.flush();
    _exit(0);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // False at the end of a part.
  bool receive(VisibilityBlock& block) {
    Message message{};
    take(&message, sizeof message);
    if (message == Message::error) {
      std::string text;
      take_array(text);
      throw InputError(text);
    }
    if (message == Message::block) for_each_field(block, [this](auto& f) { this->take_array(f); });
    return message == Message::block;
  }

 private:
  template <class Array>
  void take_array(Array& array) {
    std::uint64_t size = 0;
    take(&size, sizeof size);
    array.resize(size);
    take(array.data(), size * sizeof array[0]);
  }

  void take(void* data, std::size_t bytes) {
    auto* out = static_cast<char*>(data);
    while (bytes > 0) {
      if (next_ == end_) refill();
      const std::size_t count = std::min(bytes, end_ - next_);
      std::memcpy(out, &buffer_[next_], count);
      out += count;
      next_ += count;
      bytes -= count;
    }
  }

  void refill() {
    const ssize_t count = read(pipe_.get(), buffer_.data(), buffer_.size());
    if (count == 0 || (count < 0 && errno != EINTR)) {
      throw InputError(name_ + ": the process reading it died; the file is probably damaged");
    }
    next_ = 0;
    end_ = std::max<ssize_t>(count, 0);
  }

  std::string name_;
  pid_t pid_ = -1;
  Descriptor pipe_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{256} << 10);
  std::size_t next_ = 0;
  std::size_t end_ = 0;
};

}  // namespace

void read_in_processes(const std::string& name, std::size_t parts, int processes,
                       const std::function<PartReader()>& open, const BlockVisitor& visit) {
  const std::size_t count = std::min<std::size_t>(parts, processes);
  std::deque<Child> children;
  for (std::size_t index = 0; index < count; ++index) {
    children.emplace_back(name, [&](Sender& sender) {
      const PartReader read_part = open();
      for (std::size_t part = index; part < parts; part += count) {
        read_part(part, [&](const VisibilityBlock& block) {
          sender.put(Message::block);
          for_each_field(block, [&](const auto& field) { sender.put(field); });
        });
        sender.put(Message::end_of_part);
        sender.flush();
      }
    });
  }
  VisibilityBlock block;
  for (std::size_t part = 0; part < parts; ++part) {
    while (children[part % count].receive(block)) visit(block);
  }
}

}  // namespace fringe
