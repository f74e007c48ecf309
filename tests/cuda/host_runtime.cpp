// device/cuda/gpu.hpp on the host's heap, where AddressSanitizer sees every access. It books no
// time.
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "device/cuda/gpu.hpp"
#include "device/cuda/streams.hpp"
#include "device/device.hpp"
#include "fringe/error.hpp"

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

class Host final : public Device {
  std::optional<std::string> why_unavailable() const override { return std::nullopt; }
  std::string name() const override { return properties().name; }
  DeviceCeilings measure_ceilings() const override {
    throw std::logic_error("the host has no rates of a GPU");
  }
  double energy_j() const override {
    throw std::runtime_error("the host has no GPU to count energy");
  }
};

Host stand_in;
const bool has_stand_in = devices().emplace("cuda", &stand_in).second;

}  // namespace

std::unique_ptr<Uploader> make_uploader() { return std::make_unique<AtOnce>(); }
std::unique_ptr<Laps> make_laps() { return std::make_unique<AtOnce>(); }

const Properties& properties() {
  static const Properties host{.name = "the host, standing in for a GPU",
                               .multiprocessors = 2,
                               .shared_bytes = std::size_t{163} << 10,
                               .memory_bytes = std::size_t{1} << 30};
  return host;
}

void timed(const std::function<void()>& launches) { launches(); }

void* allocate(double bytes, std::string_view purpose) {
  if (bytes > static_cast<double>(properties().memory_bytes))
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

}  // namespace fringe::gpu
