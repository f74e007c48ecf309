#include <cmath>
#include <fstream>
#include <sstream>

#include "fringe/registry.hpp"
#include "harness/records/ranking.hpp"
#include "harness/worker/measure.hpp"
#include "tests/helpers.hpp"

namespace fringe {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

TEST(Parameters, ConvertWhatUsersType) {
  const Parameter count = Parameter::integer("n", 1, -5, 2000, "");
  for (const Value& given : std::vector<Value>{std::int64_t{1000}, 1000.0, "1e3", " +1000 "}) {
    EXPECT_EQ(count.accept(given), Value(std::int64_t{1000}));
  }
  EXPECT_EQ(Parameter::real("x", 0, 0, 1, "").accept(std::int64_t{1}), Value(1.0));
  EXPECT_EQ(Parameter::flag("f", false, "").accept("True"), Value(true));
  EXPECT_EQ(Parameter::choice("c", {"a", "b"}, "").accept("B"), Value("b"));
  EXPECT_EQ(Parameter::power_of_two("p", 2, 1, 64, "").accept("64"), Value(std::int64_t{64}));
}

TEST(Parameters, RefuseOtherValuesAndSayWhatTheyTake) {
  const Parameter count = Parameter::integer("n", 1, -5, 2000, "");
  for (const Value& given : std::vector<Value>{"2001", "-6", 1.5, true, "", "7x", 1e300, "nan"}) {
    EXPECT_THAT([&] { count.accept(given); }, refuses("a whole number from -5 to 2000"));
  }
  EXPECT_THAT([] { Parameter::power_of_two("p", 2, 1, 64, "").accept("48"); },
              refuses("a power of two from 1 to 64"));
  EXPECT_THAT([] { Parameter::flag("f", false, "").accept("2"); }, refuses("true or false"));
}

TEST(Parameters, SettingsGiveOnlyWhatWasDeclared) {
  Settings settings;
  settings.set("n", std::int64_t{3});
  EXPECT_EQ(settings.integer("n"), 3);
  EXPECT_THROW(settings.real("n"), std::logic_error);
  EXPECT_THROW(settings.integer("m"), std::logic_error);
}

class NamedKernel final : public Kernel {
 public:
  const KernelInfo& info() const override { return info_; }
  std::vector<fs::path> data_files(const Settings&, const fs::path&) const override { return {}; }
  InputSummary write_inputs(const Settings&, const fs::path&, const fs::path&) const override {
    return {};
  }
  std::unique_ptr<Trial> open(const Settings&, const fs::path&,
                              std::unique_ptr<Variant>) const override {
    return nullptr;
  }

 private:
  KernelInfo info_{.name = "sum", .parameters = {Parameter::flag("exact", true, "")}};
};

TEST(Registry, RefusesVariantsThatCouldNotBeToldApartOrChecked) {
  Registry registry;
  registry.add(std::make_unique<NamedKernel>());
  const auto adding = [&](VariantInfo variant) {
    variant.kernel = "sum";
    variant.create = [](const Settings&) { return std::make_unique<Variant>(); };
    return [&registry, variant] { registry.add(variant); };
  };
  adding({.name = "plain"})();
  for (const char* name : {"plain", "default", "all"}) {
    EXPECT_THAT(adding({.name = name}), refuses("is taken"));
  }
  EXPECT_THAT(adding({.name = "a,b"}), refuses("may hold only"));
  for (const char* name : {"threads", "exact", "variant"}) {
    EXPECT_THAT(adding({.name = "new", .parameters = {Parameter::flag(name, true, "")}}),
                refuses("is taken"));
  }
  EXPECT_THAT(adding({.name = "new", .parameters = {Parameter::integer("n", 0, 1, 2, "")}}),
              refuses("not allowed"));
  EXPECT_THAT(adding({.name = "new", .tolerance = 1}), refuses("below 1"));
  EXPECT_EQ(registry.variants("sum").size(), 1);
}

// Notes each call, and is wrong in one chosen pass.
struct ScriptedTrial final : Trial {
  void prepare() override { calls += "prepare "; }
  void reset() override { calls += "reset "; }
  void run() override {
    calls += "run ";
    ++passes;
  }
  Check check() const override {
    calls += "check ";
    return {.error = passes == faulty_pass ? fault : 0};
  }
  Work work() const override { return {.items = 1, .flops = 8, .executed_flops = 8}; }

