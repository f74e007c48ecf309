// The files that come with the program. The build folder is laid out like an installation.
#pragma once

#include <optional>
#include <string>

#include "support/files.hpp"

namespace fringe {

// The folder that holds bin/, lib/ and share/.
fs::path installation_folder();
// Under share/fringebench. Throws InputError if it is missing.
fs::path shipped(const std::string& name);
// `path` if it exists. Otherwise the shipped file that it names in `folder`, such as "tile",
// "tile.toml" or "params/tile.toml", if there is one.
fs::path own_or_shipped(const fs::path& path, const std::string& folder,
                        const std::string& extension);

// Code that calls an optional library. It is loaded on first use, so that the many workers of a
// sweep start without that library.
struct Module {
  const char* name;
  const char* library;
  const char* purpose;

  fs::path path() const;
  std::optional<std::string> why_missing() const;
  // Throws InputError if the module is missing.
  template <class Function>
  Function* function(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }
  void* address_of(const char* symbol) const;
};

constexpr Module casacore_module{"measurement_set", "casacore", "reading Measurement Sets"};
constexpr Module cfitsio_module{"fits", "cfitsio", "reading and writing FITS"};
constexpr Module python_module{"python", "its module python.so", "a plug-in in Python"};
constexpr Module libpng_module{"png", "libpng", "writing PNG"};

}  // namespace fringe
