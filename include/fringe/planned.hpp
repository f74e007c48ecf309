// What a program from `fringebench plan --emit` needs of the library. It is valid C++17, for nvcc.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace fringe::planned {

// Holds the kernels and the FIFOs. Elements are numbered cores first, then the GPU, and each has a
// thread of its own.
class Runtime {
 public:
  virtual ~Runtime() = default;
  // `actor` is a place in Program::actors. Its firings count from 0 in each iteration.
  virtual void fire(int actor, std::int64_t firing, int element) = 0;
  virtual void finish_task(int element) = 0;
  // Returns when `element` has finished so many tasks of this iteration.
  virtual void wait_for(int element, std::int64_t tasks) = 0;
  // If not, the actors of the GPU run their CPU variants.
  virtual bool has_device() const = 0;
};

struct Actor {
  std::string name;
  int cluster = 0;  // The actors of a cluster take turns on one element, a firing at a time.
  bool on_gpu = false;
};

struct Program {
  std::string pipeline;
  std::map<std::string, std::int64_t> parameters;
  std::vector<Actor> actors;
  int cores = 1;
  int gpus = 0;
  // One element's part of an iteration.
  std::function<void(Runtime&, int element)> run_list;
};

// Reads the command line, runs every iteration and writes the output. Returns the exit status.
int run(const Program& program, int argc, char** argv);

}  // namespace fringe::planned
