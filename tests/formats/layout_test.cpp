#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/layout_file.hpp"
#include "model/snapshot.hpp"
#include "tests/helpers.hpp"

namespace fringe {
namespace {

const Layout stations{{-1200.5, 300.25, 2.5},
                      {40.75, -2000.5, 1.5},
                      {7.25, 9.5, -3.25},
                      {1500.5, 800.75, 0.5},
                      {-347.5, 890.5, 4.25}};

Layout read(const std::string& text) { return read_layout(Scratch().write("layout.csv", text)); }

// In `row`, {0} is the station's number from 1, and {1} to {3} are its coordinates.
std::string table(const std::string& head, const std::string& row,
                  const Layout& layout = stations) {
  std::string text = head;
  int number = 0;
  for (const Station& s : layout) {
    text += fmt::format(fmt::runtime(row), ++number, s.east_m, s.north_m, s.up_m);
  }
  return text;
}

void expect_near(const Layout& actual, const Layout& expected, double limit_m = 1e-9) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    EXPECT_NEAR(actual[i].east_m, expected[i].east_m, limit_m);
    EXPECT_NEAR(actual[i].north_m, expected[i].north_m, limit_m);
    EXPECT_NEAR(actual[i].up_m, expected[i].up_m, limit_m);
  }
}

double longest_baseline_m(const Layout& layout) { return Snapshot(layout).longest_baseline_m(); }

TEST(Layouts, ReadTheSameHoweverTheyWereSaved) {
  std::string decimal_commas = table("x;y;z\n", "{1};{2};{3}\n");
  std::ranges::replace(decimal_commas, '.', ',');
  for (const std::string& text : {
           table("", "{1},{2},{3}\n"),
           table("\xEF\xBB\xBF", "{1}, {2}, {3},,\r\n\r\n"),
           table("", "  {1:12.5e}   {2:+}\t{3}  # pad {0}\n"),
           table("", "{1}\t{2}\t{3}\r"),
           table("", "S{0}|{1}|{2}|{3}\n"),
           table("", "{0} {1} {2} {3}\n"),
           table("# observatory=none\n# x y z diameter pad\n", "{1} {2} {3} 25. W{0}\n"),
           table("", "{1} {2} {3} 25. W{0}\n"),
           table("Survey of 2020\n\nname,east,north,up\n,m,m,m\n", "\"A, {0}\",\"{1}\",{2},{3}\n"),
           table("Height (m),id,North (m),East (m)\n", "{3},{0}7,{2},{1}\n"),
           table("id east [km] north [km] up [m]\n", "{0} {1}e-3 {2}e-3 {3}\n"),
           decimal_commas,
       }) {
    SCOPED_TRACE(text);
    expect_near(read(text), on_curved_earth(stations));
  }
}

TEST(Layouts, LevelGroundFallsAwayFromTheCentre) {
  expect_near(read("0,0\n30000,-40000\n"), {{0, 0, 0}, {30000, -40000, -196.2}}, 0.01);
}

TEST(Layouts, EarthCentredCoordinatesBecomeEastNorthAndUp) {
  const Layout local{{1000, -300, 5}, {-400, 900, -1}, {-600, -600, -4}};
  for (const double latitude : {-0.466, 0.923}) {
    const double longitude = 2.04;
    const double e2 = 6.69437999e-3;
    const double sine = std::sin(latitude);
    const double normal_m = 6'378'137 / std::sqrt(1 - e2 * sine * sine);
    Layout centred;
    for (const Station& s : local) {
      const double from_axis = (normal_m + s.up_m) * std::cos(latitude) - s.north_m * sine;
      centred.push_back({from_axis * std::cos(longitude) - s.east_m * std::sin(longitude),
                         from_axis * std::sin(longitude) + s.east_m * std::cos(longitude),
                         (normal_m * (1 - e2) + s.up_m) * sine + s.north_m * std::cos(latitude)});
    }
    expect_near(read(table("Station,ETRS-X,ETRS-Y,ETRS-Z\n", "S{0},{1},{2},{3}\n", centred)), local,
                1e-6);
  }
}

TEST(Layouts, AFaultIsNamedWithItsLine) {
  const std::string good = table("", "{1},{2},{3}\n");
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "has 0 rows"},
           {"1,2,3\n", "has 1 rows"},
           {good + "1,2\n", ":6: expected a coordinate in column 3"},
           {good + "1,nan,3\n", ":6: expected a coordinate in column 2, found 'nan'"},
           {good + "1,2,3,4\n", ":6: has 4 cells"},
           {"12.5,?,?\n" + good, ":1: expected a coordinate in column 2"},
           {"#N/A,2,3\n" + good, ":1: expected a coordinate in column 1, found '#N/A'"},
           {table("", "S{0},{1},{2}\n") + "Total,0.5,1.5\n", ":6: 'Total' is not a station"},
           {good + "6371000,0,0\n", "station 6"},
           {"5,5,0\n5,5,0\n", "within a metre"},
           {table("lat,lon,height\n", "{1},{2},{3}\n"), ":1: latitude and longitude"},
           {table("", "{1},{2},{3},{1},{2}\n"), "add a header"},
           {table("", "{1},{2},{3}\n", Layout(max_stations + 1)), "expected 2 to 4096"},
       }) {
    EXPECT_THAT([&file = text] { read(file); }, refuses(message));
  }
}

TEST(Layouts, TheSyntheticArrayIsLikeSka1Low) {
  const Layout layout = synthetic_layout(512, Snapshot::seed);
  ASSERT_EQ(layout.size(), 512);
  const auto within = [&](const Station& of, double radius_m) {
    return std::ranges::count_if(layout, [&](const Station& s) {
      return std::hypot(s.east_m - of.east_m, s.north_m - of.north_m) < radius_m;
    });
  };
  EXPECT_GT(within({}, 600), 200);
  EXPECT_EQ(within({}, 40'000), 512 - 3 * 6);
  for (const Station& station : layout) EXPECT_EQ(within(station, 35), 1);
  EXPECT_NEAR(longest_baseline_m(layout), 78e3, 3e3);
  EXPECT_GT(longest_baseline_m(subsampled(layout, 16)), 45e3);
}

TEST(Layouts, TheSowsArrayGivesTheRecipesCount) {
  const fs::path folder = fs::path(FRINGE_SOURCE_DIR) / "../shared/data/layouts";
  if (!fs::exists(folder)) GTEST_SKIP() << "../shared/data/layouts is absent";
  const Snapshot low(read_layout(folder / "LOWBD2.csv"));
  EXPECT_EQ(low.baselines(), 130'816);
  EXPECT_EQ(low.visibilities(), 43'676'681);
  EXPECT_NEAR(longest_baseline_m(synthetic_layout(512, Snapshot::seed)) / low.longest_baseline_m(),
              1, 0.05);
  EXPECT_NEAR(longest_baseline_m(read_layout(folder / "VLA_A_hor_xyz.csv")), 36.4e3, 500);
  EXPECT_GT(read_layout(folder / "LOFAR.csv").size(), 100);
}

}  // namespace
}  // namespace fringe
