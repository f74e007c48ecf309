// The F stage on the CPU, for a batch of blocks at a time.
#pragma once

#include <memory>

#include "fringe/isa.hpp"
#include "kernels/correlator/correlator.hpp"

namespace fringe::correlator {

// Real is float or double. It runs on the OpenMP team of the moment. Throws InputError.
template <class Real>
std::unique_ptr<Channeliser> make_channeliser(const Problem& problem, Isa isa,
                                              const CorrelatorOptions& options);

}  // namespace fringe::correlator
