// How a dataset's values are stored, where the HDF5 library alone would fail or read zeros.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace fringe::hdf5 {

// Lets the library read the LZF compression that h5py offers, and write to such datasets.
void register_lzf();

// Why the dataset's values cannot be had: they were never written, lie in a file that is missing,
// or need a filter that is not installed.
std::optional<std::string> storage_fault(std::int64_t dataset);

}  // namespace fringe::hdf5
