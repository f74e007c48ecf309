// The SOW's w-kernel and A-kernel files. Faults throw InputError.
#pragma once

#include <filesystem>

#include "model/convolution_kernels.hpp"

namespace fringe {

KernelTable read_w_kernels(const std::filesystem::path& path, double theta);
void write_w_kernels(const KernelTable& table, const std::filesystem::path& path, double theta);

// Every antenna must have the same times and frequencies.
BeamTable read_a_kernels(const std::filesystem::path& path, double theta);
void write_a_kernels(const BeamTable& table, const std::filesystem::path& path, double theta);

}  // namespace fringe
