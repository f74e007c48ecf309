// What `plan --run` and the programs from `plan --emit` share: their input, this machine and their
// output.
#pragma once

#include "dataflow/pipelines/pipeline.hpp"
#include "formats/vdif.hpp"
#include "fringe/planned.hpp"
#include "fringe/registry.hpp"
#include "harness/machine/topology.hpp"

namespace fringe::dataflow {

struct PlannedFiles {
  std::vector<std::string> recordings;
  std::optional<double> rate_hz, lo_hz;
  std::string delays, out;
};

class PlannedJob {
 public:
  // Opens the input. Throws InputError.
  PlannedJob(PlannedFiles files, const Registry& registry);

  // The parameters of the correlator's graph that its input decides.
  dataflow::Values parameters() const;
  const dataflow::Voltages& voltages() const { return voltages_; }
  dataflow::Choose chooser() const;

  // Pins a team of so many threads, or of as many as there are processors. Returns its size.
  int start_at_most(int threads) const;
  // Pins a thread for each element. Returns why this machine is not the plan's, if it is not.
  std::optional<std::string> start(const planned::Program& program);
  bool has_device() const { return has_device_; }
  // Warns of faults in the input, and writes the output if there is a name for it.
  void finish(dataflow::Pipeline& pipeline) const;

 private:
  PlannedFiles files_;
  const Registry& registry_;
  Topology topology_ = Topology::of_host();
  std::shared_ptr<vdif::Recording> recording_;
  dataflow::Voltages voltages_;
  bool has_device_ = false;
};

}  // namespace fringe::dataflow
