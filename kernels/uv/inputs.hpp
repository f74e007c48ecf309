// The parameters that describe a set of visibilities and kernels, and the problem that they stand
// for. Gridding, degridding and the FFT share them.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>

#include "kernels/common/typed_kernel.hpp"
#include "kernels/uv/problem.hpp"
#include "model/snapshot.hpp"

namespace fringe::uv {

// How the files of `--data` are read. Kernels know no file format.
struct FileReaders {
  std::function<VisibilitySource(const std::filesystem::path&, bool labels)> visibilities;
  std::function<KernelTable(const std::filesystem::path&, double theta)> w_kernels;
  std::function<BeamTable(const std::filesystem::path&, double theta)> a_kernels;
};

// A kernel whose inputs are made from such a problem.
class VisibilityKernel : public KernelBase {
 public:
  std::vector<std::filesystem::path> data_files(const Settings& settings,
                                                const std::filesystem::path& data) const override;

 protected:
  // Adds the shared parameters to `info`. Its items are visibilities unless it names others.
  VisibilityKernel(KernelInfo info, FileReaders readers);

  Parameter& parameter(std::string_view name) {
    return *std::ranges::find(info_.parameters, name, &Parameter::name);
  }

  // From the folder `data`, or generated if that is empty. Throws InputError.
  Problem problem_for(const Settings& settings, const std::filesystem::path& data,
                      Direction direction) const;

 private:
  FileReaders readers_;
};

ProblemOptions options_of(const Settings& settings);

// Of the kernels that grid or degrid the snapshot.
KernelTraits snapshot_traits();

// The visibilities of a generated problem.
Snapshot generated_snapshot(const Settings& settings);

InputSummary summary_of(const Problem& problem);

}  // namespace fringe::uv
