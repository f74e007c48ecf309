// What the harness calls of support/gpu.hpp, in a program that has no CUDA.
#include <stdexcept>

#include "support/gpu.hpp"

namespace fringe::gpu {
namespace {

constexpr const char* reason = "the build found no CUDA toolkit, or was told not to use one";

}  // namespace

std::optional<std::string> why_not_built() { return reason; }
std::optional<std::string> why_unavailable() { return reason; }
const Device& device() { throw std::logic_error(reason); }
Rates measure_rates() { throw std::logic_error(reason); }
double energy_j() { throw std::logic_error(reason); }

Range::Range(const char* /*name*/) {}
Range::~Range() = default;

}  // namespace fringe::gpu
