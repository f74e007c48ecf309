#include "harness/supervisor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "fringe/error.hpp"
#include "fringe/isa.hpp"
#include "harness/common_parameters.hpp"
#include "harness/counters/source.hpp"
#include "harness/nsight.hpp"
#include "harness/progress.hpp"
#include "harness/result_folder.hpp"
#include "harness/worker_process.hpp"
#include "support/gpu.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

struct Inputs {
  fs::path folder;
  std::string checksum;
  InputSummary summary;
};

double tolerance_of(const VariantInfo& variant, const std::string& precision) {
  const double exact = precision == "f64" ? 1e-11 : (precision == "f32" ? 1e-4 : 0);
  return variant.tolerance.value_or(exact);
}

std::multiset<std::string> code_of(const Machine& machine) {
  std::multiset<std::string> checksums{machine.build.checksum};
  for (const Plugin& plugin : machine.plugins) checksums.insert(plugin.checksum);
  return checksums;
}

class Supervisor {
 public:
  Supervisor(const Sweep& sweep, const Registry& registry, const Topology& topology,
             const RunOptions& options)
      : sweep_(sweep),
        registry_(registry),
        kernel_(registry.kernel(sweep.kernel)),
        options_(options),
        points_(points_of(sweep, registry)),
        resolution_(identify(sweep, points_, kernel_)),
        machine_(describe_machine(topology, options.plugins)),
        folder_(options.out, options.shard) {}

  std::vector<Record> run() {
    std::optional<File> turn = folder_.take_turn();
    const bool started = resume();
    std::vector<Record> records = folder_.records();
    turn.reset();
    std::vector<Point> left = options_.shard.value_or(Shard{}).part_of(points_);
    const std::size_t wanted = left.size();
    if (options_.shard) {
      std::set<std::string> own;
      for (const Point& point : left) own.insert(id_of(point));
      std::erase_if(records, [&](const Record& record) { return !own.contains(record.point); });
      if (own.empty()) return records;
    }
    std::set<std::string> done;
    for (const Record& record : records) done.insert(record.point);
    std::erase_if(left, [&](const Point& point) { return done.contains(id_of(point)); });
    if (started) {
      fmt::print(stderr, "{} holds {} of the {}{} points already\n", folder_.path().string(),
                 wanted - left.size(), options_.shard ? "shard's " : "", wanted);
    } else if (!options_.ceilings.empty()) {
      borrow_ceilings();
    }
    make_inputs(left);
    if (!started) find_ceilings();
    store();
    Progress progress(left.size());
    for (const Point& point : left) {
      progress.begin(point.variant);
      records.push_back(measure(point));
      folder_.append(records.back());
    }
    return records;
  }

 private:
  // The parameters that decide a point's inputs.
  Settings input_settings(const Point& point) const {
    Settings settings;
    for (const Parameter& parameter : kernel_.info().parameters) {
      if (point.params.has(parameter.name))
        settings.set(parameter.name, point.params.values().at(parameter.name));
    }
    return settings;
  }

  std::string id_of(const Point& point) const { return point_id(sweep_.kernel, point); }

  // Takes over what the folder holds of this sweep. False if the sweep has not started.
  bool resume() {
    const std::optional<Resolution> resolution = folder_.resolution(resolution_.identity);
    const std::optional<Machine> stored = folder_.machine();
    if (!resolution || !stored) return false;
    if (!stored->hardware.is_like(machine_.hardware)) {
      throw InputError(
          folder_.path().string() +
          ": its records were measured on another kind of machine or cpuset; name another folder");
    }
    require_same_code(*stored, machine_, folder_.path());
    resolution_ = *resolution;
    machine_ = *stored;
    return true;
  }

  std::vector<int> thread_counts() const {
    std::vector<int> counts;
    for (const Point& point : points_) {
      counts.push_back(std::min(threads_in_all(point.params), machine_.hardware.hardware_threads));
    }
    return counts;
  }

  void borrow_ceilings() {
    const Machine other = read_machine(options_.ceilings);
    if (!other.hardware.is_like(machine_.hardware)) {
      throw InputError(options_.ceilings.string() +
                       ": describes another kind of machine or cpuset; leave --ceilings out");
    }
    for (const int threads : thread_counts()) {
      if (other.ceilings.covers(threads)) continue;
      throw InputError(fmt::format("{}: has no ceilings for {} threads; leave --ceilings out",
                                   options_.ceilings.string(), threads));
    }
    machine_.ceilings = other.ceilings;
    machine_.gpu = other.gpu;
  }

