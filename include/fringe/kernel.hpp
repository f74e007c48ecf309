// What the harness knows of a kernel: how to make its inputs, and how to run and check a variant.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fringe/parameters.hpp"

namespace fringe {

// The base of every kernel's variant interface, such as Gridder.
class Variant {
 public:
  virtual ~Variant() = default;
};

struct VariantInfo {
  std::string name;
  std::string idea;  // One line.
  std::vector<Parameter> parameters{};
  // Whether it uses `threads` and `isa`. Records say when a variant ignored them.
  bool threaded = false;
  bool dispatches_isa = false;
  // Whether it runs in several processes under MPI. It then has the parameter `ranks`.
  bool distributed = false;
  // An approximate variant's limit on the error. Exact variants leave it unset.
  std::optional<double> tolerance{};
  // A tighter limit for some settings, such as a parameter that asks for more accuracy.
  std::function<double(const Settings&)> tolerance_for{};
  // What it computes on: "cpu", or a back end with a device of its own, such as "cuda".
  std::string backend = "cpu";
  int default_ranks = 2;  // Of a distributed variant.
  // The outside libraries that it calls, each with its version, and why it cannot run without one.
  std::map<std::string, std::string> libraries{};
  std::optional<std::string> why_missing{};
  // A kernel's own helper, such as gridder(), fills in the rest.
  std::string kernel{};
  std::vector<std::string> precisions{};
  std::function<std::unique_ptr<Variant>(const Settings&)> create{};
};

enum class Origin { measured, simulated, modelled };

// A quantity in a record. Without a value it has a reason.
struct Counter {
  std::string name;
  std::optional<double> value;
  std::string unit;
  Origin origin = Origin::measured;
  std::string reason{};
};

// The work in one pass.
struct Work {
  std::uint64_t items = 0;
  double flops = 0;             // The kernel's textbook count.
  double executed_flops = 0;    // What this variant does, padding excluded.
  double compulsory_bytes = 0;  // Each input read once, and each output read and written once.
  std::vector<Counter> counters{};
  bool knows_executed_flops = true;
};

struct Check {
  double error = 0;  // Largest error over largest expected magnitude. NaN if any output is.
  double checked_fraction = 1;
  std::string worst{};  // Where the largest error is, for the user.
};

// A part of a pass that can also run alone, so that its time is shown by itself.
struct Stage {
  std::string name;
  std::function<void()> run;
};

struct NamedArray {
  std::string name;    // Such as "the grid".
  const void* inside;  // Any byte of it.
};

// One variant bound to one set of inputs. The harness calls prepare() once, then reset(), run() and
// check() repeatedly, on a team of pinned OpenMP threads. It times prepare() and run().
class Trial {
 public:
  virtual ~Trial() = default;
  virtual void prepare() = 0;
  virtual void reset() = 0;
  virtual void run() = 0;
  virtual Check check() const = 0;
  // REQUIRES: run() has been called.
  virtual Work work() const = 0;
  virtual std::vector<Stage> stages() { return {}; }
  // For the time budget. An array in several pieces is named once for each.
  virtual std::vector<NamedArray> named_arrays() const { return {}; }

  // The last two calls, each made once. Neither is timed, and no pass follows them.
  // Where check() samples, this compares every output of a problem whose answer is cheaper.
  virtual Check check_every_output() { return {}; }
  // Holds a new instance of the variant to what its interface promises and a pass does not use,
  // such as a second prepare().
  virtual Check check_promises(std::unique_ptr<Variant> /*fresh*/) { return {}; }
};

// What the counters and the analysis may assume of a kernel. Each part is optional.
struct KernelTraits {
  // The parameters that change the number of items, and not the work for one.
  std::vector<std::string> size_parameters{};
  // The integer parameter that shortens the workload and keeps its tables and blocks as they are,
  // for tools too slow for the whole. The flops grow as about that power of it.
  std::string length_parameter{};
  double length_exponent = 1;
  // Its term in the SDP's parametric model: "gridding", "fft" or "dft".
  std::string model{};
  // Its items in a telescope's terms: "visibilities", "source_terms", "pixels", "channel_samples"
  // or "voltage_samples".
  std::string demand{};
  bool is_snapshot = false;           // Its items are the visibilities of the SOW's snapshot.
  bool prepares_every_batch = false;  // In real use, each run() needs a prepare() of its own.
  // The real parameter that is each point's limit on the error. It does not change the inputs.
  std::string tolerance_parameter{};
};

struct KernelInfo {
  std::string name;
  std::string summary;
  std::string items;  // What Work::items counts, in the plural.
  std::string default_variant;
  // These, and nothing else, decide the inputs.
  std::vector<Parameter> parameters{};
  // Those among them that describe generated inputs, and that `--data` replaces.
  std::vector<std::string> generator_parameters{};
  // A choice among them that decides the default, and its options that have a default of their own.
  std::string default_depends_on{};
  std::map<std::string, std::string> other_defaults{};
  KernelTraits traits{};

  const std::string& default_for(const std::string& option) const {
    const auto found = other_defaults.find(option);
    return found == other_defaults.end() ? default_variant : found->second;
  }
};

struct InputSummary {
  Settings found;  // The generator parameters' values in the user's data, where they have one.
  std::vector<std::string> warnings;
};

// Files in this folder among a kernel's inputs follow from the others, and may round differently
// with another processor or release. They do not identify the inputs.
constexpr const char* derived_inputs = "derived";

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual const KernelInfo& info() const = 0;
  // The files in the folder `data` that write_inputs() reads. Their checksums identify a sweep.
  virtual std::vector<std::filesystem::path> data_files(
      const Settings& settings, const std::filesystem::path& data) const = 0;
  // Writes the inputs and their right answer into `folder`: from the folder `data`, or generated if
  // that is empty. The same arguments give the same bytes. Throws InputError on bad data.
  virtual InputSummary write_inputs(const Settings& settings, const std::filesystem::path& data,
                                    const std::filesystem::path& folder) const = 0;
  // Binds `variant` to what write_inputs() left in `folder`. In a sweep, `settings` also hold its
  // name as `variant`. Like Trial::prepare(), it may throw Unsuited.
  virtual std::unique_ptr<Trial> open(const Settings& settings, const std::filesystem::path& folder,
                                      std::unique_ptr<Variant> variant) const = 0;
};

}  // namespace fringe
