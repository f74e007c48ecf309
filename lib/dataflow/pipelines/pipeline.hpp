// The kernels behind the actors of the graphs in lib/dataflow/graphs.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "dataflow/graph.hpp"
#include "fringe/buffer.hpp"
#include "jobs/job.hpp"
#include "model/voltages.hpp"

namespace fringe::dataflow {

// A FIFO, as the kernels at its ends use it.
struct FifoSpec {
  std::string source, target;
  Count produced = 1, consumed = 1;
  Count tokens = 1;  // In an iteration.
  Count token_bytes = 0;
  // FIFOs that name one memory share it, so that an actor works in place. Without a name the
  // kernels hold the data, and a token only says that they are ready.
  std::string memory{};
};

// A firing's tokens for each element if the FIFO lies within a cluster, so that they stay
// in that element's cache, and otherwise all tokens of an iteration.
struct FifoMemory {
  bool is_local = true;
  std::vector<Buffer<std::byte>> parts;
};

struct Firing {
  Count iteration = 0;
  Count index = 0;
  int element = 0;
  std::span<const FifoSpec> fifos;
  std::span<FifoMemory* const> memories;  // By FIFO.

  template <class T>
  T* input(std::size_t fifo) const {
    return tokens<T>(fifo, fifos[fifo].consumed);
  }
  template <class T>
  T* output(std::size_t fifo) const {
    return tokens<T>(fifo, fifos[fifo].produced);
  }

 private:
  template <class T>
  T* tokens(std::size_t fifo, Count rate) const {
    FifoMemory& memory = *memories[fifo];
    return reinterpret_cast<T*>(memory.is_local ? memory.parts[element].data()
                                                : memory.parts[0].data() +
                                                      index * rate * fifos[fifo].token_bytes);
  }
};

// Which records give an actor's time. Times are taken to grow in proportion to the items.
struct CostRule {
  std::string actor;
  bool on_gpu = false;
  std::string kernel{};  // Empty if the actor has no work to do.
  std::string variant{};
  std::vector<std::string> required{};   // As NAME=VALUE.
  std::vector<std::string> suggested{};  // These make a record like the actor's work.
  std::string counter{};                 // Of seconds. Without one, the record's own.
  double items = 0;                      // In a firing.
};

using jobs::Choice;
// A variant, with its default settings on one thread.
using Choose = std::function<Choice(const std::string& kernel, const std::string& variant,
                                    const std::string& precision)>;

struct Dataset {
  std::string name;
  std::vector<std::uint64_t> shape;
  std::span<const double> values;
};

// The same work without the planner, for the OpenMP team of the moment.
struct Reference {
  std::string name;
  bool is_tuned = false;  // Then its time is worth comparing.
  double tolerance = 0;
  std::function<std::span<const double>()> run;
};

// Making one takes no memory, so a plan may be for a larger machine than this one.
class Pipeline {
 public:
  using Fire = std::function<void(const Firing&)>;

  virtual ~Pipeline() = default;
  virtual std::vector<FifoSpec> fifos() const = 0;
  // An actor has a CUDA variant if a rule for the GPU names it.
  virtual std::vector<CostRule> cost_rules() const = 0;

  // Allocates and prepares an actor's kernel, which then runs on one thread of any element.
  virtual Fire bind(const std::string& actor, bool on_gpu, int elements, const Choose& choose) = 0;
  // The following REQUIRE that every actor is bound.

  // In a pass over the input. The last one may be partly empty.
  virtual double iterations() const = 0;
  // Before each pass.
  virtual void reset() = 0;
  // After a pass. The first is the result.
  virtual std::vector<Dataset> outputs() = 0;
  virtual Reference reference(const Choose& choose) = 0;
};

// A correlator without a source gets noise.
struct Voltages {
  std::shared_ptr<VoltageSource> source;
  std::vector<DelayPolynomial> delays;
  double lo_hz = 0;
};

// All throw InputError.
std::unique_ptr<Pipeline> make_correlator(const Values& parameters, Voltages voltages);
std::unique_ptr<Pipeline> make_imaging(const Values& parameters);
std::unique_ptr<Pipeline> make_pipeline(const std::string& name, const Values& parameters,
                                        Voltages voltages = {});
int parameter_within(const Values& parameters, const std::string& name, int least, int most);
// Gives the FIFOs their sizes. Refuses a graph whose FIFOs are not the pipeline's.
void attach(const Pipeline& pipeline, Graph& flat);

// The variant as the interface of its kernel.
template <class Interface>
std::shared_ptr<Interface> create(const Choice& choice) {
  const std::shared_ptr<Variant> variant = choice.variant->create(choice.settings);
  return {variant, &dynamic_cast<Interface&>(*variant)};
}

}  // namespace fringe::dataflow
