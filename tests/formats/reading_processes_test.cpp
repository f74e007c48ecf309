#include "formats/reading_processes.hpp"

#include <thread>

#include "support/stopwatch.hpp"
#include "tests/helpers.hpp"

namespace fringe {
namespace {

// Each part is larger than the pipe, so a reader that held nothing would wait at the first.
TEST(ReadingProcesses, ReadsAheadWhileTheCallerIsBusyButOnlySoFar) {
  constexpr std::size_t part_values = 1 << 17;
  constexpr std::size_t parts_ahead = 4;
  const Scratch scratch;
  const auto is_started = [&](std::size_t part) {
    return fs::exists(scratch.path() / std::to_string(part));
  };
  const PartReader reader = [&](std::size_t part, const BlockVisitor& visit) {
    scratch.write(std::to_string(part), "");
    visit({.values = std::vector<Complex>(part_values, static_cast<double>(part))});
  };
  std::vector<double> seen;
  const auto visit = [&](const VisibilityBlock& block) {
    const std::size_t part = seen.size();
    seen.push_back(block.values.at(part_values - 1).real());
    for (const Stopwatch watch; !is_started(parts_ahead) && watch.seconds() < 60;)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    EXPECT_TRUE(is_started(parts_ahead));
    EXPECT_FALSE(is_started(part + parts_ahead + 2));
  };
  read_in_processes(
      "parts", 10, 1, parts_ahead * part_values * sizeof(Complex),
      [&] { return PartReader(reader); }, visit);
  EXPECT_THAT(seen, testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
}

}  // namespace
}  // namespace fringe
