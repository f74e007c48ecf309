// A degridder bound to a grid whose visibilities are known.
#pragma once

#include "kernels/uv/stored_case.hpp"

namespace fringe::degridding {

std::unique_ptr<Trial> make_trial(uv::Case inputs, std::unique_ptr<Variant> variant,
                                  const Settings& settings);

}  // namespace fringe::degridding
