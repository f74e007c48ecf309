// Gridding as the harness sees it: its parameters, and the inputs that they stand for.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "fringe/gridding.hpp"
#include "model/visibilities.hpp"

namespace fringe::gridding {

// How the files of `--data` are read. Kernels know no file format.
struct FileReaders {
  std::function<VisibilitySource(const std::filesystem::path&)> visibilities;
  std::function<KernelTable(const std::filesystem::path&, double theta)> w_kernels;
};

std::unique_ptr<Kernel> make_kernel(FileReaders readers);

}  // namespace fringe::gridding
