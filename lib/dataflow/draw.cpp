#include "dataflow/draw.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "support/text.hpp"

namespace fringe::dataflow {
namespace {

// In pixels, for a font of fixed width.
constexpr double letter = 7.3, line = 16, margin = 16;

const char* colour_of(std::size_t cluster) {
  constexpr std::array colours{"#a6cee3", "#b2df8a", "#fdbf6f", "#cab2d6",
                               "#fb9a99", "#ffed8a", "#8dd3c7", "#d9d9d9"};
  return colours[cluster % colours.size()];
}

// Control characters and bytes that are no UTF-8 would spoil the whole file.
std::string escaped(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto first = static_cast<unsigned char>(text[at]);
    const int bytes = std::countl_one(first);
    const auto continues = [](unsigned char byte) { return std::countl_one(byte) == 1; };
    if (first >= 0xc2 && first <= 0xf4 && at + bytes <= text.size() &&
        std::ranges::all_of(text.substr(at + 1, bytes - 1), continues)) {
      out += text.substr(at, bytes);
      at += bytes - 1;
    } else if (first == '<' || first == '>' || first == '&') {
      out += fmt::format("&#{};", static_cast<int>(first));
    } else {
      out += first < ' ' || first > '~' ? '?' : text[at];
    }
  }
  return out;
}

std::string label(double x, double y, const std::string& text, const char* anchor = "start") {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor,
                     escaped(text));
}

struct Box {
  double x = 0, y = 0, width = 0, height = 0;

  double middle() const { return x + width / 2; }
  std::string drawn(const char* kind, std::size_t cluster, const std::string& title) const {
    return fmt::format(
        "<rect class=\"{}\" x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" "
        "fill=\"{}\" stroke=\"#444\" stroke-width=\"0.5\"><title>{}</title></rect>\n",
        kind, x, y, width, height, colour_of(cluster), escaped(title));
  }
};

std::string svg(double width, double height, const std::string& body) {
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0:.0f}\" height=\"{1:.0f}\" "
      "viewBox=\"0 0 {0:.0f} {1:.0f}\" font-family=\"monospace\" font-size=\"12\">\n"
      "<marker id=\"tip\" refX=\"8\" refY=\"4\" markerWidth=\"8\" markerHeight=\"8\" "
      "orient=\"auto\"><path d=\"M0 0L8 4L0 8z\" fill=\"#555\"/></marker>\n"
      "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{2}</svg>\n",
      width, height, body);
}

// Each actor lies below those that feed it. Every cycle has a FIFO with initial tokens, and is cut
// there.
std::vector<std::vector<std::size_t>> layers_of(const Graph& graph) {
  std::vector<std::size_t> inputs(graph.actors.size());
  std::vector<std::vector<std::size_t>> readers(graph.actors.size()), layers;
  for (const Fifo& fifo : graph.fifos) {
    if (fifo.source == fifo.target || fifo.delay > 0) continue;
    ++inputs[fifo.target];
    readers[fifo.source].push_back(fifo.target);
  }
  std::set<std::size_t> left;
  for (std::size_t actor = 0; actor < inputs.size(); ++actor) left.insert(actor);
  while (!left.empty()) {
    std::vector<std::size_t>& layer = layers.emplace_back();
    std::ranges::copy_if(left, std::back_inserter(layer), [&](auto a) { return inputs[a] == 0; });
    for (const std::size_t actor : layer) {
      left.erase(actor);
      for (const std::size_t reader : readers[actor]) --inputs[reader];
    }
    if (layer.empty()) throw std::logic_error("the clustered graph deadlocks");
  }
  return layers;
}

std::vector<std::string> lines_of(const Plan& plan, std::size_t index) {
  const Cluster& cluster = plan.clusters[index];
  std::vector<std::string> lines = plan.names_in(cluster);
  lines.insert(lines.begin(), fmt::format("[{}] {} {} x {}", index, cluster.on_gpu ? "gpu" : "cpu",
                                          cluster.firings, cluster.loops));
  return lines;
}

