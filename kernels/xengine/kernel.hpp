// The correlator's cross-multiplication, as the harness sees it.
#pragma once

#include <memory>

#include "fringe/kernel.hpp"

namespace fringe::xengine {

std::unique_ptr<Kernel> make_kernel();

}  // namespace fringe::xengine
