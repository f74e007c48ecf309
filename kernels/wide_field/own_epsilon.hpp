// Finds the loosest accuracy that a library may be asked for, if its error is to meet epsilon.
#pragma once

#include <functional>

namespace fringe::wide_field {

// To within a factor of 1.5. error_at() may throw Unsuited for a value that the library refuses.
// Throws Unsuited if no value serves.
double loosest_own_epsilon(double epsilon, const std::function<double(double)>& error_at);

}  // namespace fringe::wide_field