std::string arrow(const Box& from, const Box& to, const Fifo& fifo) {
  std::string title = fmt::format("{}: {} to {}", fifo.name, fifo.produced, fifo.consumed);
  if (fifo.delay > 0) title += fmt::format(", {} initial tokens", fifo.delay);
  const double bottom = from.y + from.height;
  // One that leads back goes round the side.
  const double swing = to.y > from.y ? 0 : std::max(from.width, to.width);
  return fmt::format(
      "<path class=\"fifo\" d=\"M{:.1f} {:.1f}C{:.1f} {:.1f} {:.1f} {:.1f} {:.1f} {:.1f}\" "
      "fill=\"none\" stroke=\"#555\" stroke-dasharray=\"{}\" marker-end=\"url(#tip)\">"
      "<title>{}</title></path>\n",
      from.middle(), bottom, from.middle() + swing, bottom + 2 * line, to.middle() + swing,
      to.y - 2 * line, to.middle(), to.y, fifo.delay > 0 ? "4 3" : "none", escaped(title));
}

}  // namespace

std::string draw_graph(const Plan& plan) {
  const Graph clustered = clustered_graph(plan.flat, plan.clusters);
  const std::vector<std::vector<std::size_t>> layers = layers_of(clustered);
  std::vector<Box> boxes(plan.clusters.size());
  const std::string caption = "[cluster] target firings x loops";
  std::vector<double> widths;
  double y = 2 * margin + line, widest = letter * caption.size();
  for (const std::vector<std::size_t>& layer : layers) {
    double x = 0, height = 0;
    for (const std::size_t index : layer) {
      const std::vector<std::string> lines = lines_of(plan, index);
      const std::size_t letters = std::ranges::max(lines, {}, &std::string::size).size();
      boxes[index] = {x, y, letter * letters + margin, line * (lines.size() + 0.5)};
      x += boxes[index].width + margin;
      height = std::max(height, boxes[index].height);
    }
    widest = std::max(widest, widths.emplace_back(x));
    y += height + 2.5 * line;
  }
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    for (const std::size_t index : layers[layer])
      boxes[index].x += margin + (widest - widths[layer]) / 2;
  }
  std::string body = label(margin, margin, caption);
  for (const Fifo& fifo : clustered.fifos)
    body += arrow(boxes[fifo.source], boxes[fifo.target], fifo);
  for (std::size_t index = 0; index < boxes.size(); ++index) {
    const Box& box = boxes[index];
    body += box.drawn("cluster", index, fmt::format("cluster {}", index));
    double baseline = box.y;
    for (const std::string& text : lines_of(plan, index))
      body += label(box.middle(), baseline += line, text, "middle");
  }
  return svg(widest + 4 * margin, y, body);
}

std::string draw_gantt(const Plan& plan) {
  constexpr double left = 80, span = 880, row = 28;
  const Schedule& schedule = plan.schedule.value();
  const double scale = span / static_cast<double>(std::max<Count>(schedule.makespan, 1));
  std::string body = label(margin, margin, "One iteration (modelled); tasks are cluster.firing");
  double y = 2 * margin;
  for (std::size_t element = 0; element < schedule.elements.size(); ++element) {
    body += label(margin, y + line, plan.element_name(element));
    double drawn_to = -1;
    for (const Task& task : schedule.elements[element]) {
      const Box box{left + scale * task.start, y, scale * (task.finish - task.start), row - 4};
      // Of the tasks within a pixel, one is enough.
      if (box.x + box.width < drawn_to + 1) continue;
      drawn_to = box.x + box.width;
      const std::string name = fmt::format("{}.{}", task.cluster, task.firing);
      body += Box{box.x, y, std::max(box.width, 1.0), box.height}.drawn(
          "task", task.cluster,
          fmt::format("{}: {} to {}", name, plan.time_text(task.start),
                      plan.time_text(task.finish)));
      if (box.width > letter * name.size()) body += label(box.middle(), y + line, name, "middle");
    }
    y += row;
  }
  constexpr int ticks = 4;
  for (int tick = 0; tick <= ticks; ++tick) {
    const Count time = tick == ticks ? schedule.makespan : schedule.makespan / ticks * tick;
    body += fmt::format("<path d=\"M{:.1f} {:.1f}v5\" stroke=\"#444\"/>\n", left + scale * time, y);
    body += label(left + scale * time, y + 1.2 * line, plan.time_text(time), "middle");
  }
  y += 2 * line;
  for (std::size_t index = 0; index < plan.clusters.size(); ++index) {
    const std::string names = join(plan.names_in(plan.clusters[index]), " ");
    body += Box{left, y, line - 4, line - 4}.drawn("key", index, names);
    body += label(left + line, y + line - 5, fmt::format("{}: {}", index, names));
    y += line;
  }
  return svg(left + span + 5 * margin, y + margin, body);
}

}  // namespace fringe::dataflow
