#include "harness/sweep/slurm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "fringe/error.hpp"
#include "harness/common_parameters.hpp"
#include "harness/counters/source.hpp"
#include "harness/progress.hpp"
#include "harness/records/result_folder.hpp"
#include "harness/sweep/supervisor.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

using Words = std::vector<std::string>;

constexpr int default_shards = 8;
constexpr int max_shards = 1000;  // Slurm's default limit on an array's index.
constexpr std::size_t max_text_bytes = std::size_t{64} << 20;

// A job inherits the locale.
ProgramOutput ask(const Words& words) {
  ProgramOutput answer = run_program(words, {}, false);
  if (answer.failure.empty() && !answer.errors.empty()) warn(answer.errors);
  answer.output = std::string(trim(answer.output));
  return answer;
}

// As a shell reads them back.
std::string shell_text(const Words& words) {
  Words quoted;
  for (const std::string& word : words) {
    std::string text = "'";
    for (const char letter : word) {
      if (letter == '\'') text += "'\\'";
      text += letter;
      // sbatch refuses a script with a DOS line end.
      if (letter == '\r') text += "''";
    }
    quoted.push_back(text + '\'');
  }
  return join(quoted, " ");
}

// Slurm expands the whole path of a log, and drops the backslashes in it.
std::string log_pattern(const fs::path& folder) {
  std::string pattern;
  for (const char letter : folder.string()) {
    if (letter == '\\')
      throw InputError(folder.string() +
                       ": Slurm cannot log to a path with a backslash; name another");
    pattern.append(letter == '%' ? 2 : 1, letter);
  }
  return pattern + "/%A_%a.log";
}

// Gives "all", "cores" and "auto" the meaning that they had on the nodes, not on this machine.
Sweep as_on(Sweep sweep, const Hardware& node) {
  const bool has_isa = std::ranges::any_of(sweep.dimensions, [](const Axes& axes) {
    return std::ranges::count(axes, "isa", &Axis::name) > 0;
  });
  if (!has_isa) sweep.dimensions.push_back({{"isa", {std::string("auto")}}});
  const auto settle = [&](Axis& axis) {
    for (Value& value : axis.values) {
      const std::string setting = axis.name + '=' + to_text(value);
      if (setting == "threads=all") value = std::int64_t{node.hardware_threads};
      if (setting == "threads=cores") value = std::int64_t{node.cores};
      if (setting == "isa=auto" && !node.isas.empty()) value = node.isas.back();
    }
  };
  for (Axes& axes : sweep.dimensions) std::ranges::for_each(axes, settle);
  for (Axes& axes : sweep.exclusions) std::ranges::for_each(axes, settle);
  return sweep;
}

struct Stock {
  std::vector<Point> points;
  std::set<std::string> done;
  bool has_failures = false;
};

Stock take_stock(Sweep sweep, const SweepRequest& request, const Registry& registry) {
  const fs::path out = request.out;
  std::optional<ResultFolder> folder;
  std::optional<File> turn;
  std::optional<Machine> machine;
  if (fs::exists(out)) {
    turn = folder.emplace(out, ResultFolder::onlooker).take_turn();
    machine = folder->machine();
  }
  if (machine) sweep = as_on(std::move(sweep), machine->hardware);
  sweep = resolved(std::move(sweep), registry, Topology::of_host());
  Stock stock{.points = points_of(sweep, registry)};
  const Resolution resolution = identify(sweep, stock.points, registry.kernel(sweep.kernel));
  if (!folder || !folder->resolution(resolution.identity)) return stock;
  for (const Record& record : folder->records()) {
    stock.done.insert(record.point);
    stock.has_failures = stock.has_failures || record.fails_the_run();
  }
  if (machine && stock.done.size() < stock.points.size())
    require_same_code(*machine, describe_machine(Topology::of_host(), request.plugins), out);
  return stock;
}

// The array indices of the jobs of that name that wait or run.
Words queued(const std::string& name) {
  const ProgramOutput answer =
      ask({"squeue", "--all", "--noheader", "--array", "--format=%K", "--name=" + name,
           "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED"});
  if (!answer.failure.empty())
    warn("shards in the queue may be submitted twice: " + answer.failure);
  return split(answer.output, '\n');
}

