#include "kernels/python/interpreter.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "fringe/error.hpp"
#include "support/installation.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fringe::python {
namespace {

using Answer = const char* (*)(const char*);

// Prints the interpreter's path and its library's.
constexpr const char* probe = R"(
import os, sysconfig
folder, version = sysconfig.get_config_vars("LIBDIR", "LDVERSION")
print(sys.executable, os.path.join(folder, f"libpython{version}.so.1.0"), sep="\n")
)";

// Only five functions of the stable interface are called, so any version of the library serves.
Answer start() {
  const std::vector<std::string> paths =
      split(trim(find_python("a plug-in in Python", {"numpy"}, probe).output), '\n');
  // Extension modules look for the interpreter's functions among the global ones.
  void* const library = dlopen(paths.at(1).c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) {
    throw InputError(
        std::string("a plug-in in Python needs the interpreter's library: ") + dlerror() +
        "; install it (Debian: python3-dev), or name another Python in FRINGEBENCH_PYTHON");
  }
  const auto call = [&]<class Result = void, class... Arguments>(const char* name,
                                                                 Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library, name))(arguments...);
  };
  // The program's name tells it which virtual environment it is in.
  static const wchar_t* const name = call.operator()<wchar_t*>("Py_DecodeLocale", paths[0].c_str(),
                                                               static_cast<std::size_t*>(nullptr));
  call("Py_SetProgramName", name);
  call("Py_InitializeEx", 0);
  Answer answer = nullptr;
  const std::string code = "import sys\nsys.dont_write_bytecode = True\nsys.path.insert(0, " +
                           nlohmann::json(shipped("python").string()).dump() +
                           ")\nimport fringebench.embedded\nfringebench.embedded.publish(" +
                           std::to_string(reinterpret_cast<std::uintptr_t>(&answer)) + ")\n";
  call("PyRun_SimpleString", code.c_str());
  call("PyEval_SaveThread");
  if (answer == nullptr) throw InputError(paths[0] + ": could not load the package for plug-ins");
  return answer;
}

}  // namespace

nlohmann::json ask(const nlohmann::json& request) {
  static const Answer answer = start();
  const nlohmann::json reply = nlohmann::json::parse(answer(request.dump().c_str()));
  if (reply.contains("unsuited")) throw Unsuited(reply["unsuited"].get<std::string>());
  if (reply.contains("error")) throw InputError(reply["error"].get<std::string>());
  return reply["result"];
}

}  // namespace fringe::python
