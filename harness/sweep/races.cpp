#include "harness/sweep/races.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/personality.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "fringe/error.hpp"
#include "harness/plugins.hpp"
#include "harness/sweep/point_runner.hpp"
#include "harness/sweep/scratch_folder.hpp"
#include "support/installation.hpp"
#include "support/memory.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

constexpr const char* race_packages =
    "install clang with its sanitizers and OpenMP (Debian: clang libclang-rt-dev libomp-dev)";

// GCC's OpenMP runtime hides its synchronisation from the sanitizer, so the worker gets LLVM's in
// its place, with the tool Archer, which describes it.
std::vector<std::string> sanitizer_libraries() {
  if (!find_program("clang++"))
    throw InputError(fmt::format("`races` needs clang++; {}", race_packages));
  utsname system{};
  uname(&system);
  std::vector<std::string> paths;
  for (const std::string& name :
       {fmt::format("libclang_rt.tsan-{}.so", system.machine), std::string("../../libomp.so"),
        std::string("../../libarcher.so")}) {
    const fs::path path(trim(output_of({"clang++", "-print-file-name=" + name})));
    if (!path.is_absolute())
      throw InputError(
          fmt::format("`races` needs {}; {}", path.filename().string(), race_packages));
    paths.push_back(path.string());
  }
  return paths;
}

fs::path compile_plugin(const RaceRequest& request, const fs::path& library,
                        const std::vector<std::string>& own_flags) {
  std::vector<std::string> words{
      "clang++", "-std=c++20",     "-shared",
      "-fPIC",   "-fopenmp",       "-gdwarf-4",
      "-o",      library.string(), "-I" + (installation_folder() / "include").string()};
  for (const std::string& source : request.sources) {
    require_file(source);
    words.push_back(fs::absolute(source).string());
  }
  for (const auto* flags : {&request.flags, &own_flags})
    words.insert(words.end(), flags->begin(), flags->end());
  output_of(words);
  return library;
}

// Several threads, and a workload that is short enough for a sanitizer.
Sweep race_sweep(const RaceRequest& request, const KernelInfo& kernel,
                 std::vector<std::string> variants) {
  Sweep sweep{.kernel = kernel.name,
              .variants = std::move(variants),
              .data = request.data,
              .repetitions = 2};
  std::set<std::string> given;
  for (const std::string& text : request.assignments)
    given.insert(sweep.dimensions.emplace_back(Axes{parse_assignment(text)})[0].name);
  if (!given.contains("threads")) sweep.dimensions.push_back({{"threads", {std::int64_t{4}}}});
  const auto length =
      std::ranges::find(kernel.parameters, kernel.traits.length_parameter, &Parameter::name);
  if (length != kernel.parameters.end() && !given.contains(length->name) && request.data.empty()) {
    const std::int64_t shorter = std::get<std::int64_t>(length->default_value) / 8;
    sweep.dimensions.push_back(
        {{length->name, {std::max(shorter, static_cast<std::int64_t>(length->min))}}});
  }
  return sweep;
}

// The names of the variants that loading `library` adds, by kernel.
std::map<std::string, std::vector<std::string>> load_variants(Registry& registry,
                                                              const fs::path& library) {
  std::set<const VariantInfo*> known;
  for (const Kernel* kernel : registry.kernels()) {
    for (const VariantInfo* variant : registry.variants(kernel->info().name)) known.insert(variant);
  }
  load_plugin(registry, library);
  std::map<std::string, std::vector<std::string>> added;
  for (const Kernel* kernel : registry.kernels()) {
    for (const VariantInfo* variant : registry.variants(kernel->info().name)) {
      if (!known.contains(variant)) added[variant->kernel].push_back(variant->name);
    }
  }
  return added;
}

std::string take_reports(const fs::path& folder) {
  std::string text;
  for (const fs::directory_entry& log : fs::directory_iterator(folder)) {
    text += read_file(log.path(), std::size_t{1} << 24);
    fs::remove(log.path());
  }
  return text;
}

}  // namespace

void check_for_races(const RaceRequest& request, Registry& registry,
                     const std::function<void(const RaceResult&)>& report) {
  const std::vector<std::string> libraries = sanitizer_libraries();
  std::string pattern = (fs::temp_directory_path() / "fringebench-races-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr)
    throw InputError(pattern + ": cannot be made; set TMPDIR");
  const ScratchFolder scratch(pattern);
  const fs::path home = scratch.make("build");
  const fs::path logs = scratch.make("logs");
  // The OpenMP runtime is not instrumented, and its own copying would look like races.
  const std::string_view suppression = "called_from_lib:libomp.so\n";
  File(home / "suppressions", O_WRONLY | O_CREAT)
      .write_at(0, std::as_bytes(std::span(suppression)));
  RunOptions options{
      .plugins = {compile_plugin(request, home / "plain.so", {"-O2"})},
      .limits = {.timeout_s = 600, .resident_bytes = 0.9 * system_available_bytes()},
      .wrapper =
          {"/usr/bin/env", "LD_PRELOAD=" + join(libraries, ":"),
           fmt::format(
               "TSAN_OPTIONS=halt_on_error=1 allow_addr2line=1 log_path='{}' suppressions='{}'",
               (logs / "log").string(), (home / "suppressions").string())},
      // Optimised code has vector loads and stores that are not checked.
      .wrapped_plugins = {compile_plugin(request, home / "sanitized.so",
                                         {"-O0", "-fsanitize=thread", "-shared-libsan"})}};
  // The sanitizer needs the layout of memory that it was built for. Workers inherit this.
  personality(ADDR_NO_RANDOMIZE);
  const std::vector<std::string> chosen = split(join(request.variants, ","), ',');
  const Topology topology = Topology::of_host();
  const Machine machine;
  bool has_run = false;
  for (auto& [kernel, variants] : load_variants(registry, options.plugins[0])) {
    if (!request.variants.empty())
      std::erase_if(variants,
                    [&](const std::string& name) { return std::ranges::count(chosen, name) == 0; });
    if (variants.empty()) continue;
    const Sweep sweep =
        resolved(race_sweep(request, registry.kernel(kernel).info(), variants), registry, topology);
    PointRunner runner(sweep, registry, machine, options,
                       [&](const std::string& name) { return scratch.make(sweep.kernel + name); });
    for (const Point& point : points_of(sweep, registry)) {
      const Record record = runner.measure(point);
      const std::string found = take_reports(logs);
      const bool is_race = found.find("ThreadSanitizer: data race") != std::string::npos;
      report({fmt::format("{} {} ({} on {} threads)", kernel, point.variant,
                          point.params.text("precision"), record.threads_used),
              is_race ? "race" : record.status,
              is_race ? found : record.reason.value_or("") + found});
      has_run = has_run || record.status != "skipped";
    }
  }
  if (!has_run)
    throw InputError("no variant of these sources ran; check --variant, and --set precision");
}

}  // namespace fringe