std::string job_script(const fs::path& file, const Sweep& sweep, const SweepRequest& request,
                       int count) {
  Words words{fs::read_symlink("/proc/self/exe").string(),
              "sweep",
              file.string(),
              "--out=" + fs::absolute(request.out).string(),
              fmt::format("--timeout={}", request.timeout_s),
              "--counters=" + request.counters};
  if (sweep.repetitions) words.push_back(fmt::format("--repetitions={}", *sweep.repetitions));
  for (const std::string& label : request.labels) words.push_back("--label=" + label);
  if (request.ignores_load) words.emplace_back("--ignore-load");
  if (!sweep.data.empty()) words.push_back("--data=" + fs::absolute(sweep.data).string());
  if (!request.max_memory.empty()) words.push_back("--max-memory=" + request.max_memory);
  if (!request.ceilings.empty())
    words.push_back("--ceilings=" + fs::absolute(request.ceilings).string());
  if (request.nsight) words.emplace_back("--nsight");
  for (const fs::path& plugin : request.plugins)
    words.push_back("--plugin=" + fs::absolute(plugin).string());
  // sbatch looks for #SBATCH lines only above the first command, so no word can become one.
  return fmt::format("#!/bin/sh\nexec {} --shard \"$SLURM_ARRAY_TASK_ID/{}\"\n", shell_text(words),
                     count);
}

}  // namespace

Slurm::Submitted Slurm::submit(const fs::path& file, const SweepRequest& request,
                               const Registry& registry) const {
  if (request.shard)
    throw InputError("--slurm chooses the shards itself; give --shards N, not --shard");
  if (request.out.empty()) throw InputError("--out is required; name a folder for the results");
  const int count = shards.value_or(default_shards);
  if (count < 1 || count > max_shards)
    throw InputError(fmt::format("--shards must be from 1 to {}", max_shards));
  for (const std::string& extra : extras) {
    if (!extra.starts_with('-'))
      throw InputError(
          fmt::format("--sbatch is '{}'; give one option, as in --sbatch=--gpus=1", extra));
  }
  // What would fail every job is refused now.
  Sweep sweep = read_sweep(file);
  request.apply_to(sweep);
  request.require_out();
  chosen_sources(request.counters);
  if (!request.ceilings.empty()) read_machine(request.ceilings);
  const Stock stock = take_stock(sweep, request, registry);

  const auto is_missing = [&](const Point& point) {
    return !stock.done.contains(point_id(sweep.kernel, point));
  };
  const auto missing = std::ranges::count_if(stock.points, is_missing);
  if (missing == 0) {
    return {fmt::format("{} holds all {} points{}\n", request.out, stock.points.size(),
                        stock.has_failures ? ", but some are wrong or failed" : ""),
            stock.has_failures};
  }
  const fs::path home = fs::weakly_canonical(fs::absolute(request.out) / "slurm");
  const std::string name =
      "fringebench-" + checksum_of_text(fmt::format("{} {}", home.string(), count)).substr(0, 8);
  const Words in_queue = fs::exists(home) ? queued(name) : Words();
  Words indices;
  int ranks = 1;
  for (int index = 1; index <= count; ++index) {
    std::vector<Point> points = Shard{index, count}.part_of(stock.points);
    std::erase_if(points, std::not_fn(is_missing));
    if (points.empty() || std::ranges::count(in_queue, std::to_string(index)) > 0) continue;
    indices.push_back(std::to_string(index));
    for (const Point& point : points) ranks = std::max(ranks, ranks_of(point.params));
  }
  if (indices.empty()) {
    return {fmt::format("{} of the {} points are missing, and their shards are in the queue\n",
                        missing, stock.points.size())};
  }

  // The jobs read a copy, which later edits and submissions leave alone.
  const std::string text = read_text(file, max_text_bytes);
  const fs::path copy = home / fmt::format("sweep-{}.toml", checksum_of_text(text).substr(0, 8));
  const std::string script = job_script(copy, sweep, request, count);
  const fs::path script_file =
      home / fmt::format("job-{}.sh", checksum_of_text(script).substr(0, 8));
  Words words{"sbatch",
              "--parsable",
              "--job-name=" + name,
              "--array=" + join(indices, ","),
              "--exclusive",
              "--nodes=1",
              fmt::format("--ntasks={}", ranks),
              "--mem=0",
              "--chdir=" + home.string(),
              "--output=" + log_pattern(home)};
  if (!account.empty()) words.push_back("--account=" + account);
  if (!partition.empty()) words.push_back("--partition=" + partition);
  if (!time.empty()) words.push_back("--time=" + time);
  words.insert(words.end(), extras.begin(), extras.end());
  words.push_back(script_file.string());
  if (request.dry_run) {
    return {fmt::format("{}\n{}", shell_text(words), script)};
  }
  make_folder(home);
  write_file(copy, text);
  write_file(script_file, script);
  const ProgramOutput answer = ask(words);
  if (!answer.failure.empty()) throw InputError(answer.failure);
  return {fmt::format(
      "{} of the {} points are missing. Job {} runs shards {} of {}, with logs in {}\n", missing,
      stock.points.size(), answer.output, join(indices, ","), count, home.string())};
}

}  // namespace fringe
