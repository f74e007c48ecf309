// Collects a point's repetitions from several workers, and decides which count and whether there
// are enough. docs/measuring.md gives the rules.
#pragma once

#include <optional>
#include <vector>

#include "harness/records/load.hpp"
#include "harness/records/record.hpp"

namespace fringe {

struct VisitOrder {
  int repetitions = 1;
  int repetitions_if_long = 0;
  bool is_first = true;  // It also makes the checks that follow the timing.
  bool takes_counters = true;
  std::optional<double> long_start_s{};  // In place of the worker's own.
};

// What one worker has measured of a point.
struct Visit {
  Record record;
  Loads loads{};
};

// Tells which timed stretches of a sweep other jobs have disturbed.
class LoadJudge {
 public:
  explicit LoadJudge(bool ignores_load) : ignores_load_(ignores_load) {}

  void learn_from(const Visit& visit);
  bool ignores_load() const { return ignores_load_; }
  // Above 1, the stretch is disturbed.
  double severity(const Load& load, const Record& record) const;

 private:
  bool ignores_load_;
  // By the number of threads, which may share a core or lower its clock.
  std::map<std::size_t, std::vector<double>> calibrations_s_;
  std::map<std::size_t, double> usual_calibration_s_;
};

class Visits {
 public:
  static constexpr int least_repetitions = 6;
  static constexpr double wanted_uncertainty = 0.03;

  enum class Need { nothing, precision, quiet, share };  // Most urgent last.

  // Without a count of repetitions, it takes as many as the precision needs, in `least_visits` or
  // more.
  Visits(std::optional<int> repetitions, const LoadJudge& judge, std::size_t least_visits = 1)
      : repetitions_(repetitions), judge_(judge), least_visits_(least_visits) {}

  Need need() const;
  VisitOrder next_order() const;
  void add(Visit visit);
  // REQUIRES: there has been a visit.
  Record record() const;

 private:
  struct Timed {
    double seconds;
    double severity;
    double slowness;  // Above 1, its visit fell into a slow spell.
    std::size_t visit;

    bool is_quiet() const { return severity <= 1; }
    bool is_steady() const { return is_quiet() && slowness <= 1; }
  };

  int wanted() const;
  std::vector<Timed> all_repetitions() const;
  void find_slow_visits(std::vector<Timed>& all) const;
  std::vector<Timed> kept_of(std::vector<Timed> all) const;
  bool is_quiet(const Visit& visit) const;
  bool has_quiet_preparation() const;
  const Visit& counted_visit() const;
  void add_preparation(const std::vector<Timed>& all, const std::vector<Timed>& kept,
                       Record& record) const;

  std::optional<int> repetitions_;
  const LoadJudge& judge_;
  std::size_t least_visits_;
  std::vector<Visit> visits_;
  std::vector<std::size_t> with_counters_;
};

}  // namespace fringe
