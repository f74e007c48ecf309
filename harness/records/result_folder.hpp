// A folder of records.jsonl, machine.json and sweep.toml. Faults throw InputError.
#pragma once

#include <optional>

#include "harness/machine/machine.hpp"
#include "harness/records/record_file.hpp"
#include "harness/sweep/shard.hpp"
#include "harness/sweep/sweep_file.hpp"
#include "support/files.hpp"

namespace fringe {

class ResultFolder {
 public:
  // For a reader, who may look in while shards run.
  static constexpr Shard onlooker{0, 0};

  // Creates the folder if need be, and keeps other sweeps out of it while this object lives.
  // Different shards share it.
  explicit ResultFolder(fs::path path, const std::optional<Shard>& shard = std::nullopt);
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;
  // Removes the scratch space, and a folder that it created and left empty.
  ~ResultFolder();

  const fs::path& path() const { return path_; }
  // A new, empty folder for cached inputs.
  fs::path make_scratch(const std::string& name) const;

  // Waits for the other shards, and keeps them from the files while the result lives. Do not nest
  // turns. A folder that has never had shards needs none, and gives nothing.
  std::optional<File> take_turn() const;

  // Nothing for a folder without results. Refuses one that holds another sweep than `identity`.
  std::optional<Resolution> resolution(const std::string& identity) const;
  std::optional<Machine> machine() const;
  std::vector<Record> records() { return records_.read(); }

  void start(const std::string& sweep_text, const Machine& machine) const;
  void update(const std::string& sweep_text) const;
  // Takes a turn.
  void append(const Record& record);

 private:
  fs::path path_;
  RecordFile records_;
  fs::path scratch_;
  bool created_ = false;
  std::optional<File> lock_;
  std::optional<File> shard_lock_;
};

}  // namespace fringe
