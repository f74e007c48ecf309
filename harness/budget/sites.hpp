// What the trace, the samples and the model of the core say of each instruction that ran.
#pragma once

#include <map>
#include <optional>

#include "harness/budget/register_samples.hpp"
#include "harness/budget/trace.hpp"

namespace fringe::budget {

// Counts and times are for one pass, on all threads.
struct Site {
  const Instruction* instruction = nullptr;
  double count = 0;

  double sampled_s = 0;  // At work, with this as the next instruction.
  double marked_s = 0;   // Likewise, but in a reduction or a wait that the code has marked.
  double addresses = 0;  // Of its own, that samples' registers gave.
  double split_addresses = 0;
  std::map<std::size_t, int> arrays{};  // How many of those fell into each.

  double core_s = 0;    // If every branch were predicted, and every access hit the first cache.
  double branch_s = 0;  // What mispredictions add.
  double mispredictions = 0;
  double expected_s = 0;  // What the model expects of `sampled_s`.

  double split_share() const { return addresses > 0 ? split_addresses / addresses : 0; }
};

using Sites = std::map<std::uint64_t, Site>;  // By address.

Sites sites_of(const Trace& trace, int passes);

// The instruction that ends where `site` starts, if it ran.
const Site* site_before(const Sites& sites, std::uint64_t address);

// Calls use(site, address) for the accesses near the sample whose registers still, or already,
// point into their array.
void for_accesses_near(const Sample& sample, Sites& sites,
                       const std::function<void(Site&, std::uint64_t)>& use);

}  // namespace fringe::budget
