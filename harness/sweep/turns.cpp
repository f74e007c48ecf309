#include "harness/sweep/turns.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "harness/progress.hpp"
#include "harness/sweep/study_turns.hpp"

namespace fringe {
namespace {

// Points take turns in groups whose first visits last about this long. An interruption loses a
// group.
constexpr double group_s = 10;
// A group waits at least this long for a burst of other work to end.
constexpr double least_patience_s = 8;
// Three visits to a study's headline would all fall into slow spells too often.
constexpr std::size_t visits_of_a_headline = 5;

// Its other points get more visits for precision only if a visit takes less than this.
constexpr double cheap_visit_s = 0.2;
// Those of other variants get only one if their preparation and first pass take longer than this.
constexpr double long_start_in_a_study_s = 0.25;

// Whether it is the default, on the most threads, in a sweep that compares variants.
bool is_headline(const Point& point, std::span<const Point> all, const PointRunner& runner) {
  const auto has_more_threads = [&](const Point& other) {
    return other.params.integer("threads") > point.params.integer("threads");
  };
  return runner.is_default(point) && std::ranges::none_of(all, has_more_threads) &&
         std::ranges::any_of(all,
                             [&](const Point& other) { return other.variant != point.variant; });
}

struct OpenPoint {
  const Point& point;
  Visits visits;
  bool is_twin = false;  // Of an earlier point, whose record it shares.
  bool may_be_rough = false;
  double last_visit_s = 0;

  Visits::Need need() const {
    const Visits::Need wanted = is_twin ? Visits::Need::nothing : visits.need();
    const bool is_spared =
        wanted == Visits::Need::precision && may_be_rough && last_visit_s > cheap_visit_s;
    return is_spared ? Visits::Need::nothing : wanted;
  }
};

}  // namespace

void measure_in_turns(std::span<const Point> points, std::optional<int> repetitions,
                      bool ignores_load, PointRunner& runner,
                      const std::function<void(Record)>& keep) {
  using Need = Visits::Need;
  const std::span<const Point> all = points;
  LoadJudge judge(ignores_load);
  Progress progress(points.size());
  const StudyTurns study;
  std::deque<OpenPoint> group;
  std::map<std::string, Record> by_run;
  double spent_s = 0;  // In visits, since the group or its extra visits began.
  const auto visit = [&](OpenPoint& open) {
    const Stopwatch watch;
    VisitOrder order = open.visits.next_order();
    if (open.may_be_rough && !runner.is_default(open.point))
      order.long_start_s = long_start_in_a_study_s;
    Visit made = runner.visit(open.point, order);
    judge.learn_from(made);
    open.visits.add(std::move(made));
    spent_s += open.last_visit_s = watch.seconds();
  };
  const auto close_first = [&] {
    const OpenPoint& first = group.front();
    Record& record = by_run[runner.run_key(first.point)];
    if (!first.is_twin) runner.complete(first.point, record = first.visits.record());
    keep(first.is_twin ? runner.twin_of(record, first.point) : record);
    group.pop_front();
  };
  // Goes round the group until `is_due` holds for no point.
  const auto take_turns = [&](const auto& is_due) {
    for (bool again = true; std::exchange(again, false);) {
      for (OpenPoint& open : group) {
        if (!is_due(open)) continue;
        if (!std::exchange(again, true)) study.pass();
        visit(open);
      }
    }
  };
  while (!points.empty()) {
    for (spent_s = 0; !points.empty() && spent_s < group_s; points = points.subspan(1)) {
      progress.begin(points[0].variant);
      const bool is_foremost = study.is_in_study() && is_headline(points[0], all, runner);
      OpenPoint& open =
          group.emplace_back(OpenPoint{points[0],
                                       {repetitions, judge, is_foremost ? visits_of_a_headline : 1},
                                       !by_run.try_emplace(runner.run_key(points[0])).second,
                                       study.is_in_study() && !is_foremost});
      if (!open.is_twin) visit(open);
      if (group.size() == 1 && group.front().need() == Need::nothing) close_first();
    }
    take_turns([](const OpenPoint& open) { return open.need() == Need::share; });
    const double planned_s = std::exchange(spent_s, 0);
    take_turns([&](const OpenPoint& open) {
      const Need need = open.need();
      const double budget_s =
          need == Need::quiet ? std::max(least_patience_s, planned_s) : planned_s / 2;
      return need != Need::nothing && spent_s + open.last_visit_s <= budget_s;
    });
    while (!group.empty()) close_first();
  }
}

}  // namespace fringe
