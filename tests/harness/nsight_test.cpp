#include "harness/counters/nsight.hpp"

#include <gmock/gmock.h>

#include <algorithm>

namespace fringe {
namespace {

using testing::HasSubstr;

Counter read(const std::string& log, const char* name, const std::string& failure = "") {
  const std::vector<Counter> counters = nsight_counters(log, failure);
  return *std::ranges::find(counters, name, &Counter::name);
}

const char* const two_kernels = R"log(==PROF== Connected to process 7
"ID","Kernel Name","Metric Name","Metric Unit","Metric Value"
"0","walk<double, 15>(a, b)","dram__bytes.sum","byte","1,024"
"0","walk<double, 15>(a, b)","lts__t_bytes.sum","byte","n/a"
"0","walk<double, 15>(a, b)","sm__sass_thread_inst_executed_op_dadd_pred_on.sum","inst","1"
"0","walk<double, 15>(a, b)","sm__sass_thread_inst_executed_op_dmul_pred_on.sum","inst","10"
"0","walk<double, 15>(a, b)","sm__sass_thread_inst_executed_op_dfma_pred_on.sum","inst","100"
"1","other()","dram__bytes.sum","byte","2000"
"1","other()","lts__t_bytes.sum","byte","5"
)log";

TEST(Nsight, SumsOverKernelsAndCountsAMultiplyAddTwice) {
  EXPECT_EQ(read(two_kernels, "gpu_memory_bytes").value, 3024);
  EXPECT_EQ(read(two_kernels, "gpu_f64_flops").value, 211);
}

TEST(Nsight, AMissingOrPartialMetricIsNullWithAReason) {
  for (const char* name : {"gpu_l2_bytes", "gpu_f32_flops"}) {
    EXPECT_EQ(read(two_kernels, name).value, std::nullopt);
    EXPECT_THAT(read(two_kernels, name).reason, HasSubstr("it gave no"));
  }
}

TEST(Nsight, AFailedPassGivesItsCauseAndNoValue) {
  EXPECT_THAT(read("==ERROR== ERR_NVGPUCTRPERM - no permission\n", "gpu_l1_bytes", "exited").reason,
              HasSubstr("ERR_NVGPUCTRPERM"));
  EXPECT_EQ(read(two_kernels, "gpu_memory_bytes", "timed out").value, std::nullopt);
}

}  // namespace
}  // namespace fringe
