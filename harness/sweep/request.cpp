#include "harness/sweep/request.hpp"

#include <fmt/format.h>

#include "fringe/error.hpp"
#include "harness/records/provenance.hpp"
#include "support/text.hpp"

namespace fringe {

void SweepRequest::apply_to(Sweep& sweep) const {
  if (!data.empty()) sweep.data = data;
  if (repetitions) sweep.repetitions = repetitions;
  if (const int count = sweep.repetitions.value_or(1);
      count < 1 || count > Sweep::max_repetitions) {
    throw InputError(fmt::format("--repetitions must be from 1 to {}", Sweep::max_repetitions));
  }
  if (!(timeout_s > 0)) throw InputError("--timeout must be a positive number of seconds");
  if (!max_memory.empty()) parse_bytes(max_memory);
  parse_labels(labels);
}

void SweepRequest::require_out() const {
  if (!dry_run && out.empty()) throw InputError("--out is required; name a folder for the results");
}

}  // namespace fringe
