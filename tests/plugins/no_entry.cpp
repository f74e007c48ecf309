// A plug-in for another version of the interface.
extern "C" void fringe_plugin_v0() {}
