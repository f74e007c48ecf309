#include "harness/budget/sites.hpp"

#include <algorithm>
#include <bitset>

namespace fringe::budget {
namespace {

constexpr int reach_instructions = 48;
using Registers = std::bitset<register_count>;

// A register that is only stepped stays in its array.
void add_overwritten(const Instruction& instruction, Registers& lost) {
  for (const Register result : instruction.results) {
    const auto sources =
        std::ranges::count_if(instruction.sources, [](Register each) { return each != 0; });
    const bool is_stepped = instruction.loads == 0 && instruction.unit == Unit::integer &&
                            sources == 1 && instruction.sources[0] == result;
    if (result != 0 && !is_stepped) lost.set(result);
  }
}

std::optional<std::uint64_t> address_in(const Instruction& instruction, const Sample& sample,
                                        const Registers& lost) {
  const auto value = [&](Register name) {
    return name >= first_general && name < first_vector ? sample.general.at(name - first_general)
                                                        : 0;
  };
  if (instruction.loads + instruction.stores == 0 || instruction.is_relative ||
      lost[instruction.base] || lost[instruction.index])
    return std::nullopt;
  return value(instruction.base) + instruction.scale * value(instruction.index) +
         instruction.displacement;
}

}  // namespace

Sites sites_of(const Trace& trace, int passes) {
  Sites sites;
  for (std::size_t n = 0; n < trace.counts.size(); ++n) {
    for (const Instruction& instruction : trace.counts[n] > 0 ? trace.code->blocks()[n] : Block())
      sites.try_emplace(instruction.address, Site{&instruction}).first->second.count +=
          trace.counts[n] / passes;
  }
  return sites;
}

const Site* site_before(const Sites& sites, std::uint64_t address) {
  const auto next = sites.lower_bound(address);
  if (next == sites.begin()) return nullptr;
  const Site& site = std::prev(next)->second;
  const Instruction& found = *site.instruction;
  const bool falls_through = found.flow == Flow::onward || found.flow == Flow::branch;
  return falls_through && found.address + found.length == address ? &site : nullptr;
}

void for_accesses_near(const Sample& sample, Sites& sites,
                       const std::function<void(Site&, std::uint64_t)>& use) {
  const auto here = sites.find(sample.next_instruction);
  if (here == sites.end()) return;
  const auto visit = [&](Site& site, const Registers& lost) {
    if (const auto address = address_in(*site.instruction, sample, lost)) use(site, *address);
  };
  Registers lost;
  auto at = here;
  for (int n = 0; n < reach_instructions && at != sites.end(); ++n, ++at) {
    visit(at->second, lost);
    add_overwritten(*at->second.instruction, lost);
    if (at->second.instruction->flow != Flow::onward) break;
  }
  lost.reset();
  at = here;
  for (int n = 0; n < reach_instructions && site_before(sites, at->first) != nullptr; ++n) {
    --at;
    add_overwritten(*at->second.instruction, lost);
    visit(at->second, lost);
  }
}

}  // namespace fringe::budget
