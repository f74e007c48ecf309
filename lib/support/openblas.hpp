#pragma once

namespace fringe {

// A handle for dlsym(), or null. The library is kept to one thread, because it would start a team
// of its own. If it is older than the processor and has fallen back on its SSE3 kernels, it is
// given the widest that the processor runs, unless OPENBLAS_CORETYPE is set.
void* load_openblas(const char* path);

}  // namespace fringe
