#include "harness/budget/core_costs.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "fringe/buffer.hpp"
#include "harness/machine/ceiling_loops.hpp"
#include "support/random.hpp"
#include "support/statistics.hpp"
#include "support/stopwatch.hpp"

namespace fringe::budget {
#ifdef __x86_64__
namespace {

// The median and not the best, because the variant meets the same neighbours.
template <class Loop>
double seconds_each(double count, const Loop& loop) {
  std::vector<double> seconds(7);
  for (double& each : seconds) each = seconds_of(loop);
  return median(seconds) / count;
}

// `text` has `count` instructions for each n of eight, and may use (%0), xmm8 to xmm15 and r8 to
// r15.
#define FRINGE_PROBE(count, text)                                                              \
  seconds_each(4000.0 * 32 * (count), [&] {                                                    \
    int rounds = 4000;                                                                         \
    asm volatile(                                                                              \
        ".irp n,8,9,10,11,12,13,14,15\n xorps %%xmm\\n, %%xmm\\n\n.endr\n"                     \
        "xorps %%xmm0, %%xmm0\n .p2align 6\n 1: .rept 4\n .irp n,8,9,10,11,12,13,14,15\n" text \
        "\n.endr\n.endr\n dec %1\n jnz 1b"                                                     \
        : "+D"(array), "+c"(rounds)                                                            \
        :                                                                                      \
        : "memory", "cc", "rax", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", \
          "xmm1", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");       \
  })

// Half of the random branches go wrong. The same bits in order give the loop's own time.
double misprediction_s() {
  constexpr std::size_t count = 1 << 15;
  Random random(1);
  std::vector<std::uint8_t> bits(16 * count), zeros(count);
  for (std::uint8_t& bit : bits) bit = static_cast<std::uint8_t>(random.below(2));
  const auto follow = [](const std::uint8_t* bit) {
    for (const std::uint8_t* const end = bit + count; bit != end; ++bit)
      asm volatile("test %0, %0\n jz 1f\n nop\n 1:" : : "q"(*bit) : "cc");
  };
  std::size_t part = 0;
  return 2 * (seconds_each(count, [&] { follow(&bits[count * part++]); }) -
              seconds_each(count, [&] { follow(zeros.data()); }));
}

}  // namespace

CoreCosts measure_core_costs() {
  constexpr std::size_t doubles = 2048, rounds = 200;
  Buffer<double> memory(doubles);
  double* array = memory.data();
  CoreCosts costs{.issue = FRINGE_PROBE(3, "add %%rax, %%r\\n\n orps %%xmm0, %%xmm\\n\n nop"),
                  .integer = FRINGE_PROBE(1, "add %%rax, %%r\\n"),
                  .multiply = FRINGE_PROBE(1, "imul %%rax, %%r\\n"),
                  .load = FRINGE_PROBE(1, "movaps 64 * \\n(%0), %%xmm\\n"),
                  .store = FRINGE_PROBE(1, "movaps %%xmm0, 16 * \\n(%0)"),
                  .fma = FRINGE_PROBE(1, "mulps %%xmm0, %%xmm\\n"),
                  .add = FRINGE_PROBE(1, "addps %%xmm0, %%xmm\\n"),
                  .vector = FRINGE_PROBE(1, "orps %%xmm0, %%xmm\\n"),
                  .shuffle = FRINGE_PROBE(1, "pshufd $27, %%xmm0, %%xmm\\n"),
                  .cycle = FRINGE_PROBE(1, "add %%rax, %%r8"),
                  .fma_latency = FRINGE_PROBE(1, "mulps %%xmm0, %%xmm8"),
                  .add_latency = FRINGE_PROBE(1, "addps %%xmm0, %%xmm8"),
                  .vector_latency = FRINGE_PROBE(1, "orps %%xmm0, %%xmm8"),
                  .misprediction = misprediction_s()};
  const Isa isa = host_isas().back();
  const CeilingLoops loops = FRINGE_FOR_ISA(isa, ceiling_loops)();
  costs.widest_bytes = isa == Isa::avx512 ? 64 : (isa == Isa::avx2 ? 32 : 16);
  const double lanes = costs.widest_bytes / 8.0;
  costs.wide_fma = seconds_each(loops.fma_f64(10'000) / 2 / lanes, [&] { loops.fma_f64(10'000); });
  costs.wide_load =
      seconds_each(doubles * rounds / lanes, [&] { loops.read(array, doubles, rounds); });
  costs.wide_store =
      seconds_each(doubles * rounds / lanes, [&] { loops.update(array, doubles, rounds); });
  costs.split_store = FRINGE_PROBE(1, "movups %%xmm0, 56 + 128 * \\n(%0)");
  // The probe's own load and test, which the model adds for itself.
  costs.misprediction = std::max(costs.misprediction - 6 * costs.cycle, 10 * costs.cycle);
  return costs;
}

#undef FRINGE_PROBE
#else
CoreCosts measure_core_costs() { return {}; }
#endif

}  // namespace fringe::budget