  void find_ceilings() {
    if (options_.ceilings.empty()) {
      Progress progress(1);
      progress.begin("measuring the ceilings");
      add_ceilings(machine_, thread_counts(), folder_.make_scratch("disk"));
    }
    for (const CeilingCheck& check : machine_.ceilings.checks) {
      if (check.passed == false)
        warn(fmt::format("the ceiling failed its check '{}': {}", check.name, check.detail));
    }
  }

  // Another shard may have started the folder meanwhile. Its ceilings then hold for all.
  void store() {
    const std::optional<File> turn = folder_.take_turn();
    const std::map<std::string, std::string> made = resolution_.input_checksums;
    if (!resume()) {
      folder_.start(sweep_text(sweep_, resolution_, registry_), machine_);
      return;
    }
    const std::size_t stored = resolution_.input_checksums.size();
    for (const auto& [key, checksum] : made) add_input_checksum(key, checksum);
    if (resolution_.input_checksums.size() > stored)
      folder_.update(sweep_text(sweep_, resolution_, registry_));
  }

  void add_input_checksum(const std::string& key, const std::string& checksum) {
    if (resolution_.input_checksums.try_emplace(key, checksum).first->second != checksum) {
      throw InputError(
          fmt::format("{}: its records were measured on other inputs for {}; name another folder",
                      folder_.path().string(), key));
    }
  }

  const Inputs& inputs_for(const Settings& settings, const fs::path& data) {
    const std::string key = to_text(settings);
    if (const auto found = inputs_.find({key, data}); found != inputs_.end()) return found->second;
    const fs::path folder = folder_.make_scratch(std::to_string(scratch_count_++));
    const Reply reply = ask_worker({{"task", "inputs"},
                                    {"plugins", options_.plugins},
                                    {"kernel", sweep_.kernel},
                                    {"params", settings},
                                    {"data", data},
                                    {"folder", folder}},
                                   {});
    if (!reply.failure.empty()) {
      throw InputError(fmt::format("{}{} (with {})",
                                   reply.bad_input ? "" : "the worker that made the inputs ",
                                   reply.failure, key));
    }
    return inputs_[{key, data}] = {folder, reply.result.at("checksum"), reply.result.at("summary")};
  }

  void make_inputs(const std::vector<Point>& points) {
    std::map<std::string, Settings> wanted;
    for (const Point& point : points)
      wanted[to_text(input_settings(point))] = input_settings(point);
    Progress progress(wanted.size());
    for (const auto& [key, settings] : wanted) {
      progress.begin("making inputs and their right answer");
      const Inputs& inputs = inputs_for(settings, sweep_.data);
      const auto original = options_.original.input_checksums.find(key);
      if (original != options_.original.input_checksums.end() &&
          original->second != inputs.checksum) {
        throw InputError(
            fmt::format("{}: the inputs for {} have the checksum {} here, not {}; give this file "
                        "to `sweep` to measure on them anyway",
                        sweep_.source, key, inputs.checksum, original->second));
      }
      add_input_checksum(key, inputs.checksum);
      for (const std::string& warning : inputs.summary.warnings) warn(warning);
    }
  }

  // What is known before the point runs.
  Record blank_record(const Point& point, const Inputs& inputs, const VariantInfo& variant) const {
    const std::string& precision = point.params.text("precision");
    const int threads = threads_in_all(point.params);
    Record record{.point = id_of(point),
                  .kernel = sweep_.kernel,
                  .variant = point.variant,
                  .params = point.params,
                  .input_checksum = inputs.checksum,
                  .warnings = inputs.summary.warnings,
                  .tolerance = tolerance_of(variant, precision),
                  .ceiling_flops_per_second = machine_.ceilings.highest(precision, threads),
                  .threads_used = variant.threaded ? threads : ranks_of(point.params),
                  .isa_used = variant.dispatches_isa ? point.params.text("isa") : "as compiled"};
    if (gpu::is_gpu_variant(variant.name) && !gpu::why_not_built())
      record.ceiling_flops_per_second.reset();
    for (const auto& [name, value] : inputs.summary.found.values()) record.params.set(name, value);
    return record;
  }