  mutable std::string calls;
  int passes = 0;
  int faulty_pass = 0;
  double fault = 0;
};

TEST(Measure, WarmsUpAndChecksEveryPass) {
  ScriptedTrial trial;
  Record record{.tolerance = 0.1};
  measure(trial, {3}, record);
  EXPECT_EQ(record.status, "ok");
  EXPECT_EQ(record.seconds.size(), 3);
  EXPECT_EQ(trial.passes, 1 + 3 * record.passes_per_repetition.value_or(0));
  EXPECT_THAT(trial.calls, testing::MatchesRegex("prepare (reset run check )+"));
}

TEST(Measure, OneWrongPassAmongManyLeavesNoTimes) {
  for (const double fault : {0.2, std::nan("")}) {
    ScriptedTrial trial;
    trial.faulty_pass = 3;
    trial.fault = fault;
    Record record{.tolerance = 0.1};
    measure(trial, {5}, record);
    EXPECT_EQ(record.status, "wrong");
    EXPECT_THAT(record.reason, testing::Optional(HasSubstr("in pass 3")));
    EXPECT_TRUE(record.seconds.empty());
  }
}

Record timed(const std::string& variant, double prepare_s, std::vector<double> seconds) {
  Record record{.variant = variant,
                .status = "ok",
                .seconds = std::move(seconds),
                .prepare_seconds = prepare_s,
                .executed_flops = 8e9,
                .ceiling_flops_per_second = 16e9};
  record.params.set("precision", "f64");
  record.params.set("threads", std::int64_t{1});
  return record;
}

TEST(Ranking, GivesWhatTheSharedFixtureSays) {
  std::ifstream file(FRINGE_SOURCE_DIR "/tests/harness/ranking.txt");
  std::vector<Record> records;
  std::string rows;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::string variant, whole_s, checked, marked, speed_up, repay;
    double prepare_s = 0;
    double tolerance = 0;
    std::vector<double> seconds(3);
    std::istringstream(line) >> variant >> prepare_s >> seconds[0] >> seconds[1] >> seconds[2] >>
        whole_s >> tolerance >> checked >> marked >> speed_up >> repay;
    Record record = timed(variant, prepare_s, seconds);
    record.error = 0;
    record.tolerance = tolerance;
    record.checked_fraction = std::stod(checked) / 100;
    if (whole_s != "-") {
      record.device = "Card";
      record.counters["whole_pass_seconds"].value = std::stod(whole_s);
    }
    records.insert(records.begin(), record);
    rows += variant + (marked == "yes" ? " \\(approximate\\)" : "") + " +ok +0e\\+00";
    if (checked != "100") rows.append(" \\(").append(checked).append("% checked\\)");
    rows += " +[0-9][^\n]*%";
    if (speed_up != "-") rows.append(" +").append(speed_up).append(" +").append(repay);
    rows += '\n';
  }
  ASSERT_GT(records.size(), 5);
  EXPECT_THAT(ranking_table(records), ContainsRegex("repay\n" + rows + "\nnote: .* transfers"));
}

TEST(Ranking, PutsTheFastestFirstAndGivesAWrongPointNoRate) {
  Record wrong = timed("broken", 0, {0.1});
  wrong.status = "wrong";
  EXPECT_THAT(ranking_table({wrong, timed("reference", 1, {4}), timed("fast", 11, {1.5, 1, 0.9})}),
              ContainsRegex("\nfast +ok +- +1.00 s +60% +- +11.0 s +12.0 s +8.00 +50.0% +4.00x +4\n"
                            "reference +ok +- +4.00 s +- +- +1.00 s +5.00 s +2.00 +12.5%\n"
                            "broken +wrong +-\n"));
}

}  // namespace
}  // namespace fringe
