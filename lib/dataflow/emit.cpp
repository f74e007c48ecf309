#include "dataflow/emit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/installation.hpp"
#include "support/outputs.hpp"
#include "support/text.hpp"

namespace fringe::dataflow {
namespace {

constexpr std::size_t most_emitted_tasks = 10'000;
constexpr const char* mark = "Written by `fringebench plan --emit`.";

std::string signature(std::size_t cluster) {
  return fmt::format("void cluster_{}(Runtime& runtime, int element, std::int64_t firing)",
                     cluster);
}

// The members of a cluster repeat equally often, so APGAN's nest is one loop.
std::string loop_of(const Plan& plan, const Cluster& cluster) {
  std::string text = fmt::format(
      "  for (std::int64_t n = {0} * firing; n < {0} * (firing + 1); ++n) {{\n", cluster.loops);
  for (const std::string& name : plan.names_in(cluster))
    text += fmt::format("    runtime.fire(actor::{}, n, element);\n", name);
  return text + "  }\n";
}

std::string header_of(const Plan& plan) {
  std::string actors, functions;
  for (const Actor& actor : plan.flat.actors) actors += fmt::format("  {},\n", actor.name);
  for (std::size_t index = 0; index < plan.clusters.size(); ++index)
    functions += signature(index) + ";\n";
  return fmt::format(R"(// {}
#pragma once

#include <fringe/planned.hpp>

using fringe::planned::Runtime;

namespace actor {{
enum : int {{
{}}};
}}

{})",
                     mark, actors, functions);
}

std::string cuda_file(const Plan& plan, std::size_t cluster) {
  return fmt::format(R"(// {}
// Each actor is a CUDA variant of the library. It holds its device buffers, and in a firing copies
// its input in, launches its kernels and copies its output back.
#include <cuda_runtime.h>

#include <stdexcept>

#include "clusters.hpp"

static void check(cudaError_t status) {{
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}}

{} {{
  if (runtime.has_device()) check(cudaSetDevice(0));
{}  if (runtime.has_device()) check(cudaDeviceSynchronize());
}}
)",
                     mark, signature(cluster), loop_of(plan, plan.clusters[cluster]));
}

std::string list_of(const Plan& plan, int element) {
  const Schedule& schedule = plan.schedule.value();
  const std::vector<Waits> waits = waits_of(schedule, element);
  std::string text = fmt::format("    case {}:  // {}\n", element, plan.element_name(element));
  for (std::size_t position = 0; position < waits.size(); ++position) {
    for (const auto& [other, tasks] : waits[position])
      text += fmt::format("      runtime.wait_for({}, {});\n", other, tasks);
    const Task& task = schedule.elements[element][position];
    text += fmt::format("      cluster_{}(runtime, element, {});\n", task.cluster, task.firing);
    text += "      runtime.finish_task(element);\n";
  }
  return text + "      break;\n";
}

bool is_identifier(const std::string& name) {
  return std::ranges::all_of(name,
                             [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

std::string main_file(const Plan& plan, const planned::Program& program) {
  std::string functions, lists, parameters, actors;
  for (std::size_t index = 0; index < plan.clusters.size(); ++index) {
    if (plan.clusters[index].on_gpu) continue;
    functions +=
        fmt::format("{} {{\n{}}}\n\n", signature(index), loop_of(plan, plan.clusters[index]));
  }
  for (int element = 0; element < program.cores + program.gpus; ++element)
    lists += list_of(plan, element);
  for (const auto& [name, value] : program.parameters) {
    // The kernels read no other names.
    if (is_identifier(name)) parameters += fmt::format("      {{\"{}\", {}}},\n", name, value);
  }
  for (const planned::Actor& actor : program.actors)
    actors += fmt::format("      {{\"{}\", {}, {}}},\n", actor.name, actor.cluster, actor.on_gpu);
  return fmt::format(R"(// {}
#include "clusters.hpp"

{}static void run_list(Runtime& runtime, int element) {{
  switch (element) {{
{}  }}
}}

int main(int argc, char** argv) {{
  fringe::planned::Program program;
  program.pipeline = "{}";
  program.parameters = {{
{}  }};
  program.actors = {{
{}  }};
  program.cores = {};
  program.gpus = {};
  program.run_list = run_list;
  return fringe::planned::run(program, argc, argv);
}}
)",
                     mark, functions, lists, program.pipeline, parameters, actors, program.cores,
                     program.gpus);
}

std::string cmake_file(const std::vector<std::string>& sources, bool has_cuda) {
  return fmt::format(R"(# {}
cmake_minimum_required(VERSION 3.20)
project(planned LANGUAGES CXX{})

find_package(fringebench CONFIG REQUIRED HINTS [==[{}]==])
add_executable(planned {})
target_link_libraries(planned PRIVATE fringebench::fringebench)
)",
                     mark, has_cuda ? " CUDA" : "", installation_folder().string(),
                     join(sources, " "));
}

bool is_emitted(const fs::path& file) {
  return read_start(file, 64).find(mark) != std::string::npos;
}

}  // namespace

void emit(const Plan& plan, const planned::Program& program, const fs::path& folder, bool force) {
  if (const std::size_t tasks = plan.schedule.value().order.size(); tasks > most_emitted_tasks) {
    throw InputError(fmt::format("{}: has {} tasks, and a program at most {}; use fewer firings",
                                 plan.flat.place, tasks, most_emitted_tasks));
  }
  std::map<std::string, std::string> files{{"clusters.hpp", header_of(plan)},
                                           {"main.cpp", main_file(plan, program)}};
  std::vector<std::string> sources{"main.cpp"};
  for (std::size_t index = 0; index < plan.clusters.size(); ++index) {
    if (!plan.clusters[index].on_gpu) continue;
    files[sources.emplace_back(fmt::format("cluster_{}.cu", index))] = cuda_file(plan, index);
  }
  files["CMakeLists.txt"] = cmake_file(sources, program.gpus > 0);
  for (const auto& file : files)
    check_outputs({{folder / file.first, "a file from --emit", is_emitted}}, {}, force);
  make_folder(folder);
  for (const auto& [name, text] : files) write_file(folder / name, text);
}

}  // namespace fringe::dataflow
