#include "cli/job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/kernel_files.hpp"
#include "fringe/error.hpp"
#include "harness/sweep.hpp"
#include "support/files.hpp"
#include "support/memory.hpp"
#include "support/text.hpp"

namespace fringe::cli {

gridding::Kernels Job::read_kernels() const {
  gridding::Kernels kernels{w_kernels.empty() ? single_tap()
                                              : read_w_kernels(w_kernels, problem.theta)};
  if (has_beams()) kernels.beams = read_a_kernels(a_kernels, problem.theta);
  return kernels;
}

int Job::share_host(const Topology& topology) {
  const int on_host = ranks::place_on_host().count;
  limit_memory(on_host > 1 ? std::min(max_memory_bytes, system_available_bytes() / on_host)
                           : max_memory_bytes);
  among_cpus = ranks::place_on_host(topology.cpu_list());
  return std::max(1, topology.hardware_threads() / among_cpus.count);
}

void Job::refuse_overwriting(const std::vector<fs::path>& outputs,
                             const fs::path& other_input) const {
  std::vector<fs::path> paths = outputs;
  paths.insert(paths.end(), {visibilities, w_kernels, a_kernels, other_input});
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    for (std::size_t other = output + 1; other < paths.size(); ++other) {
      if (paths[output].empty() || paths[other].empty()) continue;
      if (fs::weakly_canonical(fs::absolute(paths[output])) !=
          fs::weakly_canonical(fs::absolute(paths[other])))
        continue;
      throw InputError(
          paths[output].string() +
          ": is named twice and would be overwritten; give each output a name of its own");
    }
  }
}

void Job::pin_if_asked(const Topology& topology) const {
  if (!pin_threads) return;
  const std::vector<int> cpus =
      topology.place(threads(), settings.text("placement"), among_cpus.index);
  for (const std::string& warning : topology.start_team(cpus, settings.text("memory")))
    warn(warning);
}

bool asks_for_pinning(const Axes& assignments) {
  return std::ranges::any_of(assignments, [](const Axis& axis) {
    return axis.name == "placement" || axis.name == "memory";
  });
}

void JobOptions::declare(Options& options) {
  options.add("input", "VIS.h5", visibilities_, "The visibilities", Need::required);
  options.add("--theta", "T", problem_.theta, "Field of view, in radians", Need::required);
  options.add("--lambda", "L", problem_.lambda, "Width of the grid, in wavelengths",
              Need::required);
  options.add("--wkern", "FILE", w_kernels_, "W-kernels; without them, the single tap 1");
  options.add("--akern", "FILE", a_kernels_, "A-kernels, for Aw-projection");
  options.add("--kern-cache", "N", kernel_cache_,
              "Keep so many combined kernels, with the variant aw-cache");
  options.flag("--clip", problem_.clip,
               "Drop footprints that leave the grid, instead of refusing them");
  options.add("-N", "THREADS", threads_, "Threads, and processes that read (default: all)");
  choice_.declare(options, "The variant (default: the fastest for the method)");
  options.add("--max-memory", "SIZE", max_memory_, "Use no more memory than this, such as 4G");
}

