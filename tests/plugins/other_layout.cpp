// A plug-in whose containers have another size than the program's.
#include <cstddef>
#include <cstdlib>

extern "C" const std::size_t fringe_plugin_layout = 1;
extern "C" void fringe_plugin_v2() { std::abort(); }
