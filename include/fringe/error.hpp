#pragma once

#include <stdexcept>

namespace fringe {

// Bad usage or input. The message names the file, the place and the remedy; the program prints it
// and exits with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace fringe