  Record measure(const Point& point) {
    const Inputs& inputs = inputs_for(input_settings(point), sweep_.data);
    const VariantInfo& variant = registry_.variant(sweep_.kernel, point.variant);
    Record record = blank_record(point, inputs, variant);
    record.reason = why_unavailable(variant, point.params);
    if (record.reason) {
      record.status = "skipped";
      return record;
    }
    Json request{{"task", "point"},
                 {"plugins", options_.plugins},
                 {"record", record},
                 {"folder", inputs.folder},
                 {"repetitions", sweep_.repetitions},
                 {"sources", options_.sources}};
    const Reply reply =
        ask_worker(request, options_.limits, {ranks_of(point.params), record.threads_used});
    if (reply.failure.empty()) {
      reply.result.get_to(record);
      if (machine_.gpu.name == record.isa_used)
        record.ceiling_flops_per_second =
            machine_.gpu.flops_per_second.at(point.params.text("precision"));
      warn_if_above_roof(record);
    } else {
      record.status = "failed";
      record.reason = reply.failure;
    }
    if (reply.peak_bytes > 0) record.peak_bytes = reply.peak_bytes;
    if (record.status == "ok") add_counters(point, request, record);
    if (options_.nsight && record.status == "ok" && gpu::is_gpu_variant(record.variant))
      add_nsight_counters(std::move(request), inputs.folder / "nsight.csv", record);
    return record;
  }

  void add_counters(const Point& point, const Json& request, Record& record) {
    const auto inputs = [&](const Settings& others) {
      Point changed = point;
      for (const auto& [name, value] : others.values()) changed.params.set(name, value);
      return inputs_for(input_settings(changed), "").folder;
    };
    for (const std::string& name : options_.sources) {
      const CounterSource& source = counter_source(name);
      if (!source.supervise) continue;
      const fs::path scratch = folder_.make_scratch(std::to_string(scratch_count_++));
      source.supervise({kernel_, registry_.variant(sweep_.kernel, point.variant), machine_,
                        options_.limits, request, inputs, scratch},
                       record);
      fs::remove_all(scratch);
    }
  }

  void add_nsight_counters(Json request, const fs::path& log, Record& record) const {
    request["repetitions"] = 0;
    const Reply reply = ask_worker(request, options_.limits, {.wrapper = nsight_words(log)});
    const std::string text = fs::exists(log) ? read_text(log, std::size_t{1} << 30) : "";
    fs::remove(log);
    for (const Counter& counter : nsight_counters(text, reply.failure))
      record.counters[counter.name] = counter;
  }

  static void warn_if_above_roof(Record& record) {
    if (record.seconds.empty() || !record.ceiling_flops_per_second) return;
    if (record.executed_flops.value_or(0) / std::ranges::min(record.seconds) >
        *record.ceiling_flops_per_second) {
      record.warnings.emplace_back(
          "the rate is above the ceiling, so the ceiling or the count of executed flops is wrong");
    }
  }

  const Sweep& sweep_;
  const Registry& registry_;
  const Kernel& kernel_;
  const RunOptions& options_;
  std::vector<Point> points_;
  Resolution resolution_;
  Machine machine_;
  ResultFolder folder_;
  std::map<std::pair<std::string, fs::path>, Inputs> inputs_;  // By settings and data.
  int scratch_count_ = 0;
};

}  // namespace

void require_same_code(const Machine& stored, const Machine& present, const fs::path& folder) {
  if (code_of(stored) == code_of(present)) return;
  throw InputError(
      folder.string() +
      ": its records were measured with another build or other plug-ins; name another folder");
}

std::string point_id(const std::string& kernel, const Point& point) {
  return checksum_of_text(json_text({kernel, point.variant, point.params})).substr(0, 16);
}

Resolution identify(const Sweep& sweep, const std::vector<Point>& points, const Kernel& kernel) {
  Resolution resolution;
  std::set<std::string> ids;
  for (const Point& point : points) {
    ids.insert(point_id(sweep.kernel, point));
    if (sweep.data.empty()) continue;
    for (const fs::path& file : kernel.data_files(point.params, sweep.data)) {
      std::string& checksum = resolution.data_checksums[file.filename().string()];
      if (!checksum.empty()) continue;
      require_file(file);
      checksum = checksum_of_file(file);
    }
  }
  resolution.identity =
      checksum_of_text(json_text({ids, sweep.repetitions, resolution.data_checksums}));
  return resolution;
}

std::vector<Record> run_sweep(const Sweep& sweep, const Registry& registry,
                              const Topology& topology, const RunOptions& options) {
  return Supervisor(sweep, registry, topology, options).run();
}

}  // namespace fringe
