#include "harness/records/result_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "fringe/error.hpp"

namespace fringe {
namespace {

constexpr const char* records_name = "records.jsonl";
constexpr const char* machine_name = "machine.json";
constexpr const char* sweep_name = "sweep.toml";
constexpr const char* scratch_name = ".fringebench-inputs";
constexpr const char* turns_name = ".fringebench-lock";

// Some network file systems have no locks; the sweep then goes on without one.
bool is_taken(const File& file, int kind) {
  return flock(file.descriptor(), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

}  // namespace

ResultFolder::ResultFolder(fs::path path, const std::optional<Shard>& shard)
    : path_(std::move(path)),
      records_(path_ / records_name),
      scratch_(fs::absolute(path_) / scratch_name) {
  std::error_code ignored;
  created_ = !fs::exists(path_, ignored);
  make_folder(path_);
  lock_.emplace(path_, O_RDONLY | O_DIRECTORY);
  if (is_taken(*lock_, shard ? LOCK_SH : LOCK_EX)) {
    throw InputError(path_.string() +
                     ": another sweep is writing here; wait for it, or name another folder");
  }
  if (!shard) return;
  scratch_ += fmt::format("-{}-of-{}", shard->index, shard->count);
  if (shard->index == onlooker.index) return;
  const File turns(path_ / turns_name, O_WRONLY | O_CREAT);
  make_folder(scratch_);
  shard_lock_.emplace(scratch_, O_RDONLY | O_DIRECTORY);
  if (is_taken(*shard_lock_, LOCK_EX)) {
    throw InputError(fmt::format("{}: shard {}/{} is running already; wait for it", path_.string(),
                                 shard->index, shard->count));
  }
}

std::optional<File> ResultFolder::take_turn() const {
  if (!fs::exists(path_ / turns_name)) return std::nullopt;
  File file(path_ / turns_name, O_WRONLY);
  // Unlike flock() on a folder, this kind of lock holds between the nodes of a cluster.
  while (lockf(file.descriptor(), F_LOCK, 0) != 0) {
    if (errno == EINTR) continue;
    throw InputError(fmt::format("{}: cannot be locked ({}); shards need a file system with locks",
                                 file.path().string(), std::strerror(errno)));
  }
  return file;
}

ResultFolder::~ResultFolder() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
  if (created_) fs::remove(path_, ignored);
}

fs::path ResultFolder::make_scratch(const std::string& name) const {
  fs::path folder = scratch_ / name;
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  make_folder(folder);
  return folder;
}

std::optional<Resolution> ResultFolder::resolution(const std::string& identity) const {
  if (!fs::exists(path_ / sweep_name)) {
    for (const char* name : {records_name, machine_name}) {
      if (!fs::exists(path_ / name)) continue;
      throw InputError(fmt::format("{}: holds a {} but no {}; name another folder", path_.string(),
                                   name, sweep_name));
    }
    return std::nullopt;
  }
  Resolution stored = read_resolution(path_ / sweep_name);
  if (stored.identity != identity) {
    throw InputError(path_.string() +
                     ": holds a different sweep (its sweep.toml has other points, "
                     "repetitions or data); name another folder");
  }
  return stored;
}

std::optional<Machine> ResultFolder::machine() const {
  if (!fs::exists(path_ / machine_name) && !fs::exists(path_ / records_name)) return std::nullopt;
  return read_machine(path_ / machine_name);
}

void ResultFolder::start(const std::string& sweep_text, const Machine& machine) const {
  write_file(path_ / sweep_name, sweep_text);
  write_file(path_ / machine_name, to_json_text(machine));
}

void ResultFolder::update(const std::string& sweep_text) const {
  write_file(path_ / sweep_name, sweep_text);
}

void ResultFolder::append(const Record& record) {
  const std::optional<File> turn = take_turn();
  records_.append(record);
}

}  // namespace fringe
