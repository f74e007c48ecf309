// W-projection with a tapered table, on a gridder and a degridder that are registered.
#pragma once

#include "fringe/registry.hpp"

namespace fringe::wide_field {

// A WideFieldImager in the precision of `settings`. The gridder and the degridder take their
// parameters from the settings of prepare(), or else their defaults.
std::unique_ptr<Variant> make_projection(const VariantInfo& gridder, const VariantInfo& degridder,
                                         const Settings& settings);

}  // namespace fringe::wide_field
