#include "cli/job_setup.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fringe/error.hpp"
#include "jobs/sky/imagers.hpp"
#include "support/memory.hpp"
#include "support/text.hpp"

namespace fringe::cli {

void declare(Options& options, VariantRequest& request, const std::string& variant_help) {
  options.add("--variant", "NAME", request.variant, variant_help);
  options.add("--set", "NAME=VALUE", request.assignments,
              "A common parameter, or one of the variant");
  options.add("--tuned", "FILE", request.tuned_file,
              "Take the variant and settings that `tune` has saved");
}

std::optional<double> accepted_epsilon(std::optional<double> given) {
  if (given) Parameter::real("--epsilon", 1e-4, 1e-11, 1e-1, "").accept(*given);
  return given;
}

Axes default_precision(const VariantInfo& imager, std::optional<double> epsilon) {
  const bool suits = epsilon.value_or(jobs::default_epsilon) >= jobs::least_float_epsilon &&
                     std::ranges::count(imager.precisions, "f32") > 0;
  return suits ? Axes{{"precision", {std::string("f32")}}} : Axes();
}

void SelectionOptions::declare(Options& options) {
  options.add("--column", "NAME", request_.column,
              "A set's values (default: CORRECTED_DATA if it has them, or DATA)");
  options.add("--field", "ID|NAME", request_.field, "A set's field; needed if there are several");
  options.add("--spw", "LIST", windows_, "A set's spectral windows, such as 0,2-5 (default: all)");
  options.flag("--autocorrelations", request_.autocorrelations, "Keep a set's autocorrelations");
}

ms::Request SelectionOptions::request() const {
  ms::Request whole = request_;
  if (!windows_.empty()) whole.windows = split(join(windows_, ","), ',');
  return whole;
}

std::string description_of(const ObservationInfo& info) {
  std::string text = info.field.empty() ? "Field" : "Field " + info.field;
  if (info.centre_deg)
    text += fmt::format(" at {:.6f} degrees ({})", fmt::join(*info.centre_deg, ", "), info.frame);
  if (!info.column.empty()) text += "; column " + info.column;
  return text + (info.polarisations.empty() ? "; polarisations without labels"
                                            : "; polarisations " + join(info.polarisations, " "));
}

void declare_centre(Options& options, std::string& centre) {
  options.add("--centre", "RA_DEG,DEC_DEG", centre, "The phase centre (default: the input's own)");
}

jobs::Choice JobSetup::choose(const VariantInfo& variant, const Axes& assignments,
                              const std::string& max_memory) {
  if (!max_memory.empty()) max_memory_bytes_ = parse_bytes(max_memory);
  const int on_host = ranks::place_on_host().count;
  limit_memory(on_host > 1 ? std::min(max_memory_bytes_, system_available_bytes() / on_host)
                           : max_memory_bytes_);
  among_cpus_ = ranks::place_on_host(topology_.cpu_list());
  const std::int64_t own_cpus = std::max(1, topology_.hardware_threads() / among_cpus_.count);
  const Settings settings =
      variant_settings(variant, joined({{{"threads", {own_cpus}}}, assignments}), topology_);
  // Unasked, two jobs on one node would pin themselves to the same cores.
  for (const Axis& axis : assignments) {
    if (axis.name == "placement" || axis.name == "memory") pinning_ = settings;
  }
  return {&variant, settings};
}

void JobSetup::begin(const std::string& step, std::size_t steps) {
  if (!progress_) progress_.emplace(steps);
  progress_->begin(step);
}

void JobSetup::start_computing() {
  if (!pinning_) return;
  const Settings settings = *std::exchange(pinning_, std::nullopt);
  const std::vector<int> cpus = topology_.place(static_cast<int>(settings.integer("threads")),
                                                settings.text("placement"), among_cpus_.index);
  for (const std::string& warning : topology_.start_team(cpus, settings.text("memory")))
    warn(warning);
}

void JobSetup::part_from_ranks() {
  ranks::leave();
  limit_memory(max_memory_bytes_);
}

void GridOptions::declare(Options& options, const std::string& input_name,
                          const std::string& input_help) {
  options.add("input", input_name, visibilities_, input_help, Need::required);
  options.add("--theta", "T", theta_, "Field of view, in radians");
  options.add("--lambda", "L", lambda_, "Width of the grid, in wavelengths");
  options.add("--wkern", "FILE", w_kernels_, "W-kernels; without them, the single tap 1");
  options.add("--akern", "FILE", a_kernels_, "A-kernels, for Aw-projection");
  options.add("--kern-cache", "N", kernel_cache_,
              "Keep so many combined kernels, with the variant aw-cache");
  options.flag("--clip", problem.clip,
               "Drop what leaves the grid or the w-planes, instead of refusing it");
  options.add("-N", "THREADS", threads_, "Threads, and processes that read (default: all)");
  cli::declare(options, request, "The variant (default: the fastest for the method)");
  options.add("--max-memory", "SIZE", max_memory_, "Use no more memory than this, such as 4G");
  options.add("--batch", "N", batch_, "Hold only so many visibilities at a time");
}

bool GridOptions::has_grid() const {
  if (theta_.has_value() != lambda_.has_value())
    throw InputError(theta_ ? "--lambda is required beside --theta"
                            : "--theta is required beside --lambda");
  return theta_.has_value();
}

jobs::GridInputs GridOptions::inputs() const {
  jobs::GridInputs all{visibilities_, w_kernels_, a_kernels_, problem};
  all.problem.theta = theta_.value_or(0);
  all.problem.lambda = lambda_.value_or(0);
  return all;
}

std::size_t GridOptions::batch() const {
  if (batch_.empty()) return 0;
  return std::get<std::int64_t>(
      Parameter::integer("--batch", 1, 1, 4'000'000'000, "").accept(batch_));
}

jobs::Choice GridOptions::choose(const VariantInfo& variant, const Axes& defaults,
                                 const Axes& given, JobSetup& setup) const {
  Axes assignments = defaults;
  if (!threads_.empty()) assignments.push_back({"threads", {threads_}, "-N"});
  if (variant.distributed) assignments.push_back({"ranks", {std::int64_t{ranks::count()}}});
  jobs::Choice choice = setup.choose(variant, joined({assignments, given}), max_memory_);
  if (variant.distributed && choice.settings.integer("ranks") != ranks::count()) {
    throw InputError(fmt::format("here mpirun sets the ranks; start it with mpirun -n {}",
                                 choice.settings.integer("ranks")));
  }
  return choice;
}

jobs::Choice GridOptions::choose(const std::string& kernel, const Registry& registry,
                                 JobSetup& setup) const {
  if (!has_grid()) throw InputError("--theta and --lambda are required for work on a uv grid");
  if (!a_kernels_.empty() && w_kernels_.empty()) throw InputError("--akern needs --wkern too");
  const std::string method = inputs().method();
  const bool caches = !kernel_cache_.empty() && method == "aw";
  if (!kernel_cache_.empty() && !caches) warn("--kern-cache has no effect without --akern");
  auto [variant, tuned, given] = request.for_kernel(kernel, registry, method);
  if (variant == "default")
    variant = caches ? "aw-cache" : registry.kernel(kernel).info().default_for(method);
  if (caches) tuned.push_back({"cache", {kernel_cache_}, "--kern-cache"});
  jobs::Choice choice = choose(registry.variant(kernel, variant), tuned, given, setup);
  choice.settings.set("method", method);
  return choice;
}

std::string JobSetup::table_of(const jobs::GridAccount& account) const {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(account.phase_seconds.size());
  for (const auto& [phase, seconds] : account.phase_seconds)
    rows.push_back({phase, fmt::format("{:.3f} s", seconds)});
  rows.push_back({"total", fmt::format("{:.3f} s", seconds())});
  rows.push_back({"peak memory", with_prefix(peak_resident_bytes(), "B")});
  if (account.other_ranks_bytes > 0)
    rows.push_back({"peak memory of other ranks", with_prefix(account.other_ranks_bytes, "B")});
  for (const Counter& counter : account.counters) {
    if (counter.value)
      rows.push_back({counter.name, fmt::format("{:.9g} {}", *counter.value, counter.unit)});
  }
  return format_table(rows, "lr");
}

void JobSetup::print(const std::string& heading, const jobs::GridInputs& inputs,
                     const jobs::Choice& choice, const jobs::GridAccount& account) const {
  const char* method = inputs.has_beams() ? "Aw-projection" : "W-projection";
  Progress::erase_line();
  fmt::print("{}\n{} by {}: {}\n\n{}", heading,
             inputs.w_kernels.empty() ? "Simple imaging" : method, choice.variant->name,
             with_prefix(account.executed_flops / account.kernel_s, "flop/s"), table_of(account));
}

}  // namespace fringe::cli
