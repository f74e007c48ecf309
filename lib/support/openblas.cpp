#include "support/openblas.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <string_view>

namespace fringe {
namespace {

const char* widest_kernels() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) return "SkylakeX";
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "Haswell";
#endif
  return nullptr;
}

void leave_fallback(void* library) {
  const auto name = reinterpret_cast<const char* (*)()>(dlsym(library, "openblas_get_corename"));
  const auto forget = reinterpret_cast<void (*)()>(dlsym(library, "gotoblas_dynamic_quit"));
  const auto choose = reinterpret_cast<void (*)()>(dlsym(library, "gotoblas_dynamic_init"));
  const char* const widest = widest_kernels();
  if (name == nullptr || forget == nullptr || choose == nullptr || widest == nullptr) return;
  if (std::getenv("OPENBLAS_CORETYPE") != nullptr || std::string_view(name()) != "Prescott") return;
  setenv("OPENBLAS_CORETYPE", widest, 1);
  forget();
  choose();
}

}  // namespace

void* load_openblas(const char* path) {
  setenv("OPENBLAS_NUM_THREADS", "1", 1);
  void* library = *path != '\0' ? dlopen(path, RTLD_NOW) : nullptr;
  if (library == nullptr) library = dlopen("libopenblas.so.0", RTLD_NOW);
  if (library != nullptr) leave_fallback(library);
  return library;
}

}  // namespace fringe
