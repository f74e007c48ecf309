#pragma once

#include <stdexcept>

namespace fringe {

// Bad usage or input. The message names the file, the place and the remedy; the program prints it
// and exits with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A variant cannot use these settings, though others can. If making or preparing the variant
// throws it, a sweep skips the point.
class Unsuited : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace fringe
