// Where kernels and variants announce themselves, from the tree or from a plug-in.
#pragma once

#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "fringe/kernel.hpp"

namespace fringe {

class Registry {
 public:
  // Both throw InputError if a name is taken or malformed. Names hold lower-case letters, digits,
  // '-' and '_'. A variant's kernel must have been added first.
  void add(std::unique_ptr<Kernel> kernel);
  void add(VariantInfo variant);

  // Both throw InputError, with a suggestion, for an unknown name. "default" names a variant too.
  const Kernel& kernel(std::string_view name) const;
  const VariantInfo& variant(std::string_view kernel, std::string_view name) const;

  std::vector<const Kernel*> kernels() const;
  // `reference` first, then by name.
  std::vector<const VariantInfo*> variants(std::string_view kernel) const;

 private:
  std::vector<std::unique_ptr<Kernel>> kernels_;
  std::deque<VariantInfo> variants_;
};

// Differs if a plug-in is built with another standard library, or with its debug mode.
constexpr std::size_t library_layout = sizeof(VariantInfo);

using RegisterFunction = void (*)(Registry&);

// Remembers `function` for the program's start. Use FRINGE_REGISTER instead.
bool enlist_builtin(RegisterFunction function) noexcept;
// Runs every function that was so remembered.
void add_builtins(Registry& registry);

}  // namespace fringe

// Opens the function that registers a file's variants:
//
//   FRINGE_REGISTER(registry) { registry.add(fringe::gridder<MyGridder>({...})); }
//
// In the tree it runs at start-up. Elsewhere it is the plug-in's one entry point, and the number in
// its name is the version of the binary interface.
#ifdef FRINGE_BUILTIN
#define FRINGE_REGISTER(registry) FRINGE_REGISTER_AS(registry, FRINGE_NUMBERED(__COUNTER__))
#define FRINGE_NUMBERED(number) FRINGE_JOINED(fringe_register_, number)
#define FRINGE_JOINED(first, second) first##second
#define FRINGE_REGISTER_AS(registry, name)                            \
  static void name(::fringe::Registry&);                              \
  [[maybe_unused]] static const bool FRINGE_JOINED(name, _enlisted) = \
      ::fringe::enlist_builtin(name);                                 \
  static void name(::fringe::Registry&(registry))
#else
#define FRINGE_REGISTER(registry)                                                            \
  extern "C" __attribute__((visibility("default"))) const std::size_t fringe_plugin_layout = \
      ::fringe::library_layout;                                                              \
  extern "C" __attribute__((visibility("default"))) void fringe_plugin_v2(                   \
      ::fringe::Registry&(registry))
#endif
