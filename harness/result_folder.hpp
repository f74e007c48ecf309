// A folder of records.jsonl, machine.json and sweep.toml. Faults throw InputError.
#pragma once

#include <optional>

#include "harness/machine/machine.hpp"
#include "harness/record.hpp"
#include "harness/sweep_file.hpp"
#include "support/files.hpp"

namespace fringe {

class ResultFolder {
 public:
  // Creates the folder if need be, and keeps other sweeps out of it while this object lives.
  explicit ResultFolder(fs::path path);
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;
  // Removes the scratch space, and a folder that it created and left empty.
  ~ResultFolder();

  const fs::path& path() const { return path_; }
  // A new, empty folder for cached inputs.
  fs::path make_scratch(const std::string& name) const;

  // Nothing for a folder without results. Refuses one that holds another sweep than `identity`.
  std::optional<Resolution> resolution(const std::string& identity) const;
  std::optional<Machine> machine() const;
  // Leaves out a last line that a kill cut short. append() then replaces it.
  std::vector<Record> records();

  void start(const std::string& sweep_text, const Machine& machine) const;
  // The record is on the disk when this returns. REQUIRES: records() was called.
  void append(const Record& record);

 private:
  fs::path path_;
  bool created_ = false;
  std::optional<File> lock_;
  std::uint64_t whole_bytes_ = 0;  // Of records.jsonl, up to the end of its last whole record.
  bool lacks_line_end_ = false;
};

}  // namespace fringe