Job JobOptions::job_for(const std::string& kernel, const Registry& registry,
                        const Topology& topology) const {
  if (!a_kernels_.empty() && w_kernels_.empty()) throw InputError("--akern needs --wkern too");
  Job job{visibilities_, w_kernels_, a_kernels_, problem_};
  if (!max_memory_.empty()) job.max_memory_bytes = parse_bytes(max_memory_);
  const std::int64_t own_cpus = job.share_host(topology);
  const std::string method = job.has_beams() ? "aw" : (w_kernels_.empty() ? "simple" : "w");
  const bool caches = !kernel_cache_.empty() && job.has_beams();
  if (!kernel_cache_.empty() && !caches) warn("--kern-cache has no effect without --akern");
  auto [variant, tuned, given] = choice_.for_kernel(kernel, registry, method);
  if (variant == "default")
    variant = caches ? "aw-cache" : registry.kernel(kernel).info().default_for(method);
  job.variant = &registry.variant(kernel, variant);

  Axes assignments = joined({{{"threads", {own_cpus}}}, tuned});
  if (!threads_.empty()) assignments.push_back({"threads", {threads_}, "-N"});
  if (job.variant->distributed) assignments.push_back({"ranks", {std::int64_t{ranks::count()}}});
  if (caches) assignments.push_back({"cache", {kernel_cache_}, "--kern-cache"});
  assignments = joined({assignments, given});
  job.settings = variant_settings(*job.variant, assignments, topology);
  job.settings.set("method", method);
  if (job.variant->distributed && job.settings.integer("ranks") != ranks::count()) {
    throw InputError(fmt::format("here mpirun sets the ranks; start it with mpirun -n {}",
                                 job.settings.integer("ranks")));
  }
  job.pin_threads = asks_for_pinning(assignments);
  return job;
}

double JobLog::end_phase() {
  const double seconds = watch_.lap();
  if (!phase_seconds_.empty()) phase_seconds_[current_].second += seconds;
  return seconds;
}

void JobLog::begin(const std::string& phase) {
  end_phase();
  range_.reset();
  range_.emplace(phase.c_str());
  current_ = std::ranges::find(phase_seconds_, phase, &std::pair<std::string, double>::first) -
             phase_seconds_.begin();
  if (current_ < phase_seconds_.size()) return;
  phase_seconds_.emplace_back(phase, 0);
  progress_.begin(phase);
}

void JobLog::add_run(const GridOperator& variant, const Geometry& geometry) {
  kernel_s_ += end_phase();
  executed_flops_ += variant.executed_flops().value_or(gridding::textbook_flops(geometry));
  const std::vector<Counter> counters = variant.counters();
  if (!std::exchange(has_run_, true)) {
    counters_ = counters;
    return;
  }
  // Of the other counters nobody knows whether they add up.
  for (Counter& sum : counters_) {
    const auto more = std::ranges::find(counters, sum.name, &Counter::name);
    const bool adds = (sum.unit == "s" || sum.name.starts_with("communication_")) && sum.value &&
                      more != counters.end();
    sum.value =
        adds ? std::optional(sum.value.value_or(0) + more->value.value_or(0)) : std::nullopt;
  }
}

void JobLog::add_other_ranks() {
  executed_flops_ = ranks::sum(executed_flops_);
  other_ranks_bytes_ = ranks::sum(ranks::index() > 0 ? peak_resident_bytes() : 0);
}

double JobLog::seconds_in(const std::string& phase) {
  end_phase();
  const auto found =
      std::ranges::find(phase_seconds_, phase, &std::pair<std::string, double>::first);
  return found == phase_seconds_.end() ? 0 : found->second;
}

void JobLog::print(const Job& job, const std::string& heading) {
  end_phase();
  const char* method = job.has_beams() ? "Aw-projection" : "W-projection";
  std::vector<std::vector<std::string>> rows;
  rows.reserve(phase_seconds_.size());
  for (const auto& [phase, seconds] : phase_seconds_)
    rows.push_back({phase, fmt::format("{:.3f} s", seconds)});
  rows.push_back({"total", fmt::format("{:.3f} s", total_.seconds())});
  rows.push_back({"peak memory", with_prefix(peak_resident_bytes(), "B")});
  if (other_ranks_bytes_ > 0)
    rows.push_back({"peak memory of other ranks", with_prefix(other_ranks_bytes_, "B")});
  for (const Counter& counter : counters_) {
    if (counter.value)
      rows.push_back({counter.name, fmt::format("{:.9g} {}", *counter.value, counter.unit)});
  }
  Progress::erase_line();
  fmt::print("{}\n{} by {}: {}\n\n{}", heading, job.w_kernels.empty() ? "Simple imaging" : method,
             job.variant->name, with_prefix(executed_flops_ / kernel_s_, "flop/s"),
             format_table(rows, "lr"));
}

}  // namespace fringe::cli
