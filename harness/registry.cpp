#include "fringe/registry.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "device/device.hpp"
#include "fringe/error.hpp"
#include "harness/common_parameters.hpp"
#include "harness/plugins.hpp"
#include "support/files.hpp"
#include "support/installation.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

// The number in the name of FRINGE_REGISTER's entry point.
constexpr int interface_version = 2;

std::vector<RegisterFunction>& builtins() {
  static std::vector<RegisterFunction> functions;
  return functions;
}

void check_name(std::string_view what, const std::string& name, std::set<std::string>& taken) {
  if (name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    throw InputError(fmt::format(
        "the {} name '{}' may hold only lower-case letters, digits, '-' and '_'", what, name));
  }
  if (!taken.insert(name).second) {
    throw InputError(fmt::format("the {} name '{}' is taken; choose another", what, name));
  }
}

void check_parameters(const std::vector<Parameter>& inherited, const std::vector<Parameter>& own) {
  std::set<std::string> taken{"variant"};  // Sweeps use it in exclusions.
  for (const auto* list : {&common_parameters(), &inherited, &own}) {
    for (const Parameter& parameter : *list) {
      check_name("parameter", parameter.name, taken);
      parameter.accept(parameter.default_value);
    }
  }
}

}  // namespace

void Registry::add(std::unique_ptr<Kernel> kernel) {
  std::set<std::string> taken;
  for (const auto& known : kernels_) taken.insert(known->info().name);
  check_name("kernel", kernel->info().name, taken);
  check_parameters({}, kernel->info().parameters);
  kernels_.push_back(std::move(kernel));
}

void Registry::add(VariantInfo variant) {
  std::set<std::string> taken{"all", "default"};
  for (const VariantInfo* known : variants(variant.kernel)) taken.insert(known->name);
  check_name("variant", variant.name, taken);
  if (std::ranges::count(variant.parameters, "ranks", &Parameter::name) > 0)
    throw InputError("the parameter name 'ranks' is taken; choose another");
  if (variant.distributed)
    variant.parameters.emplace_back(ranks_parameter()).default_value =
        std::int64_t{variant.default_ranks};
  check_parameters(kernel(variant.kernel).info().parameters, variant.parameters);
  if (!variant.create) throw InputError("the variant '" + variant.name + "' cannot be created");
  if (variant.backend != "cpu" && device_of(variant.backend) == nullptr) {
    throw InputError(fmt::format("the variant '{}' needs the back end '{}', which this build lacks",
                                 variant.name, variant.backend));
  }
  // An empty output has an error of 1, and must never pass.
  if (variant.tolerance && !(*variant.tolerance >= 0 && *variant.tolerance < 1)) {
    throw InputError("the tolerance of '" + variant.name + "' must be at least 0 and below 1");
  }
  variants_.push_back(std::move(variant));
}

const Kernel& Registry::kernel(std::string_view name) const {
  std::vector<std::string> known;
  for (const auto& kernel : kernels_) {
    if (kernel->info().name == name) return *kernel;
    known.push_back(kernel->info().name);
  }
  throw InputError(unknown_name("kernel", name, known));
}

const VariantInfo& Registry::variant(std::string_view kernel_name, std::string_view name) const {
  if (name == "default") name = kernel(kernel_name).info().default_variant;
  std::vector<std::string> known{"default"};
  for (const VariantInfo* variant : variants(kernel_name)) {
    if (variant->name == name) return *variant;
    known.push_back(variant->name);
  }
  for (const Backend& backend : device_backends) {
    if (device_of(backend.name) == nullptr && name.starts_with(backend.name))
      throw InputError(fmt::format("there is no variant '{}': {}", name, backend.why_not_built));
  }
  throw InputError(unknown_name("variant", name, known));
}

std::vector<const Kernel*> Registry::kernels() const {
  std::vector<const Kernel*> all(kernels_.size());
  std::ranges::transform(kernels_, all.begin(), [](const auto& kernel) { return kernel.get(); });
  return all;
}

std::vector<const VariantInfo*> Registry::variants(std::string_view kernel_name) const {
  std::vector<const VariantInfo*> found;
  for (const VariantInfo& variant : variants_) {
    if (variant.kernel == kernel_name) found.push_back(&variant);
  }
  std::ranges::sort(
      found, {}, [](const VariantInfo* v) { return std::pair(v->name != "reference", v->name); });
  return found;
}

bool enlist_builtin(RegisterFunction function) noexcept {
  builtins().push_back(function);
  return true;
}

void add_builtins(Registry& registry) {
  for (const RegisterFunction function : builtins()) function(registry);
}

namespace {

// Loading without binding succeeds even if the plug-in calls functions that this version lacks.
void require_compatible(const fs::path& path) {
  constexpr int last_version = 99;
  const std::unique_ptr<void, int (*)(void*)> library(
      dlopen(fs::absolute(path).c_str(), RTLD_LAZY | RTLD_LOCAL), dlclose);
  if (!library) return;
  const auto has_entry = [&](int version) {
    return dlsym(library.get(), fmt::format("fringe_plugin_v{}", version).c_str()) != nullptr;
  };
  for (int version = 0; version <= last_version && !has_entry(interface_version); ++version) {
    if (!has_entry(version)) continue;
    throw InputError(fmt::format(
        "{}: was built for version {} of the plug-in interface, and this program has version {}; "
        "compile it again, with FRINGE_REGISTER from this program's headers",
        path.string(), version, interface_version));
  }
  const auto* layout = static_cast<std::size_t*>(dlsym(library.get(), "fringe_plugin_layout"));
  if (layout != nullptr && *layout != library_layout) {
    throw InputError(path.string() +
                     ": was built with another standard library, or its debug mode; build it "
                     "with this program's compiler and headers");
  }
}

std::map<const VariantInfo*, fs::path>& plugins_of_variants() {
  static std::map<const VariantInfo*, fs::path> paths;
  return paths;
}

void run_plugin(Registry& registry, const fs::path& path) {
  require_file(path);
  if (path.extension() == ".py") {
    return python_module.function<void(Registry&, const fs::path&)>("fringe_load_python")(registry,
                                                                                          path);
  }
  // Never closed: the registry keeps its functions.
  void* library = dlopen(fs::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  const std::string fault = library == nullptr ? dlerror() : "";
  require_compatible(path);
  if (library == nullptr)
    throw InputError(fmt::format("{}: cannot be loaded as a plug-in: {}", path.string(), fault));
  const auto entry = reinterpret_cast<RegisterFunction>(
      dlsym(library, fmt::format("fringe_plugin_v{}", interface_version).c_str()));
  if (entry == nullptr) {
    throw InputError(path.string() +
                     ": has no entry point; use FRINGE_REGISTER and "
                     "build it against this version's headers");
  }
  try {
    entry(registry);
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace

void load_plugin(Registry& registry, const fs::path& path) {
  const auto note_new_variants = [&](const fs::path& origin) {
    for (const Kernel* kernel : registry.kernels()) {
      for (const VariantInfo* variant : registry.variants(kernel->info().name))
        plugins_of_variants().emplace(variant, origin);
    }
  };
  note_new_variants({});
  run_plugin(registry, path);
  note_new_variants(path);
}

std::optional<fs::path> plugin_of(const VariantInfo& variant) {
  const auto found = plugins_of_variants().find(&variant);
  return found == plugins_of_variants().end() || found->second.empty()
             ? std::nullopt
             : std::optional(found->second);
}

}  // namespace fringe
