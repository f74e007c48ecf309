// What the files that call the HDF5 library share.
#pragma once

#include <cstdint>
#include <string>

#include "formats/hdf5.hpp"

namespace fringe::hdf5 {

// The library's innermost account of the last failure.
std::string library_reason();

// The file that an external link names. Empty for any other link.
std::string file_linked_by(hid_t group, const char* name);

// Access to a file whose groups are each visited once.
Id one_pass_access();

Id make_space(const Shape& shape);

// The type in memory for complex numbers stored as `stored`, or a negative identifier.
std::int64_t complex_type_for(std::int64_t stored);

}  // namespace fringe::hdf5
