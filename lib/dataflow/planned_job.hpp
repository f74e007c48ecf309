// What `plan --run` and the programs from `plan --emit` share: their input, this machine and their
// output.
#pragma once

#include "dataflow/pipelines/pipeline.hpp"
#include "fringe/planned.hpp"
#include "fringe/registry.hpp"
#include "harness/machine/topology.hpp"
#include "jobs/correlate.hpp"

namespace fringe::dataflow {

class PlannedJob {
 public:
  // Opens the input. Throws InputError.
  PlannedJob(const jobs::CorrelatorFiles& io, const Registry& registry);

  // The parameters of the correlator's graph that its input decides.
  Values parameters() const;
  const Voltages& voltages() const { return voltages_; }
  Choose chooser() const;

  // Pins a team of so many threads, or of as many as there are processors. Returns its size.
  int start_at_most(int threads) const;
  // Pins a thread for each element. Returns why this machine is not the plan's, if it is not.
  std::optional<std::string> start(const planned::Program& program);
  bool has_device() const { return has_device_; }
  // Warns of faults in the input, and writes the output if there is a name for it.
  void finish(Pipeline& pipeline);

 private:
  std::string out_;
  const Registry& registry_;
  Topology topology_ = Topology::of_host();
  std::shared_ptr<vdif::Recording> recording_;
  Voltages voltages_;
  bool has_device_ = false;
};

}  // namespace fringe::dataflow
