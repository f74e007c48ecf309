#include "harness/result_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <cerrno>
#include <stdexcept>

#include "fringe/error.hpp"
#include "harness/json.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

constexpr const char* records_name = "records.jsonl";
constexpr const char* machine_name = "machine.json";
constexpr const char* sweep_name = "sweep.toml";
constexpr const char* scratch_name = ".fringebench-inputs";
constexpr std::size_t max_records_bytes = std::size_t{1} << 30;

}  // namespace

ResultFolder::ResultFolder(fs::path path) : path_(std::move(path)) {
  std::error_code ignored;
  created_ = !fs::exists(path_, ignored);
  make_folder(path_);
  lock_.emplace(path_, O_RDONLY | O_DIRECTORY);
  // Some network file systems have no locks; the sweep then goes on without one.
  if (flock(lock_->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(path_.string() +
                     ": another sweep is writing here; wait for it, or name another folder");
  }
}

ResultFolder::~ResultFolder() {
  std::error_code ignored;
  fs::remove_all(path_ / scratch_name, ignored);
  if (created_) fs::remove(path_, ignored);
}

fs::path ResultFolder::make_scratch(const std::string& name) const {
  fs::path folder = fs::absolute(path_) / scratch_name / name;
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

std::vector<Record> ResultFolder::records() {
  const fs::path path = path_ / records_name;
  std::string text = fs::exists(path) ? read_file(path, max_records_bytes) : "";
  // Lines that end in a lone carriage return would count as one that was cut short, and be lost.
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  std::vector<Record> records;
  whole_bytes_ = 0;
  for (int number = 1; whole_bytes_ < text.size(); ++number) {
    const std::size_t end = text.find('\n', whole_bytes_);
    const std::string_view line =
        trim(std::string_view(text).substr(whole_bytes_, end - whole_bytes_));
    if (end == std::string::npos && !Json::accept(line)) break;
    const std::string place = fmt::format("{}:{}", path.string(), number);
    const auto no_record = [&](const std::exception& error) {
      return InputError(
          fmt::format("{}: is no record ({}); remove the line to measure its point again", place,
                      error.what()));
    };
    try {
      if (!line.empty()) {
        Json json = Json::parse(line);
        require_schema(json, place);
        json.emplace("tables", Json::object());
        records.push_back(json.get<Record>());
        // The ranking needs these two.
        records.back().params.integer("threads");
        records.back().params.text("precision");
      }
    } catch (const Json::exception& error) {
      throw no_record(error);
    } catch (const std::logic_error& error) {
      throw no_record(error);
    }
    lacks_line_end_ = end == std::string::npos;
    whole_bytes_ = lacks_line_end_ ? text.size() : end + 1;
  }
  return records;
}

void ResultFolder::start(const std::string& sweep_text, const Machine& machine) const {
  write_file(path_ / sweep_name, sweep_text);
  write_file(path_ / machine_name, to_json_text(machine));
}

void ResultFolder::append(const Record& record) {
  const File file(path_ / records_name, O_WRONLY | O_CREAT);
  const std::string line = fmt::format("{}{}\n", lacks_line_end_ ? "\n" : "", json_text(record));
  file.resize(whole_bytes_);
  file.write_at(whole_bytes_, std::as_bytes(std::span(line)));
  file.sync();
  whole_bytes_ += line.size();
  lacks_line_end_ = false;
}

}  // namespace fringe
