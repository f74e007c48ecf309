// Visibilities from a list of sources, as the harness sees it.
#pragma once

#include <memory>

#include "fringe/kernel.hpp"

namespace fringe::psv {

std::unique_ptr<Kernel> make_kernel();

}  // namespace fringe::psv
