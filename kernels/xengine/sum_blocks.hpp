// Long integrations are summed in blocks of spectra, and the blocks' sums are added in the output.
#pragma once

#include <cstdint>
#include <type_traits>

namespace fringe::xengine {

// An int8 term reaches 2¹⁵, so a block's sum fits in 32 bits. A float sum loses a rounding a term.
template <class Sample>
constexpr int block_spectra = std::is_same_v<Sample, std::int8_t> ? 32768 : 2048;

}  // namespace fringe::xengine
