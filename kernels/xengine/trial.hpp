// An X-engine variant bound to samples whose visibilities are known.
#pragma once

#include <cstdint>
#include <memory>

#include "fringe/buffer.hpp"
#include "fringe/xengine.hpp"

namespace fringe::xengine {

struct Case {
  XShape shape;
  Buffer<std::int8_t> samples;
  Buffer<std::int64_t> expected;
};

// Throws InputError if `variant` is no XEngine of the precision in `settings`, or if its arrays do
// not fit in memory. Nibbles are the upper four bits of each part, and get their own answer.
std::unique_ptr<Trial> make_trial(Case inputs, std::unique_ptr<Variant> variant,
                                  const Settings& settings);

}  // namespace fringe::xengine
