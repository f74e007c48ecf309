// Reads the parts of a file in several processes at once. The HDF5 library serves one thread at a
// time, so only processes can share the work; they also turn a crash on a damaged file into an
// error.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "model/visibilities.hpp"

namespace fringe {

// Yields the blocks of one part.
using PartReader = std::function<void(std::size_t part, const BlockVisitor&)>;

// Each of `processes` forked children calls open() once and reads its share of the parts. The
// caller visits their blocks in the order of the parts while the children read ahead: each to the
// end of its part, and further until together they hold `ahead_bytes`. An exception in a child is
// thrown here as an InputError. REQUIRES: the reader uses no OpenMP, which does not survive a fork.
void read_in_processes(const std::string& name, std::size_t parts, int processes,
                       std::size_t ahead_bytes, const std::function<PartReader()>& open,
                       const BlockVisitor& visit);

}  // namespace fringe
