#include "kernels/uv/aw/locality.hpp"

#include <fmt/format.h>

#include "cli/command.hpp"
#include "formats/kernel_files.hpp"
#include "formats/visibility_file.hpp"
#include "fringe/error.hpp"
#include "harness/progress.hpp"
#include "harness/records/json.hpp"
#include "harness/sweep/sweep.hpp"
#include "model/time_order.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace fringe::cli {
namespace {

using uv::LocalityPrediction;

struct LocalityArguments {
  uv::ProblemOptions problem;
  std::string visibilities, w_kernels, a_kernels;
  std::string caches = "0,1,10,100,1000,10000,100000,1000000";
  std::string arrival = "file";
  std::string threads = "all";
  std::vector<std::string> assignments;
  bool as_json = false;
};

std::vector<std::uint64_t> cache_sizes(const std::string& list, const VariantInfo& variant) {
  constexpr std::size_t most_sizes = 1000;
  Parameter cache = *std::ranges::find(variant.parameters, "cache", &Parameter::name);
  cache.name = "--kern-cache";
  std::vector<std::uint64_t> sizes;
  for (const std::string& word : split(list, ','))
    sizes.push_back(std::get<std::int64_t>(cache.accept(word)));
  if (sizes.size() > most_sizes)
    throw InputError(fmt::format("--kern-cache takes at most {} sizes", most_sizes));
  return sizes;
}

Settings settings_of(const LocalityArguments& arguments, const VariantInfo& variant) {
  Axes assignments{{"threads", {arguments.threads}, "-N"}};
  for (const std::string& text : arguments.assignments) {
    assignments.push_back(parse_assignment(text));
    if (assignments.back().name != "precision" && assignments.back().name != "isa") {
      throw InputError(fmt::format(
          "--set {}: the model takes precision and isa; give sizes with --kern-cache, and threads "
          "with -N",
          text));
    }
  }
  return variant_settings(variant, assignments, Topology::of_host());
}

void print_json(const std::vector<LocalityPrediction>& predictions, std::size_t visibilities,
                const Settings& settings) {
  Json rows = Json::array();
  for (const LocalityPrediction& p : predictions) {
    rows.push_back({{"cache", p.cache},
                    {"hits", p.hits},
                    {"misses", p.misses},
                    {"products", p.products},
                    {"bytes", p.bytes},
                    {"seconds", p.seconds},
                    {"seconds_per_hit", p.costs.hit_s},
                    {"seconds_per_miss", p.costs.miss_s},
                    {"seconds_per_product", p.costs.product_s}});
  }
  const Json json{{"origin", "modelled"},
                  {"visibilities", visibilities},
                  {"threads", settings.integer("threads")},
                  {"precision", settings.text("precision")},
                  {"isa", settings.text("isa")},
                  {"predictions", rows}};
  fmt::print("{}\n", json_text(json, 2));
}

void print_table(const std::vector<LocalityPrediction>& predictions, std::size_t visibilities,
                 const Settings& settings) {
  std::vector<std::vector<std::string>> rows{{"cache", "misses", "hit rate", "products", "memory",
                                              "time", "a hit", "a miss", "a product"}};
  for (const LocalityPrediction& p : predictions) {
    rows.push_back({std::to_string(p.cache), std::to_string(p.misses),
                    fmt::format("{:.1f} %", 100.0 * p.hits / visibilities),
                    std::to_string(p.products), with_prefix(p.bytes, "B"),
                    with_prefix(p.seconds, "s"), with_prefix(p.costs.hit_s, "s"),
                    with_prefix(p.costs.miss_s, "s"), with_prefix(p.costs.product_s, "s")});
  }
  fmt::print("Modelled for aw-cache on {} visibilities (threads={} precision={} isa={})\n\n{}",
             visibilities, settings.integer("threads"), settings.text("precision"),
             settings.text("isa"), format_table(rows, "rrrrrrrrr"));
}

int model_locality(const LocalityArguments& arguments, const Context& context) {
  const VariantInfo& variant = context.registry.variant("gridding", "aw-cache");
  const std::vector<std::uint64_t> caches = cache_sizes(arguments.caches, variant);
  const Settings settings = settings_of(arguments, variant);
  const bool by_time =
      to_text(Parameter::choice("--arrival", {"file", "time"}, "").accept(arguments.arrival)) ==
      "time";
  const double theta = arguments.problem.theta;
  uv::grid_side(theta, arguments.problem.lambda);
  const auto threads = static_cast<int>(settings.integer("threads"));
  omp_set_num_threads(threads);

  const VisibilitySource source = open_visibilities(arguments.visibilities, {.processes = threads});
  const uv::Problem problem = uv::make_problem(
      by_time ? in_time_order(source) : source,
      {read_w_kernels(arguments.w_kernels, theta), read_a_kernels(arguments.a_kernels, theta)},
      arguments.problem);
  for (const std::string& warning : problem.warnings) warn(warning);

  (arguments.as_json ? print_json : print_table)(
      uv::predict_locality(problem.geometry(), caches, settings, threads, uv::Direction::gridding),
      problem.footprints.size(), settings);
  return 0;
}

Action locality_command(Options& options) {
  const auto a = std::make_shared<LocalityArguments>();
  options.add("input", "VIS.h5", a->visibilities, "The visibilities", Need::required);
  options.add("--theta", "T", a->problem.theta, "Field of view, in radians", Need::required);
  options.add("--lambda", "L", a->problem.lambda, "Width of the grid, in wavelengths",
              Need::required);
  options.add("--wkern", "FILE", a->w_kernels, "W-kernels", Need::required);
  options.add("--akern", "FILE", a->a_kernels, "A-kernels", Need::required);
  options.add("--kern-cache", "N,N...", a->caches,
              "Sizes of the cache, in kernels (default: 0, and the powers of ten to a million)");
  options.add("--arrival", "file|time", a->arrival,
              "The order of the input: the file's (default), or by time");
  options.flag("--clip", a->problem.clip, "Drop footprints that leave the grid");
  options.add("-N", "THREADS", a->threads, "Threads that share the cache (default: all)");
  options.add("--set", "NAME=VALUE", a->assignments, "precision or isa");
  options.flag("--json", a->as_json, "Print JSON");
  return [a](const Context& context) { return model_locality(*a, context); };
}

const bool has_locality = add_command(
    {"locality", "Predict the misses, memory and time of a cache of Aw-kernels", locality_command});

}  // namespace
}  // namespace fringe::cli
