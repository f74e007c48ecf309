#include "kernels/common/typed_kernel.hpp"

#include <cxxabi.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <cmath>

#include "fringe/error.hpp"

namespace fringe {

void refuse_interface(const std::type_info& interface) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(interface.name(), nullptr, nullptr, nullptr), std::free);
  throw InputError(fmt::format("a variant of this kernel must derive from {}", name.get()));
}

void keep_worse(Check& worst, const Check& other, const std::string& when) {
  if (std::isnan(worst.error) || other.error <= worst.error) return;
  const bool was_plain = is_plain_fault(worst);
  worst.error = other.error;
  if (!was_plain) worst.worst = when + ": " + other.worst;
}

std::vector<fs::path> KernelBase::data_files(const Settings& /*settings*/,
                                             const fs::path& data) const {
  throw InputError(fmt::format("{}: the kernel {} generates its inputs; leave the data out{}{}",
                               data.string(), info_.name, other_remedy_.empty() ? "" : ", or ",
                               other_remedy_));
}

void store_arrays(const fs::path& folder, const std::vector<std::span<const std::byte>>& arrays) {
  double bytes = 0;
  for (const auto& array : arrays) bytes += static_cast<double>(array.size());
  require_disk(folder, bytes, "the cached inputs and their reference answer");
  const File file(folder / "arrays.bin", O_WRONLY | O_CREAT | O_TRUNC);
  for (const auto& array : arrays) file.write_at(file.size(), array);
  // Writing back later would disturb the measurements.
  file.sync();
}

StoredArrays::StoredArrays(const fs::path& folder) : file_(folder / "arrays.bin", O_RDONLY) {}

}  // namespace fringe
