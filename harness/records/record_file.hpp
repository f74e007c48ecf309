// records.jsonl, to which several processes may add in turn.
#pragma once

#include <set>

#include "harness/records/record.hpp"
#include "support/files.hpp"

namespace fringe {

class RecordFile {
 public:
  explicit RecordFile(fs::path path) : path_(std::move(path)) {}

  // Warns of a last line that a kill cut short, and leaves it out.
  std::vector<Record> read();
  // The point has a record on the disk when this returns: this one, unless another process was
  // faster. REQUIRES: nobody else writes meanwhile.
  void append(const Record& record);

 private:
  // Those after whole_bytes_.
  std::vector<Record> read_on();

  fs::path path_;
  std::set<std::string> points_;  // That have a record.
  int lines_ = 0;
  std::uint64_t whole_bytes_ = 0;  // Up to the end of the last whole record.
  bool lacks_line_end_ = false;
  bool is_cut_short_ = false;
};

}  // namespace fringe
