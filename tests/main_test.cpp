#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>

namespace {

class FailWithoutData final : public testing::EmptyTestEventListener {
  void OnTestPartResult(const testing::TestPartResult& part) override {
    if (part.skipped() && std::strstr(part.message(), "../shared") != nullptr) std::exit(1);
  }
};

}  // namespace

int main(int argc, char** argv) {
  // Properties get the same cases in every run, unless the caller chooses others.
  setenv("RC_PARAMS", "seed=1", 0);
  testing::InitGoogleTest(&argc, argv);
  if (std::getenv("FRINGE_REQUIRE_DATA") != nullptr)
    testing::UnitTest::GetInstance()->listeners().Append(new FailWithoutData);
  return RUN_ALL_TESTS();
}
