// What a command is to the program. Only command.cpp includes the option parser, which is slow to
// compile.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "fringe/registry.hpp"

namespace CLI {
class App;
}

namespace fringe::cli {

enum class Need { optional, required };

class Options {
 public:
  explicit Options(CLI::App& app) : app_(app) {}

  // `names` is like "--out" or "-N,--threads", or a word without dashes for a positional argument.
  // T is a number, text, an optional number or a list of texts. A list option takes one value each
  // time it is given.
  template <class T>
  void add(const std::string& names, const std::string& value_name, T& target,
           const std::string& help, Need need = Need::optional);
  void flag(const std::string& names, bool& target, const std::string& help);

 private:
  CLI::App& app_;
};

struct Context {
  const Registry& registry;
  std::vector<std::filesystem::path> plugins;  // Loaded already.
  int launched_ranks = 1;                      // How many copies of the command mpirun has started.
};

// Runs after parsing, and returns the exit status.
using Action = std::function<int(const Context&)>;

// Each declares its options, and returns what to do with them.
Action list_command(Options& options);
Action machine_command(Options& options);
Action run_command(Options& options);
Action sweep_command(Options& options);
Action report_command(Options& options);
Action generate_command(Options& options);
Action image_command(Options& options);
Action locality_command(Options& options);
Action degrid_command(Options& options);
Action predict_command(Options& options);

// Parses the arguments, loads the plug-ins and runs the command. Throws InputError on bad usage.
int dispatch(int argc, const char* const* argv, Registry& registry);

}  // namespace fringe::cli
