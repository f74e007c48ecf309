// A plug-in with five loops whose limiters are known, to test `explain` on a machine. Their answers
// are whole numbers with closed forms. docs/explain.md says what each should be found to be.
#include <omp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <fstream>
#include <numeric>

#include "fringe/buffer.hpp"
#include "fringe/error.hpp"
#include "fringe/isa.hpp"
#include "fringe/registry.hpp"

// Plain arrays, because a template argument would lose the vectors' attribute.
// NOLINTBEGIN(modernize-avoid-c-arrays,modernize-use-using)
namespace {

using fringe::Parameter;
using fringe::Settings;
using Doubles = std::span<double>;

constexpr int chains = 12;  // More than any core's latency times its pipes.
constexpr int sum_chains = 8;
constexpr std::size_t widest_lanes = 8;
constexpr std::size_t doubles_per_kib = 1024 / sizeof(double);

template <int bytes>
struct Lanes {
  typedef double Vector __attribute__((vector_size(bytes)));
};

// Each loop takes an array and a count, and is a template on the bytes in a vector.
struct MultiplyAdd {
  // Adds 1 `count` times to each of chains × widest_lanes sums. `ones` hides that the factor is 1.
  template <int bytes>
  [[gnu::always_inline]] static double loop(Doubles ones, std::size_t count) {
    using Vector = typename Lanes<bytes>::Vector;
    const Vector factor = Vector{} + ones[0];
    Vector sums[chains];
    for (int chain = 0; chain < chains; ++chain) sums[chain] = factor * static_cast<double>(chain);
    for (std::size_t step = 0; step < count * (widest_lanes * sizeof(double) / bytes); ++step) {
#pragma GCC unroll 16
      for (Vector& sum : sums) sum = sum * factor + factor;
    }
    double total = 0;
    for (int chain = 0; chain < chains; ++chain) {
      for (std::size_t lane = 0; lane < bytes / sizeof(double); ++lane)
        total += sums[chain][lane] - chain;
    }
    return total;
  }
};

struct Sum {
  template <int bytes>
  [[gnu::always_inline]] static double loop(Doubles array, std::size_t count) {
    using Vector = typename Lanes<bytes>::Vector;
    const auto* vectors = reinterpret_cast<const Vector*>(array.data());
    Vector sums[sum_chains] = {};
    for (std::size_t round = 0; round < count; ++round) {
      for (std::size_t at = 0; at < array.size_bytes() / bytes; at += sum_chains) {
#pragma GCC unroll 16
        for (int chain = 0; chain < sum_chains; ++chain) sums[chain] += vectors[at + chain];
      }
    }
    double total = 0;
    for (const Vector& sum : sums) {
      for (std::size_t lane = 0; lane < bytes / sizeof(double); ++lane) total += sum[lane];
    }
    return total;
  }
};

struct Increment {
  template <int bytes>
  [[gnu::always_inline]] static double loop(Doubles array, std::size_t /*count*/) {
    using Vector = typename Lanes<bytes>::Vector;
    auto* vectors = reinterpret_cast<Vector*>(array.data());
    for (std::size_t at = 0; at < array.size_bytes() / bytes; ++at) vectors[at] += 1.0;
    return 0;
  }
};

#ifdef __x86_64__
template <class Loop>
[[gnu::target("avx2,fma")]] double with_avx2(Doubles array, std::size_t count) {
  return Loop::template loop<32>(array, count);
}

template <class Loop>
[[gnu::target("avx512f,fma")]] double with_avx512(Doubles array, std::size_t count) {
  return Loop::template loop<64>(array, count);
}
#endif

template <class Loop>
double run_loop([[maybe_unused]] fringe::Isa isa, Doubles array, std::size_t count) {
#ifdef __x86_64__
  if (isa == fringe::Isa::avx512) return with_avx512<Loop>(array, count);
  if (isa == fringe::Isa::avx2) return with_avx2<Loop>(array, count);
#endif
  return Loop::template loop<16>(array, count);
}

// The sum of body(thread) over the team.
template <class Body>
double on_team(const Body& body) {
  double total = 0;
#pragma omp parallel reduction(+ : total)
  total += body(static_cast<std::size_t>(omp_get_thread_num()));
  return total;
}

// From Linux, because under valgrind the processor describes other caches. Index 0 is the first
// level's for data, and 2 and 3 are the next levels.
std::size_t cache_kib(int index, std::size_t if_unknown) {
  std::ifstream file("/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index) + "/size");
  std::size_t kib = 0;
  return file >> kib ? kib : if_unknown;
}

// There are no inputs, so a variant is its own trial. Every pass adds `items` to `total`.
class Calibration : public fringe::Variant, public fringe::Trial {
 public:
  explicit Calibration(const Settings& settings)
      : isa_(fringe::isa_named(settings.text("isa"))), threads_(settings.integer("threads")) {}

  void prepare() override {}
  void reset() override { total_ = 0; }
  fringe::Check check() const override {
    return {.error = std::abs(total_ / static_cast<double>(work().items) - 1), .worst = "the sum"};
  }

 protected:
  fringe::Isa isa_;
  std::size_t threads_;
  double total_ = 0;
};

class Arithmetic final : public Calibration {
 public:
  explicit Arithmetic(const Settings& settings)
      : Calibration(settings), rounds_(threads_, settings.integer("rounds")) {
    if (settings.has("skew")) rounds_[0] *= settings.integer("skew");
  }

  void run() override {
    total_ = on_team([&](std::size_t t) { return run_loop<MultiplyAdd>(isa_, one_, rounds_[t]); });
  }

  fringe::Work work() const override {
    const std::size_t items = std::reduce(rounds_.begin(), rounds_.end()) * chains * widest_lanes;
    const double flops = 2 * static_cast<double>(items);
    return {items, flops, flops, sizeof one_};
  }

 private:
  std::vector<std::size_t> rounds_;  // For each thread.
  std::array<double, 1> one_{1};
};

// An array of ones for each thread, beside that thread.
class WithArrays : public Calibration {
 public:
  WithArrays(const Settings& settings, std::size_t usual_kib) : Calibration(settings) {
    const std::size_t kib = settings.integer("kib") > 0 ? settings.integer("kib") : usual_kib;
    fringe::require_memory(1024.0 * static_cast<double>(kib * threads_), "the threads' arrays");
    for (std::size_t thread = 0; thread < threads_; ++thread)
      arrays_.emplace_back(kib * doubles_per_kib);
  }

  void prepare() override {
#pragma omp parallel
    std::ranges::fill(arrays_[omp_get_thread_num()], 1);
  }

 protected:
  std::size_t doubles() const { return threads_ * arrays_[0].size(); }

  std::vector<fringe::Buffer<double>> arrays_;
};

class CacheReads final : public WithArrays {
 public:
  explicit CacheReads(const Settings& settings)
      : WithArrays(settings, std::min(4 * cache_kib(0, 64), cache_kib(2, 512) / 2)),
        rounds_(settings.integer("rounds")) {}

  void run() override {
    total_ =
        on_team([&](std::size_t t) { return run_loop<Sum>(isa_, arrays_[t].span(), rounds_); });
  }

  fringe::Work work() const override {
    const auto flops = static_cast<double>(doubles() * rounds_);
    return {doubles() * rounds_, flops, flops, static_cast<double>(sizeof(double) * doubles())};
  }

 private:
  std::size_t rounds_;
};

class MemoryUpdates final : public WithArrays {
 public:
  explicit MemoryUpdates(const Settings& settings)
      : WithArrays(settings, std::max<std::size_t>(4 * cache_kib(3, 0), 1 << 18) /
                                 settings.integer("threads")) {}

  void reset() override { ++passes_; }
  void run() override {
    on_team([&](std::size_t t) { return run_loop<Increment>(isa_, arrays_[t].span(), 1); });
  }

  fringe::Check check() const override {
    const double wrong = on_team([&](std::size_t t) {
      return static_cast<double>(arrays_[t].size() - std::ranges::count(arrays_[t], 1 + passes_));
    });
    return {.error = std::min(wrong, 1.0), .worst = "an element"};
  }

  fringe::Work work() const override {
    const auto flops = static_cast<double>(doubles());
    return {doubles(), flops, flops, 2 * sizeof(double) * flops};
  }

 private:
  double passes_ = 0;
};

class SharedCounter final : public Calibration {
 public:
  explicit SharedCounter(const Settings& settings)
      : Calibration(settings),
        rounds_(settings.integer("rounds")),
        is_atomic_(!settings.has("without_atomics")) {}

  void run() override {
    constexpr auto relaxed = std::memory_order_relaxed;
    alignas(128) std::atomic<std::uint64_t> counter = 0;
    on_team([&counter, rounds = rounds_, is_atomic = is_atomic_](std::size_t) {
      for (std::size_t round = 0; round < rounds; ++round) {
        if (is_atomic) {
          counter.fetch_add(1, relaxed);
        } else {
          counter.store(counter.load(relaxed) + 1, relaxed);
        }
      }
      return 0.0;
    });
    total_ = static_cast<double>(counter);
  }

  fringe::Work work() const override {
    const auto updates = static_cast<double>(threads_ * rounds_);
    return {
        threads_ * rounds_, 0, 0, 2 * sizeof(std::uint64_t), {{"atomic_updates", updates, "1"}}};
  }

 private:
  std::size_t rounds_;
  bool is_atomic_;
};

class CalibrationKernel final : public fringe::Kernel {
 public:
  using Path = std::filesystem::path;

  const fringe::KernelInfo& info() const override { return info_; }
  std::vector<Path> data_files(const Settings&, const Path&) const override {
    throw fringe::InputError("the kernel calibration reads no files; leave --data out");
  }
  fringe::InputSummary write_inputs(const Settings&, const Path&, const Path&) const override {
    return {};
  }
  std::unique_ptr<fringe::Trial> open(const Settings&, const Path&,
                                      std::unique_ptr<fringe::Variant> variant) const override {
    return std::unique_ptr<fringe::Trial>(&dynamic_cast<Calibration&>(*variant.release()));
  }

 private:
  fringe::KernelInfo info_{.name = "calibration",
                           .summary = "Loops whose limiters are known, to test `explain`",
                           .items = "additions",
                           .default_variant = "fma"};
};

template <class Loop>
fringe::VariantInfo calibration(const char* name, const char* idea,
                                const std::vector<Parameter>& own) {
  return {.name = name,
          .idea = idea,
          .parameters = own,
          .threaded = true,
          .dispatches_isa = !std::is_same_v<Loop, SharedCounter>,
          .kernel = "calibration",
          .precisions = {"f64"},
          .create = [](const Settings& settings) { return std::make_unique<Loop>(settings); }};
}

Parameter rounds(std::int64_t usual) {
  return Parameter::integer("rounds", usual, 1, 100'000'000, "Rounds of a thread's loop in a pass");
}

}  // namespace
// NOLINTEND(modernize-avoid-c-arrays,modernize-use-using)

FRINGE_REGISTER(registry) {
  Parameter kib = Parameter::integer("kib", 0, 1, 1 << 24, "KiB in each thread's array");
  kib.zero_chooses = true;
  const Parameter skew =
      Parameter::integer("skew", 10, 1, 1000, "The first thread has so many times the rounds");
  registry.add(std::make_unique<CalibrationKernel>());
  registry.add(calibration<Arithmetic>("fma", "Multiply-adds in registers", {rounds(500'000)}));
  registry.add(calibration<CacheReads>("l2", "Each thread sums an array that fits in L2, not in L1",
                                       {kib, rounds(2000)}));
  registry.add(
      calibration<MemoryUpdates>("memory", "Adds 1 to arrays that fit in no cache", {kib}));
  registry.add(calibration<SharedCounter>("atomics", "All threads add to one counter atomically",
                                          {rounds(500'000)}));
  registry.add(calibration<Arithmetic>("imbalanced", "As fma, with most of the work on one thread",
                                       {rounds(100'000), skew}));
}
