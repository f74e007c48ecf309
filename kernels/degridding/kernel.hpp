// Running a degridder, for the harness and for `degrid`.
#pragma once

#include <memory>

#include "fringe/degridding.hpp"
#include "kernels/common/typed_kernel.hpp"

namespace fringe::degridding {

// `variant` as a degridder that can take Aw-projection if `has_beams`. Throws InputError if a
// plug-in registered something else as a degridder.
std::unique_ptr<Degridder> as_degridder(std::unique_ptr<Variant> variant, bool has_beams);

// Sets these tiles of `to`, in either precision and storage, to `factor` times those of `from`.
// REQUIRES: `from` is in double, and both have the tiles.
void copy_tiles(const Grid& from, std::span<const std::uint32_t> tiles, Complex factor, Grid& to);

}  // namespace fringe::degridding
