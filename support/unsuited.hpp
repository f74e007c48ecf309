#pragma once

#include "fringe/error.hpp"

namespace fringe {

// A variant cannot use these settings, though others can. If making the variant throws it, a sweep
// skips the point.
class Unsuited : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace fringe
