#include "dataflow/planned_job.hpp"

#include "device/device.hpp"
#include "formats/hdf5.hpp"
#include "formats/own_files.hpp"
#include "harness/progress.hpp"
#include "harness/sweep/sweep.hpp"

namespace fringe::dataflow {

PlannedJob::PlannedJob(const jobs::CorrelatorFiles& io, const Registry& registry)
    : out_(io.out), registry_(registry) {
  if (io.files.empty() && (io.rate_hz || io.lo_hz || !io.delays.empty()))
    throw InputError("--rate, --delays and --lo describe a recording; give one");
  check_files(io, own::planned_result(io.out));
  if (io.files.empty()) return;
  recording_ = std::make_shared<vdif::Recording>(
      std::vector<fs::path>(io.files.begin(), io.files.end()), vdif::RecordingOptions{io.rate_hz});
  voltages_ = {recording_, {}, io.lo_hz.value_or(0)};
  if (!io.delays.empty()) voltages_.delays = jobs::delays_of_streams(io.delays, *recording_);
}

Values PlannedJob::parameters() const {
  if (!recording_) return {};
  return {{"NUM_ANT", recording_->shape().streams},
          {"COMPLEX", recording_->shape().is_complex},
          {"BITS", recording_->files()[0].format().bits},
          {"DELAYS", !voltages_.delays.empty()}};
}

Choose PlannedJob::chooser() const {
  return [this](const std::string& kernel, const std::string& name, const std::string& precision) {
    const VariantInfo& variant = registry_.variant(kernel, name);
    return Choice{&variant, variant_settings(variant, {{"precision", {precision}}}, topology_)};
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
    warn("the GPU's clusters run their CPU variants: " + *no_device);
    return "there is no GPU";
  }
  if (std::ssize(cpus) > topology_.hardware_threads()) return "the threads share processors";
  return std::nullopt;
}

void PlannedJob::finish(Pipeline& pipeline) {
  if (recording_) {
    for (const std::string& warning : recording_->warnings()) warn(warning);
  }
  if (out_.empty()) return;
  hdf5::write_file(out_, [&](const hdf5::Group& root) {
    for (const Dataset& dataset : pipeline.outputs())
      root.write(dataset.name, dataset.shape, dataset.values.data());
  });
}

}  // namespace fringe::dataflow
