#include "dataflow/planned_job.hpp"

#include <fmt/format.h>
#include <getopt.h>

#include <array>
#include <cmath>

#include "dataflow/engine.hpp"
#include "device/device.hpp"
#include "formats/delay_file.hpp"
#include "formats/hdf5.hpp"
#include "harness/progress.hpp"
#include "harness/sweep/sweep.hpp"
#include "kernels/all_kernels.hpp"
#include "support/text.hpp"

namespace fringe::dataflow {
namespace {

void check(const PlannedFiles& files) {
  if (files.recordings.empty() && (files.rate_hz || files.lo_hz || !files.delays.empty()))
    throw InputError("--rate, --delays and --lo describe a recording; give one");
  if (files.delays.empty() == files.lo_hz.has_value())
    throw InputError("--delays and --lo belong together; give both or neither");
  for (const double hz : {files.rate_hz.value_or(1), files.lo_hz.value_or(1)}) {
    if (!(hz >= 0 && hz <= 1e15) || files.rate_hz == 0.0)
      throw InputError("give --rate above 0 and --lo from 0, both up to 1e15 Hz");
  }
  std::vector<std::string> inputs = files.recordings;
  inputs.push_back(files.delays);
  for (const std::string& input : inputs) {
    if (std::error_code ignored; fs::equivalent(input, files.out, ignored))
      throw InputError(files.out + ": is an input and would be overwritten; give another --out");
  }
}

std::vector<DelayPolynomial> delays_for(const VoltageShape& shape, const std::string& name) {
  std::vector<DelayPolynomial> rows = read_delays(name);
  if (std::ssize(rows) != shape.streams) {
    throw InputError(fmt::format("{}: has {} rows of delays; give one for each of the {} streams",
                                 name, rows.size(), shape.streams));
  }
  const double end_s = static_cast<double>(shape.samples) / shape.rate_hz;
  for (const DelayPolynomial& row : rows) {
    if (std::abs(row.d0) * shape.rate_hz <= 1e15 && std::abs(row.d1) <= 0.01 &&
        std::abs(row.rate_at(end_s)) <= 0.01)
      continue;
    throw InputError(
        fmt::format("{}: row {} passes 1e15 samples or 0.01 s/s; give delays in seconds", name,
                    &row - rows.data() + 1));
  }
  return rows;
}

constexpr const char* usage =
    "usage: planned --out OUT.h5 [[--rate HZ] [--delays FILE --lo HZ] FILE.vdif...]";

// Nothing if the user asks for help.
std::optional<PlannedFiles> parse(int argc, char** argv) {
  constexpr std::array<option, 6> options{{{"out", required_argument, nullptr, 'o'},
                                           {"rate", required_argument, nullptr, 'r'},
                                           {"delays", required_argument, nullptr, 'd'},
                                           {"lo", required_argument, nullptr, 'l'},
                                           {"help", no_argument, nullptr, 'h'}}};
  PlannedFiles files;
  for (int key = 0; (key = getopt_long(argc, argv, "h", options.data(), nullptr)) != -1;) {
    if (key == 'h') return std::nullopt;
    if (key == '?' || *optarg == '\0') throw InputError(usage);
    if (key == 'o' || key == 'd') {
      (key == 'o' ? files.out : files.delays) = optarg;
      continue;
    }
    const std::optional<double> hz = parse_number(optarg);
    if (!hz) throw InputError(fmt::format("'{}' is no number; {}", optarg, usage));
    (key == 'r' ? files.rate_hz : files.lo_hz) = hz;
  }
  files.recordings.assign(argv + optind, argv + argc);
  if (files.out.empty()) throw InputError(usage);
  return files;
}

void run_emitted(const planned::Program& program, const PlannedFiles& files) {
  if (program.pipeline == "correlator" && files.recordings.empty())
    throw InputError(fmt::format("give a recording; {}", usage));
  const std::unique_ptr<Registry> registry = builtin_registry();
  PlannedJob job(files, *registry);
  const auto pipeline = make_pipeline(program.pipeline, program.parameters, job.voltages());
  job.start(program);
  dataflow::Engine engine(program, *pipeline, job.chooser(), job.has_device());
  engine.reset();
  const double seconds = seconds_of([&] { engine.run_lists(); });
  job.finish(*pipeline);
  fmt::print("{}: {:.0f} iterations in {}\n", program.pipeline, std::ceil(pipeline->iterations()),
             with_prefix(seconds, "s"));
}

}  // namespace

PlannedJob::PlannedJob(PlannedFiles files, const Registry& registry)
    : files_(std::move(files)), registry_(registry) {
  check(files_);
  if (files_.recordings.empty()) return;
  recording_ = std::make_shared<vdif::Recording>(
      std::vector<fs::path>(files_.recordings.begin(), files_.recordings.end()),
      vdif::RecordingOptions{files_.rate_hz});
  voltages_ = {recording_, {}, files_.lo_hz.value_or(0)};
  if (!files_.delays.empty()) voltages_.delays = delays_for(recording_->shape(), files_.delays);
}

dataflow::Values PlannedJob::parameters() const {
  if (!recording_) return {};
  return {{"NUM_ANT", recording_->shape().streams},
          {"COMPLEX", recording_->shape().is_complex},
          {"BITS", recording_->files()[0].format().bits},
          {"DELAYS", !voltages_.delays.empty()}};
}

dataflow::Choose PlannedJob::chooser() const {
  return [this](const std::string& kernel, const std::string& name, const std::string& precision) {
    const VariantInfo& variant = registry_.variant(kernel, name);
    return dataflow::Choice{&variant,
                            variant_settings(variant, {{"precision", {precision}}}, topology_)};
  };
}

int PlannedJob::start_at_most(int threads) const {
  threads = std::min(threads, topology_.hardware_threads());
  topology_.start_team(topology_.place(threads, "compact"), "first-touch");
  return threads;
}

std::optional<std::string> PlannedJob::start(const planned::Program& program) {
  const Device* const device = device_of("cuda");
  std::optional<std::string> no_device;
  if (program.gpus > 0)
    no_device = device != nullptr ? device->why_unavailable() : device_backends[0].why_not_built;
  has_device_ = program.gpus > 0 && !no_device;
  const std::vector<int> cpus = topology_.place(program.cores + program.gpus, "compact");
  for (const std::string& warning : topology_.start_team(cpus, "first-touch")) warn(warning);
  if (no_device) {
    warn(fmt::format("the GPU's clusters run their CPU variants: {}", *no_device));
    return "there is no GPU";
  }
  if (std::ssize(cpus) > topology_.hardware_threads()) return "the threads share processors";
  return std::nullopt;
}

void PlannedJob::finish(dataflow::Pipeline& pipeline) const {
  if (recording_) {
    for (const std::string& warning : recording_->warnings()) warn(warning);
  }
  if (files_.out.empty()) return;
  hdf5::write_file(files_.out, [&](const hdf5::Group& root) {
    for (const dataflow::Dataset& dataset : pipeline.outputs())
      root.write(dataset.name, dataset.shape, dataset.values.data());
  });
}

}  // namespace fringe::dataflow

int fringe::planned::run(const Program& program, int argc, char** argv) {
  try {
    if (const std::optional<dataflow::PlannedFiles> files = dataflow::parse(argc, argv)) {
      dataflow::run_emitted(program, *files);
    } else {
      fmt::print("{}\n", dataflow::usage);
    }
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "planned: {}\n", error.what());
    return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
  }
}
