#include <fmt/format.h>

#include <optional>

#include "cli/analysis.hpp"
#include "cli/command.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

Action scale_out_command(Options& options) {
  struct Arguments {
    std::string folder;
    std::string memory = "6e9";
    std::optional<double> link;
    std::optional<double> latency_s;
    bool json = false;
  };
  const auto a = std::make_shared<Arguments>();
  options.add("folder", "DIR", a->folder, "The results of params/correlator-models.toml",
              Need::required);
  options.add("--memory", "SIZE", a->memory, "The memory of a rank (default: 6 GB)");
  options.add("--link", "B/S", a->link, "The rate between two nodes (default: as measured)");
  options.add("--latency", "S", a->latency_s,
              "The latency between two nodes (default: as measured)");
  options.flag("--json", a->json, "Print every model's prediction as JSON");
  return [a](const Context&) -> int {
    const auto text = [](std::optional<double> value) {
      return value ? fmt::to_string(*value) : "";
    };
    hand_over("analysis.scale_out",
              {a->folder, text(parse_bytes(a->memory)), text(a->link), text(a->latency_s),
               a->json ? "json" : "text"},
              Plots::no);
  };
}

const bool has_scale_out = add_command(
    {"scale-out", "Predict the best way to share a correlator on a cluster", scale_out_command});

}  // namespace
}  // namespace fringe::cli
