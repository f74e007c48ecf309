#include "support/installation.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "fringe/error.hpp"

namespace fringe {

fs::path installation_folder() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path();
}

fs::path shipped(const std::string& name) {
  fs::path path = installation_folder() / "share/fringebench" / name;
  if (fs::exists(path)) return path;
  throw InputError(path.string() + " is missing; run the program from its build or install folder");
}

fs::path own_or_shipped(const fs::path& path, const std::string& folder,
                        const std::string& extension) {
  std::error_code ignored;
  if (path.is_absolute() || fs::exists(path, ignored)) return path;
  const fs::path share = installation_folder() / "share/fringebench";
  fs::path name = path;
  if (!name.has_extension()) name += extension;
  for (const fs::path& found : {share / folder / name, share / name}) {
    if (fs::is_regular_file(found, ignored)) return found;
  }
  return path;
}

fs::path Module::path() const {
  return installation_folder() / "lib/fringebench" / (std::string(name) + ".so");
}

std::optional<std::string> Module::why_missing() const {
  if (fs::exists(path())) return std::nullopt;
  return fmt::format("{} needs {}, which this build lacks; install it and build again", purpose,
                     library);
}

void* Module::address_of(const char* symbol) const {
  if (const auto reason = why_missing()) throw InputError(*reason);
  // Never closed: its objects and exceptions outlive the call.
  void* const handle = dlopen(path().c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const address = handle != nullptr ? dlsym(handle, symbol) : nullptr;
  if (address == nullptr) throw InputError(fmt::format("{} failed: {}", purpose, dlerror()));
  return address;
}

}  // namespace fringe
