// How this program was built. cmake/BuildInfo.cmake writes the definition.
#pragma once

namespace fringe {

// Whatever the build could not find out is empty.
struct BuildInfo {
  const char* version;
  const char* compiler;
  const char* flags;
  const char* libraries;  // "name=version,name=version"
  const char* openblas;   // The library's path.
  const char* mpirun;     // The program's path.
  const char* commit;
  const char* diff;  // Of the source against that commit.
};

extern const BuildInfo build_info;

}  // namespace fringe
