#include "harness/sweep/visits.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/statistics.hpp"

namespace fringe {
namespace {

constexpr int planned_visits = 3;
constexpr int long_repetitions = 3;
constexpr std::size_t most_repetitions = 30;
constexpr double most_lost_share = 0.05;
// Wide vectors lower some processors' clocks by a fifth, and that is the variant's own doing.
constexpr double most_calibration_excess = 0.3;
// A visit that takes this many times as long as the fastest has met a slow spell of the machine.
// Beyond the second, the variant itself is the likelier cause, and the visit counts.
constexpr double least_slowness = 1.1;
constexpr double most_slowness = 2;
constexpr std::size_t most_visits_for_spells = 8;

// Half the 95 % interval of the median, as a share of it. The scatter comes from the quartiles.
std::optional<double> uncertainty_of(std::vector<double> seconds) {
  const std::size_t count = seconds.size();
  if (count < 3) return std::nullopt;
  std::ranges::sort(seconds);
  const double deviation = (seconds[count - 1 - count / 4] - seconds[count / 4]) / 1.35;
  return 2 * 1.25 * deviation / std::sqrt(static_cast<double>(count)) / median(seconds);
}

}  // namespace

void LoadJudge::learn_from(const Visit& visit) {
  const std::size_t threads = visit.record.cpus.size();
  std::vector<double>& all = calibrations_s_[threads];
  for (const Load& load : visit.loads.of_repetitions) all.push_back(load.calibration_s);
  if (!all.empty()) usual_calibration_s_[threads] = median(all);
}

double LoadJudge::severity(const Load& load, const Record& record) const {
  if (ignores_load_) return 0;
  const auto usual = usual_calibration_s_.find(record.cpus.size());
  const double excess =
      usual == usual_calibration_s_.end() ? 0 : load.calibration_s / usual->second - 1;
  return std::max(load.lost_share / most_lost_share, excess / most_calibration_excess);
}

int Visits::wanted() const {
  const bool is_long = !visits_.empty() && visits_[0].loads.is_long;
  return repetitions_.value_or(is_long ? long_repetitions : least_repetitions);
}

std::vector<Visits::Timed> Visits::all_repetitions() const {
  std::vector<Timed> all;
  for (std::size_t visit = 0; const auto& [record, loads] : visits_) {
    for (std::size_t n = 0; n < record.seconds.size(); ++n)
      all.push_back(
          {record.seconds[n], judge_.severity(loads.of_repetitions[n], record), 1, visit});
    ++visit;
  }
  if (!repetitions_ && !judge_.ignores_load()) find_slow_visits(all);
  return all;
}

// No short loop shows a neighbour that takes cache or bandwidth, or a host that has moved the cores
// apart. The point's own faster visits do.
void Visits::find_slow_visits(std::vector<Timed>& all) const {
  std::vector<std::vector<double>> quiet_s(visits_.size());
  for (const Timed& timed : all) {
    if (timed.is_quiet()) quiet_s[timed.visit].push_back(timed.seconds);
  }
  double fastest_s = HUGE_VAL;
  for (const std::vector<double>& seconds : quiet_s) {
    if (!seconds.empty()) fastest_s = std::min(fastest_s, median(seconds));
  }
  for (Timed& timed : all) {
    const double slowness = timed.is_quiet() ? median(quiet_s[timed.visit]) / fastest_s : 1;
    if (slowness > least_slowness && slowness <= most_slowness) timed.slowness = slowness;
  }
}

// The steady ones in their order, and where those are too few, the least slow or disturbed.
std::vector<Visits::Timed> Visits::kept_of(std::vector<Timed> all) const {
  std::ranges::stable_sort(all, {}, [](const Timed& timed) {
    return std::pair(std::max(timed.severity, 1.0), timed.slowness);
  });
  const auto steady = static_cast<int>(std::ranges::count_if(all, &Timed::is_steady));
  all.resize(std::min<std::size_t>(all.size(), repetitions_.value_or(std::max(steady, wanted()))));
  return all;
}

bool Visits::is_quiet(const Visit& visit) const {
  const auto quiet = std::ranges::count_if(visit.loads.of_repetitions, [&](const Load& load) {
    return judge_.severity(load, visit.record) <= 1;
  });
  return 2 * quiet > std::ssize(visit.loads.of_repetitions);
}

bool Visits::has_quiet_preparation() const {
  return std::ranges::any_of(visits_, [&](const Visit& visit) {
    return judge_.severity(visit.loads.of_preparation, visit.record) <= 1;
  });
}

// Counters are taken in each visit until one is quiet.
const Visit& Visits::counted_visit() const { return visits_[with_counters_.back()]; }

Visits::Need Visits::need() const {
  if (!visits_.empty() && visits_.back().record.status != "ok") return Need::nothing;
  const std::vector<Timed> all = all_repetitions();
  if (std::ssize(all) < wanted()) return Need::share;
  if (!repetitions_ && visits_.size() < least_visits_ && !visits_[0].loads.is_long)
    return Need::share;
  const std::ptrdiff_t quiet = std::ranges::count_if(all, &Timed::is_quiet);
  if (quiet < wanted() || !has_quiet_preparation()) return Need::quiet;
  if (repetitions_ || std::cmp_greater_equal(quiet, most_repetitions)) return Need::nothing;
  if (std::ranges::count_if(all, &Timed::is_steady) < wanted())
    return visits_.size() < most_visits_for_spells ? Need::precision : Need::nothing;
  std::vector<double> seconds;
  for (const Timed& timed : kept_of(all)) seconds.push_back(timed.seconds);
  return uncertainty_of(seconds) <= wanted_uncertainty ? Need::nothing : Need::precision;
}

VisitOrder Visits::next_order() const {
  const auto done = static_cast<int>(visits_.size());
  const int left = wanted() - static_cast<int>(all_repetitions().size());
  const int visits_left = std::max(1, planned_visits - done);
  const int usual = (wanted() + planned_visits - 1) / planned_visits;
  return {.repetitions = left > 0 ? (left + visits_left - 1) / visits_left : std::max(usual, 2),
          .repetitions_if_long = done == 0 ? repetitions_.value_or(long_repetitions) : 0,
          .is_first = done == 0,
          .takes_counters = done == 0 || !is_quiet(counted_visit())};
}

void Visits::add(Visit visit) {
  if (next_order().takes_counters) with_counters_.push_back(visits_.size());
  visits_.push_back(std::move(visit));
}

void Visits::add_preparation(const std::vector<Timed>& all, const std::vector<Timed>& kept,
                             Record& record) const {
  const std::string excess = "first_pass_excess_seconds";
  // 0 is the best. A slow visit whose repetitions were left out has a slow preparation too.
  const auto rank = [&](std::size_t index) {
    if (judge_.severity(visits_[index].loads.of_preparation, visits_[index].record) > 1) return 2;
    const auto is_slow = [&](const Timed& timed) {
      return timed.visit == index && timed.slowness > 1;
    };
    return std::ranges::any_of(all, is_slow) && std::ranges::none_of(kept, is_slow) ? 1 : 0;
  };
  int best = 2;
  for (std::size_t index = 0; index < visits_.size(); ++index) best = std::min(best, rank(index));
  for (std::size_t index = 0; const Visit& visit : visits_) {
    if (rank(index++) > best) continue;
    record.prepare_repetitions.push_back(visit.record.prepare_seconds.value_or(0));
    record.first_pass_excesses.push_back(visit.record.counters.at(excess).value.value_or(0));
  }
  record.prepare_seconds = median(record.prepare_repetitions);
  record.counters[excess].value = median(record.first_pass_excesses);
}

Record Visits::record() const {
  if (visits_.back().record.status != "ok") return visits_.back().record;
  Record record = counted_visit().record;
  for (const Visit& visit : visits_) {
    record.error = std::max(record.error, visit.record.error);
    record.peak_bytes = std::max(record.peak_bytes, visit.record.peak_bytes);
    if (visit.record.threads_used <= record.threads_used) continue;
    record.threads_used = visit.record.threads_used;
    record.warnings = visit.record.warnings;
  }
  const std::vector<Timed> all = all_repetitions(), kept = kept_of(all);
  const auto quiet = static_cast<int>(std::ranges::count_if(all, &Timed::is_quiet));
  record.seconds.clear();
  for (const Timed& timed : kept) record.seconds.push_back(timed.seconds);
  record.uncertainty = uncertainty_of(record.seconds);
  add_preparation(all, kept, record);
  if (judge_.ignores_load()) return record;
  const std::string name = "disturbed_repetitions";
  record.counters[name] = {name, static_cast<double>(all.size()) - quiet, "repetitions"};
  if (const double slowness = std::ranges::max(all, {}, &Timed::slowness).slowness; slowness > 1)
    record.counters["slowest_spell"] = {"slowest_spell", slowness, "ratio"};
  record.disturbed = 2 * quiet <= wanted() || !has_quiet_preparation();
  if (*record.disturbed) {
    record.warnings.emplace_back(
        "other jobs kept disturbing the timing, so it is too long; measure again when the machine "
        "is quiet");
  }
  return record;
}

}  // namespace fringe
