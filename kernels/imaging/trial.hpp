// One pass of the kernel `imaging`: what `image` does, from the files to an image on the disk.
#pragma once

#include "jobs/image.hpp"

namespace fringe::imaging {

// A variant of `imaging`. It names a gridder and a transform.
struct Recipe final : Variant {
  Recipe(const VariantInfo& its_gridder, bool is_dense)
      : gridder(its_gridder), dense_fft(is_dense) {}

  const VariantInfo& gridder;
  bool dense_fft;
};

// `folder` holds vis.h5, for w-projection wkern.h5, and the FFT kernel's case. The image goes
// there.
std::unique_ptr<Trial> make_trial(const fs::path& folder, std::unique_ptr<Variant> variant,
                                  const Settings& settings);

}  // namespace fringe::imaging
