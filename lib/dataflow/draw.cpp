#include "dataflow/draw.hpp"

#include <fmt/format.h>

#include <array>

#include "harness/progress.hpp"
#include "support/outputs.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fringe::dataflow {
namespace {

// With a few hundred FIFOs, dot's layers can take minutes.
constexpr std::size_t most_layered_fifos = 100;

const char* colour_of(std::size_t cluster) {
  constexpr std::array colours{"#a6cee3", "#b2df8a", "#fdbf6f", "#cab2d6",
                               "#fb9a99", "#ffed8a", "#8dd3c7", "#d9d9d9"};
  return colours[cluster % colours.size()];
}

// For a quoted label, in which Graphviz reads escapes and HTML's entities.
std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : text)
    out += c == '&' ? "&amp;" : std::string(c == '"' || c == '\\' ? "\\" : "") + c;
  return out;
}

std::string svg_of(const char* layout, const char* caption, const std::string& statements) {
  const std::string source = fmt::format(
      R"(digraph plan {{ graph [label="{0}" labelloc=t pad=0.2 {1}] edge [color="#555555" {1}]
         node [shape=box style=filled color="#444444" penwidth=0.5 {1}] {2} }})",
      caption, "fontname=monospace fontsize=11", statements);
  return output_of({"dot", fmt::format("-K{}", layout), "-Tsvg"}, source);
}

std::string graph_svg(const Plan& plan) {
  const Graph clustered = clustered_graph(plan.flat, plan.clusters);
  std::string dot = "overlap=prism ";
  for (std::size_t index = 0; index < plan.clusters.size(); ++index) {
    const Cluster& cluster = plan.clusters[index];
    dot += fmt::format(R"({0} [class=cluster fillcolor="{1}" label="[{0}] {2} {3} x {4})", index,
                       colour_of(index), cluster.on_gpu ? "gpu" : "cpu", cluster.firings,
                       cluster.loops);
    for (const std::string& name : plan.names_in(cluster)) dot += "\\n" + escaped(name);
    dot += "\"]\n";
  }
  for (const Fifo& fifo : clustered.fifos) {
    // Every cycle has a FIFO with initial tokens, so the others can all point down.
    dot += fmt::format(R"({} -> {} [class=fifo {}=" {} to {}{}"] )", fifo.source, fifo.target,
                       fifo.delay > 0 ? "style=dashed constraint=false tooltip" : "label",
                       fifo.produced, fifo.consumed,
                       fifo.delay > 0 ? fmt::format(", {} initial tokens", fifo.delay) : "");
  }
  return svg_of(clustered.fifos.size() <= most_layered_fifos ? "dot" : "sfdp",
                "[cluster] target firings x loops", dot);
}

std::string gantt_svg(const Plan& plan, const Schedule& schedule) {
  // In points, of which Graphviz's sizes have 72 to the inch.
  constexpr double span = 720, row = 22, letter = 7;
  constexpr const char* bare = "shape=none style=solid";
  std::string dot = "node [fixedsize=shape height=0.25 margin=0] ";
  int boxes = 0, line = 0;
  const auto box = [&](double left, double width, const std::string& label, const auto& style) {
    dot += fmt::format(R"({} [pos="{},{}" width={:f} label="{}" {}] )", ++boxes, left + width / 2,
                       -row * line, width / 72, label, style);
  };
  const double scale = span / static_cast<double>(std::max<Count>(schedule.makespan, 1));
  for (; line < std::ssize(schedule.elements); ++line) {
    box(-60, 60, plan.element_name(line), bare);
    double drawn_to = -1;
    for (const Task& task : schedule.elements[line]) {
      // Of the tasks within a point, one is enough.
      if (scale * task.finish < drawn_to + 1) continue;
      drawn_to = scale * task.finish;
      const double width = std::max(scale * (task.finish - task.start), 1.0);
      const std::string name = fmt::format("{}.{}", task.cluster, task.firing);
      box(scale * task.start, width, width > letter * name.size() ? name : "",
          fmt::format(R"(class=task fillcolor="{}" tooltip="{}: {} to {}")",
                      colour_of(task.cluster), name, plan.time_text(task.start),
                      plan.time_text(task.finish)));
    }
  }
  constexpr int ticks = 4;
  for (int tick = 0; tick <= ticks; ++tick) {
    const Count time = tick == ticks ? schedule.makespan : schedule.makespan / ticks * tick;
    box(scale * time - 50, 100, "|\\n" + plan.time_text(time), bare);
  }
  line += 2;
  for (std::size_t index = 0; index < plan.clusters.size(); ++index, ++line) {
    box(0, 36, std::to_string(index), fmt::format(R"(fillcolor="{}")", colour_of(index)));
    box(42, span - 42, escaped(abridged(plan.names_in(plan.clusters[index]), 6, " ")) + "\\l",
        bare);
  }
  // The layout `nop` leaves the boxes where they are.
  return svg_of("nop", "One iteration (modelled); tasks are cluster.firing", dot);
}

}  // namespace

void draw(const Plan& plan, const fs::path& folder, bool force) {
  if (!find_program("dot"))
    throw InputError("--draw needs the program dot; install Graphviz (the package graphviz)");
  const auto is_drawing = [](const fs::path& file) {
    const std::string start = read_start(file, 4096);
    return start.find("] target firings x loops") != std::string::npos ||
           start.find("One iteration (modelled)") != std::string::npos;
  };
  check_outputs({{folder / "graph.svg", "a drawing of a plan", is_drawing},
                 {folder / "gantt.svg", "a drawing of a plan", is_drawing}},
                {}, force);
  make_folder(folder);
  write_file(folder / "graph.svg", graph_svg(plan));
  if (plan.schedule) return write_file(folder / "gantt.svg", gantt_svg(plan, *plan.schedule));
  warn("gantt.svg is not written: " + plan.why_no_schedule);
}

}  // namespace fringe::dataflow
