// A gridder bound to visibilities whose grid is known.
#pragma once

#include "kernels/uv/stored_case.hpp"

namespace fringe::gridding {

std::unique_ptr<Trial> make_trial(uv::Case inputs, std::unique_ptr<Variant> variant,
                                  const Settings& settings);

}  // namespace fringe::gridding
