// Runs that the program cannot show: CUDA variants on the host's stand-in, and a faulty plan.
#include "dataflow/run.hpp"

#include <set>

#include "harness/sweep/sweep.hpp"
#include "tests/helpers.hpp"
#include "tests/kernels/gridding/conformance.hpp"

namespace fringe::dataflow {
namespace {

// Plans a graph without its file, so that this needs no XML reader.
class PlannedRun : public testing::Test {
 protected:
  void plan_for(const std::string& name, const Values& parameters, const Values& gpu_ns) {
    pipeline_ = make_pipeline(name, parameters);
    Graph graph{.parameters = parameters, .pipeline = name};
    const auto actor_named = [&](const std::string& actor) {
      const std::size_t at =
          std::ranges::find(graph.actors, actor, &Actor::name) - graph.actors.begin();
      if (at == graph.actors.size()) graph.actors.push_back({actor});
      return at;
    };
    for (const FifoSpec& spec : pipeline_->fifos()) {
      graph.fifos.push_back({.source = actor_named(spec.source),
                             .target = actor_named(spec.target),
                             .produced = spec.produced,
                             .consumed = spec.consumed});
    }
    solve(graph);
    plan_ = {totals_of(graph), flatten(graph)};
    plan_.machine = {.path = "machine",
                     .cores = 2,
                     .gpus = gpu_ns.empty() ? 0 : 1,
                     .cpu_ns = {{"*", 1000}},
                     .gpu_ns = gpu_ns,
                     .host_link = Link{0, 1e15}};
    attach(*pipeline_, plan_.flat);
    map_plan(plan_, true);
  }

  void plan_correlator(const Values& gpu_ns) {
    plan_for("correlator",
             {{"NUM_ANT", 3},
              {"FFT_SIZE", 8},
              {"SLICES", 2},
              {"SLICE_ROWS", 2},
              {"TILE_ANT", 2},
              {"TILE_FFTS", 2},
              {"BITS", 2},
              {"COMPLEX", 0},
              {"DELAYS", 1}},
             gpu_ns);
  }

  Measurements run() {
    const auto choose = [&](const auto& kernel, const auto& name, const std::string& precision) {
      chosen_.insert(name);
      const VariantInfo& variant = conformance::registry().variant(kernel, name);
      return Choice{&variant, variant_settings(variant, {{"precision", {precision}}}, topology_)};
    };
    return run_plan(plan_, *pipeline_, choose, true, 1);
  }

  std::unique_ptr<Pipeline> pipeline_;
  Plan plan_;
  std::set<std::string> chosen_;
  Topology topology_ = Topology::synthetic("core:1 pu:1");
};

TEST_F(PlannedRun, TheCorrelatorIsRightWithItsXEngineOnTheGpu) {
  plan_correlator({{"cross_multiply", 1}});
  EXPECT_TRUE(run().is_right());
  EXPECT_THAT(chosen_, testing::Contains("cuda-tiles"));
}

TEST_F(PlannedRun, ImagingIsRightOnTheGpu) {
  plan_for("imaging",
           {{"BANDS", 2},
            {"CHANNELS", 2},
            {"STATIONS", 4},
            {"SOURCES", 3},
            {"SUPPORT", 3},
            {"SIDE", 64}},
           {{"predict", 1}, {"grid", 1}, {"fft", 1}});
  EXPECT_TRUE(run().is_right());
  EXPECT_THAT(chosen_, testing::IsSupersetOf({"cuda-fused", "cuda-tiles", "cuda-cufft"}));
}

TEST_F(PlannedRun, APlanThatSkipsFiringsIsWrongAndGetsNoTime) {
  plan_correlator({});
  --plan_.clusters.at(1).loops;
  const Measurements measured = run();
  EXPECT_FALSE(measured.is_right());
  EXPECT_THAT(measured.timings[0].seconds, testing::IsEmpty());
  EXPECT_THAT(measured.timings[1].seconds, testing::IsEmpty());
}

}  // namespace
}  // namespace fringe::dataflow
