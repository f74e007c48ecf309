#include "harness/sweep/visits.hpp"

#include <algorithm>
#include <cmath>

#include "support/statistics.hpp"

namespace fringe {
namespace {

constexpr int planned_visits = 3;
constexpr int long_repetitions = 3;
constexpr std::size_t most_repetitions = 30;
constexpr double most_lost_share = 0.05;
// Wide vectors lower some processors' clocks by a fifth, and that is the variant's own doing.
constexpr double most_calibration_excess = 0.3;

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
  for (const auto& [record, loads] : visits_) {
    for (std::size_t n = 0; n < record.seconds.size(); ++n)
      all.push_back({record.seconds[n], judge_.severity(loads.of_repetitions[n], record)});
  }
  return all;
}

std::vector<double> Visits::quiet_seconds() const {
  std::vector<double> seconds;
  for (const Timed& timed : all_repetitions()) {
    if (timed.severity <= 1) seconds.push_back(timed.seconds);
  }
  return seconds;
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
  if (std::ssize(all_repetitions()) < wanted()) return Need::share;
  const std::vector<double> quiet = quiet_seconds();
  if (std::ssize(quiet) < wanted() || !has_quiet_preparation()) return Need::quiet;
  const bool is_precise = uncertainty_of(quiet) <= wanted_uncertainty;
  return repetitions_ || is_precise || quiet.size() >= most_repetitions ? Need::nothing
                                                                        : Need::precision;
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

void Visits::add_preparation(Record& record) const {
  const std::string excess = "first_pass_excess_seconds";
  const bool takes_all = !has_quiet_preparation();
  for (const Visit& visit : visits_) {
    if (!takes_all && judge_.severity(visit.loads.of_preparation, visit.record) > 1) continue;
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
  // The quiet repetitions in their order, and then the least disturbed.
  std::vector<Timed> all = all_repetitions();
  std::ranges::stable_sort(all, {},
                           [](const Timed& timed) { return std::max(timed.severity, 1.0); });
  const auto quiet = static_cast<int>(quiet_seconds().size());
  const std::size_t kept = repetitions_.value_or(std::max(quiet, wanted()));
  record.seconds.clear();
  for (std::size_t n = 0; n < std::min(kept, all.size()); ++n)
    record.seconds.push_back(all[n].seconds);
  record.uncertainty = uncertainty_of(record.seconds);
  add_preparation(record);
  if (judge_.ignores_load()) return record;
  const std::string name = "disturbed_repetitions";
  record.counters[name] = {name, static_cast<double>(all.size()) - quiet, "repetitions"};
  record.disturbed = 2 * quiet <= wanted() || !has_quiet_preparation();
  if (*record.disturbed) {
    record.warnings.emplace_back(
        "other jobs kept disturbing the timing, so it is too long; measure again when the machine "
        "is quiet");
  }
  return record;
}

}  // namespace fringe
