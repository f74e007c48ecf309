#include "harness/sweep/turns.hpp"

#include <deque>
#include <utility>

#include "harness/progress.hpp"

namespace fringe {
namespace {

// Points take turns in groups whose first visits last about this long. An interruption loses a
// group.
constexpr double group_s = 10;
// A group waits at least this long for a burst of other work to end.
constexpr double least_patience_s = 8;

struct OpenPoint {
  const Point& point;
  Visits visits;
  double last_visit_s = 0;
};

}  // namespace

void measure_in_turns(std::span<const Point> points, std::optional<int> repetitions,
                      bool ignores_load, PointRunner& runner,
                      const std::function<void(Record)>& keep) {
  using Need = Visits::Need;
  LoadJudge judge(ignores_load);
  Progress progress(points.size());
  std::deque<OpenPoint> group;
  const auto visit = [&](OpenPoint& open) {
    const Stopwatch watch;
    Visit made = runner.visit(open.point, open.visits.next_order());
    judge.learn_from(made);
    open.visits.add(std::move(made));
    open.last_visit_s = watch.seconds();
  };
  const auto close_first = [&] {
    Record record = group.front().visits.record();
    runner.complete(group.front().point, record);
    keep(std::move(record));
    group.pop_front();
  };
  // Goes round the group until `is_due` holds for no point.
  const auto take_turns = [&](const auto& is_due) {
    for (bool again = true; std::exchange(again, false);) {
      for (OpenPoint& open : group) {
        if (!is_due(open)) continue;
        visit(open);
        again = true;
      }
    }
  };
  while (!points.empty()) {
    Stopwatch watch;
    for (; !points.empty() && watch.seconds() < group_s; points = points.subspan(1)) {
      progress.begin(points[0].variant);
      visit(group.emplace_back(OpenPoint{points[0], {repetitions, judge}}));
      if (group.size() == 1 && group.front().visits.need() == Need::nothing) close_first();
    }
    take_turns([](const OpenPoint& open) { return open.visits.need() == Need::share; });
    const double planned_s = watch.lap();
    take_turns([&](const OpenPoint& open) {
      const Need need = open.visits.need();
      const double budget_s =
          need == Need::quiet ? std::max(least_patience_s, planned_s) : planned_s / 2;
      return need != Need::nothing && watch.seconds() + open.last_visit_s <= budget_s;
    });
    while (!group.empty()) close_first();
  }
}

}  // namespace fringe
