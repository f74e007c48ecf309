#include "harness/worker/device_passes.hpp"

#include <algorithm>
#include <stdexcept>

#include "support/stopwatch.hpp"

namespace fringe {
namespace {

// The device's count of energy advances only every 20 to 100 ms, which is then at most 3 %.
constexpr double energy_run_s = 3;

void add_energy(Trial& trial, Device& device, double kernel_s, std::vector<Counter>& counters) {
  Counter energy{"gpu_energy", std::nullopt, "J"};
  Counter power{"gpu_power", std::nullopt, "W"};
  const int repeats = static_cast<int>(std::clamp(energy_run_s / kernel_s + 1, 1.0, 1e6));
  Ledger& ledger = device.ledger;
  try {
    device.energy_j();
  } catch (const std::runtime_error& error) {
    energy.reason = error.what();
  }
  if (energy.reason.empty()) {
    trial.reset();
    ledger = {.energy_repeats = repeats};
    trial.run();
    if (ledger.energy_j > 0) {
      energy.value = ledger.energy_j / repeats;
      power.value = ledger.energy_j / ledger.kernel_s;
    } else {
      energy.reason = "the device's count of energy did not advance";
    }
    ledger = {};
  }
  power.reason = energy.reason;
  counters.insert(counters.end(), {energy, power});
}

}  // namespace

std::vector<Counter> device_counters(Trial& trial, Device& device, const Ledger& prepared) {
  trial.reset();
  device.ledger = {};
  const double whole_s = seconds_of([&] { trial.run(); });
  const Ledger pass = device.ledger;
  std::vector<Counter> counters{
      {"whole_pass_seconds", whole_s, "s"},
      {"upload_seconds", pass.upload_s, "s"},
      {"download_seconds", pass.download_s, "s"},
      {"uploaded_bytes", pass.uploaded_bytes, "B"},
      {"downloaded_bytes", pass.downloaded_bytes, "B"},
      {"allocation_seconds", prepared.allocation_s + pass.allocation_s, "s"},
      {"allocated_bytes", prepared.allocated_bytes + pass.allocated_bytes, "B"}};
  add_energy(trial, device, pass.kernel_s, counters);
  return counters;
}

}  // namespace fringe
