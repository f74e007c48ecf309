// What the files that call the HDF5 library share.
#pragma once

#include <hdf5.h>

#include <complex>
#include <cstdint>
#include <string>

#include "formats/hdf5.hpp"

namespace fringe::hdf5 {

using Complex = std::complex<double>;
using Extents = std::vector<hsize_t>;

// Call it before opening or creating a file.
void start_library();

// The library's innermost account of the last failure.
std::string library_reason();

// The file that an external link names. Empty for any other link.
std::string file_linked_by(hid_t group, const char* name);

// Access to a file whose groups are each visited once.
Id one_pass_access();

Id make_space(const Shape& shape);

// The type in memory for complex numbers whose members have these names.
hid_t complex_type(const std::string& real, const std::string& imaginary);

template <class T>
hid_t memory_type() {
  if constexpr (std::is_same_v<T, Complex>) return complex_type("r", "i");
  if constexpr (std::is_same_v<T, float>) return H5T_NATIVE_FLOAT;
  return std::is_same_v<T, double> ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64;
}

// The type in memory for complex numbers stored as `stored`, or a negative identifier.
std::int64_t complex_type_for(std::int64_t stored);

}  // namespace fringe::hdf5
