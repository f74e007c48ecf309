#include "harness/common_parameters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fringe/isa.hpp"
#include "harness/worker/mpirun.hpp"

namespace fringe {
namespace {

Parameter threads_parameter() {
  Parameter threads =
      Parameter::integer("threads", 1, 1, 1024,
                         "Threads; 'all' is every hardware thread of the job, 'cores' one a core");
  threads.words = {"all", "cores"};
  return threads;
}

}  // namespace

const std::vector<Parameter>& common_parameters() {
  static const std::vector<Parameter> parameters{
      threads_parameter(),
      Parameter::choice("precision", {"f64", "f32", "i8"}, "The type that the kernel computes in"),
      Parameter::choice("isa", {"auto", "baseline", "avx2", "avx512", "neon"},
                        "Instruction set of the inner loops; 'auto' is the host's widest"),
      Parameter::choice(
          "placement", {"compact", "spread", "smt"},
          "Threads on neighbouring cores, on distant cores, or filling each core in turn"),
      Parameter::choice("memory", {"first-touch", "interleaved"},
                        "Pages beside the thread that first writes them, or across all NUMA nodes"),
  };
  return parameters;
}

Parameter ranks_parameter() {
  return Parameter::integer("ranks", 2, 1, 1024, "MPI processes, each with `threads` threads");
}

int ranks_of(const Settings& settings) {
  return settings.has("ranks") ? static_cast<int>(settings.integer("ranks")) : 1;
}

int threads_in_all(const Settings& settings) {
  return ranks_of(settings) * static_cast<int>(settings.integer("threads"));
}

Value accept_here(const Parameter& parameter, const Value& given, const Topology& topology) {
  Value value = parameter.accept(given);
  const std::string word = to_text(value);
  if (parameter.name == "threads" && word == "all")
    return std::int64_t{topology.hardware_threads()};
  if (parameter.name == "threads" && word == "cores") return std::int64_t{topology.cores()};
  if (parameter.name == "isa" && word == "auto") return std::string(name_of(host_isas().back()));
  return value;
}

std::optional<std::string> why_unavailable(const VariantInfo& variant, const Settings& settings) {
  if (variant.why_missing) return variant.why_missing;
  if (std::ranges::count(variant.precisions, settings.text("precision")) == 0) {
    return fmt::format("{} has no precision {}, only {}", variant.name, settings.text("precision"),
                       fmt::join(variant.precisions, ", "));
  }
  if (std::ranges::count(host_isas(), isa_named(settings.text("isa"))) == 0) {
    return fmt::format("this processor does not run {}; its widest set is {}", settings.text("isa"),
                       name_of(host_isas().back()));
  }
  return ranks_of(settings) > 1 ? why_no_mpi() : std::nullopt;
}

}  // namespace fringe
