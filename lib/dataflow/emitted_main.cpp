// The command line of the programs from `plan --emit`.
#include <fmt/format.h>
#include <getopt.h>

#include <array>
#include <cmath>

#include "dataflow/executor.hpp"
#include "dataflow/planned_job.hpp"
#include "kernels/all_kernels.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace fringe::dataflow {
namespace {

constexpr const char* usage =
    "usage: planned --out OUT.h5 [--force] [[--rate HZ] [--delays FILE --lo HZ] FILE.vdif...]";

// Nothing if the user asks for help.
std::optional<jobs::CorrelatorFiles> parse(int argc, char** argv) {
  constexpr std::array<option, 7> options{{{"out", required_argument, nullptr, 'o'},
                                           {"rate", required_argument, nullptr, 'r'},
                                           {"delays", required_argument, nullptr, 'd'},
                                           {"lo", required_argument, nullptr, 'l'},
                                           {"force", no_argument, nullptr, 'f'},
                                           {"help", no_argument, nullptr, 'h'}}};
  jobs::CorrelatorFiles io;
  for (int key = 0; (key = getopt_long(argc, argv, "h", options.data(), nullptr)) != -1;) {
    if (key == 'h') return std::nullopt;
    if (key == 'f') {
      io.force = true;
      continue;
    }
    if (key == '?' || *optarg == '\0') throw InputError(usage);
    if (key == 'o' || key == 'd') {
      (key == 'o' ? io.out : io.delays) = optarg;
      continue;
    }
    const std::optional<double> hz = parse_number(optarg);
    if (!hz) throw InputError(fmt::format("'{}' is no number; {}", optarg, usage));
    (key == 'r' ? io.rate_hz : io.lo_hz) = hz;
  }
  io.files.assign(argv + optind, argv + argc);
  if (io.out.empty()) throw InputError(usage);
  return io;
}

void run_emitted(const planned::Program& program, const jobs::CorrelatorFiles& io) {
  if (program.pipeline == "correlator" && io.files.empty())
    throw InputError(fmt::format("give a recording; {}", usage));
  const std::unique_ptr<Registry> registry = builtin_registry();
  PlannedJob job(io, *registry);
  const auto pipeline = make_pipeline(program.pipeline, program.parameters, job.voltages());
  job.start(program);
  Executor executor(program, *pipeline, job.chooser(), job.has_device());
  executor.reset();
  const double seconds = seconds_of([&] { executor.run_lists(); });
  job.finish(*pipeline);
  fmt::print("{}: {:.0f} iterations in {}\n", program.pipeline, std::ceil(pipeline->iterations()),
             with_prefix(seconds, "s"));
}

}  // namespace
}  // namespace fringe::dataflow

int fringe::planned::run(const Program& program, int argc, char** argv) try {
  if (const std::optional<jobs::CorrelatorFiles> io = dataflow::parse(argc, argv)) {
    dataflow::run_emitted(program, *io);
  } else {
    fmt::print("{}\n", dataflow::usage);
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "planned: {}\n", error.what());
  return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
}
