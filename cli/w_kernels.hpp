// `generate wkern`.
#pragma once

#include <optional>

#include "cli/command.hpp"

namespace fringe::cli {

class WKernelRequest {
 public:
  void declare(Options& options);
  bool is_given() const { return !visibilities_.empty() || theta_ || support_ || oversampling_; }
  // `out` is a file, a folder or empty. Throws InputError.
  void write(const std::string& out) const;

 private:
  std::filesystem::path target_of(const std::string& out) const;

  std::string visibilities_;
  std::optional<double> theta_;
  std::optional<int> support_, oversampling_;
};

}  // namespace fringe::cli
