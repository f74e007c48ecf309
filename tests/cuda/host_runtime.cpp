// support/gpu.hpp on the host's heap, where AddressSanitizer sees every access. It books no time.
#include <cstdlib>
#include <cstring>
#include <vector>

#include "fringe/error.hpp"
#include "support/gpu.hpp"
#include "support/gpu_streams.hpp"

namespace fringe::gpu {
namespace {

class AtOnce final : public Uploader, public Laps {
  std::uint8_t* next(std::size_t bytes) override {
    bytes_ = std::vector<std::uint8_t>(bytes, 0xa5);
    return bytes_.data();
  }
  const std::uint8_t* send() override { return bytes_.data(); }
  void mark(int /*account*/) override {}
  void settle(std::span<double> /*seconds*/) override {}

  std::vector<std::uint8_t> bytes_;
};

}  // namespace

std::unique_ptr<Uploader> make_uploader() { return std::make_unique<AtOnce>(); }
std::unique_ptr<Laps> make_laps() { return std::make_unique<AtOnce>(); }

std::optional<std::string> why_not_built() { return std::nullopt; }
std::optional<std::string> why_unavailable() { return std::nullopt; }

const Device& device() {
  static const Device host{.name = "the host, standing in for a GPU",
                           .multiprocessors = 2,
                           .shared_bytes = std::size_t{163} << 10,
                           .memory_bytes = std::size_t{1} << 30};
  return host;
}

void timed(const std::function<void()>& launches) { launches(); }

void* allocate(double bytes, std::string_view purpose) {
  if (bytes > static_cast<double>(device().memory_bytes))
    throw InputError(std::string(purpose) + " would take more than the device has");
  return bytes == 0 ? nullptr : std::calloc(static_cast<std::size_t>(bytes), 1);
}

void release(void* memory) noexcept { std::free(memory); }

void upload(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

void download(void* to, const void* from, std::size_t bytes) { upload(to, from, bytes); }

void fill(void* memory, unsigned char byte, std::size_t bytes) {
  if (bytes > 0) std::memset(memory, byte, bytes);
}

Range::Range(const char* /*name*/) {}
Range::~Range() = default;

Rates measure_rates() { throw std::logic_error("the host has no rates of a GPU"); }
double energy_j() { throw std::runtime_error("the host has no GPU to count energy"); }

}  // namespace fringe::gpu
