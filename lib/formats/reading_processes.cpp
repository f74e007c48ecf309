#include "formats/reading_processes.hpp"

#include <fcntl.h>
#include <poll.h>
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

// Within a part, a child holds this much before it waits for the parent, which may be busy with an
// earlier one.
constexpr std::size_t part_ahead_bytes = std::size_t{32} << 20;
constexpr std::size_t piece_bytes = std::size_t{256} << 10;
constexpr std::size_t piece_capacity = 2 * piece_bytes;  // The last array of a piece overshoots.
constexpr int max_processes = 16;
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
  visit(block.weights);
  visit(block.channel_width_hz);
  visit(block.integration_s);
}

// Holds what the pipe has no room for.
class Sender {
 public:
  Sender(int fd, std::size_t ahead_bytes) : fd_(fd), ahead_bytes_(ahead_bytes) {
    fcntl(fd, F_SETFL, O_NONBLOCK);
  }

  void put(Message message) {
    append(&message, sizeof message);
    if (message == Message::end_of_part) send_all_but(ahead_bytes_);
  }

  template <class Array>
  void put(const Array& array) {
    const std::uint64_t size = array.size();
    append(&size, sizeof size);
    append(array.data(), size * sizeof array[0]);
    if (open_.size() >= piece_bytes) send_all_but(std::max(ahead_bytes_, part_ahead_bytes));
  }

  // Sends what the pipe takes at once, and waits until it has taken all but `kept_bytes`.
  void send_all_but(std::size_t kept_bytes) {
    held_bytes_ += open_.size();
    pieces_.push_back(std::exchange(open_, empty_piece()));
    while (!pieces_.empty()) {
      std::vector<char>& piece = pieces_.front();
      const ssize_t count = write(fd_, piece.data() + sent_, piece.size() - sent_);
      if (count >= 0) {
        held_bytes_ -= count;
        if ((sent_ += count) < piece.size()) continue;
        if (piece.capacity() == piece_capacity) spare_.push_back(std::move(piece));
        pieces_.pop_front();
        sent_ = 0;
        continue;
      }
      if (errno != EAGAIN && errno != EINTR) _exit(1);
      if (held_bytes_ <= kept_bytes) return;
      pollfd writable{fd_, POLLOUT, 0};
      poll(&writable, 1, -1);
    }
  }

 private:
  // One that was sent has its pages already.
  std::vector<char> empty_piece() {
    if (spare_.empty()) spare_.emplace_back().reserve(piece_capacity);
    std::vector<char> piece = std::move(spare_.back());
    spare_.pop_back();
    piece.clear();
    return piece;
  }

  void append(const void* data, std::size_t bytes) {
    const auto* first = static_cast<const char*>(data);
    open_.insert(open_.end(), first, first + bytes);
  }

  int fd_;
  std::size_t ahead_bytes_;
  std::vector<char> open_;
  std::deque<std::vector<char>> pieces_;
  std::vector<std::vector<char>> spare_;
  std::size_t sent_ = 0;  // Of the first piece.
  std::size_t held_bytes_ = 0;
};

class Child {
 public:
  Child(std::string name, std::size_t ahead_bytes, const std::function<void(Sender&)>& work)
      : name_(std::move(name)) {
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
    Sender sender(child_end.get(), ahead_bytes);
    try {
      work(sender);
    } catch (const std::exception& error) {
      sender.put(Message::error);
      sender.put(std::string_view(error.what()));
    }
    sender.send_all_but(0);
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
                       std::size_t ahead_bytes, const std::function<PartReader()>& open,
                       const BlockVisitor& visit) {
  const std::size_t count = std::min<std::size_t>(parts, std::clamp(processes, 1, max_processes));
  std::deque<Child> children;
  for (std::size_t index = 0; index < count; ++index) {
    children.emplace_back(name, ahead_bytes / count, [&](Sender& sender) {
      const PartReader read_part = open();
      for (std::size_t part = index; part < parts; part += count) {
        read_part(part, [&](const VisibilityBlock& block) {
          sender.put(Message::block);
          for_each_field(block, [&](const auto& field) { sender.put(field); });
        });
        sender.put(Message::end_of_part);
      }
    });
  }
  VisibilityBlock block;
  for (std::size_t part = 0; part < parts; ++part) {
    while (children[part % count].receive(block)) visit(block);
  }
}

}  // namespace fringe
