#pragma once

#include "support/files.hpp"

namespace fringe {

// A folder for a command's inputs, which is emptied before and after it.
class ScratchFolder {
 public:
  explicit ScratchFolder(fs::path path) : path_(std::move(path)) { remove(); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { remove(); }

  fs::path make(const std::string& name) const {
    make_folder(path_ / name);
    return path_ / name;
  }

 private:
  void remove() const {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path path_;
};

}  // namespace fringe
