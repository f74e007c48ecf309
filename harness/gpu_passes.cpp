#include "harness/gpu_passes.hpp"

#include <algorithm>
#include <stdexcept>

#include "support/stopwatch.hpp"

namespace fringe {
namespace {

// The device's count of energy advances only every 20 to 100 ms.
constexpr double energy_run_s = 1;

void add_energy(Trial& trial, double kernel_s, std::vector<Counter>& counters) {
  Counter energy{"gpu_energy", std::nullopt, "J"};
  Counter power{"gpu_power", std::nullopt, "W"};
  const int repeats = static_cast<int>(std::clamp(energy_run_s / kernel_s + 1, 1.0, 1e6));
  gpu::Ledger& book = gpu::ledger();
  try {
    gpu::energy_j();
  } catch (const std::runtime_error& error) {
    energy.reason = error.what();
  }
  if (energy.reason.empty()) {
    trial.reset();
    book = {.energy_repeats = repeats};
    trial.run();
    if (book.energy_j > 0) {
      energy.value = book.energy_j / repeats;
      power.value = book.energy_j / book.kernel_s;
    } else {
      energy.reason = "the device's count of energy did not advance";
    }
    book = {};
  }
  power.reason = energy.reason;
  counters.insert(counters.end(), {energy, power});
}

}  // namespace

std::vector<Counter> gpu_counters(Trial& trial, const gpu::Ledger& prepared) {
  trial.reset();
  gpu::ledger() = {};
  const double whole_s = seconds_of([&] { trial.run(); });
  const gpu::Ledger pass = gpu::ledger();
  std::vector<Counter> counters{
      {"whole_pass_seconds", whole_s, "s"},
      {"upload_seconds", pass.upload_s, "s"},
      {"download_seconds", pass.download_s, "s"},
      {"uploaded_bytes", pass.uploaded_bytes, "B"},
      {"downloaded_bytes", pass.downloaded_bytes, "B"},
      {"allocation_seconds", prepared.allocation_s + pass.allocation_s, "s"},
      {"allocated_bytes", prepared.allocated_bytes + pass.allocated_bytes, "B"}};
  add_energy(trial, pass.kernel_s, counters);
  return counters;
}

}  // namespace fringe
