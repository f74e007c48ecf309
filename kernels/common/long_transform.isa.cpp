// In place and depth first, so that all stages but the first work within a cache.
#define FRINGE_BUTTERFLY [[gnu::always_inline]] inline

#include "kernels/common/long_transform.hpp"
#include "kernels/common/butterflies.hpp"
#include "kernels/common/element.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace fringe::FRINGE_ISA {
namespace {

template <class Real, bool IsForward>
class LineTransform {
  using E = Element<Real>;

 public:
  static void apply(const LongTransform<Real>& plan, E* inputs, InputSpan span, E* line) {
    const std::size_t length = plan.length, first = span.first, count = span.count;
    const bool* const used = span.used;
    E* const outside = line + length;
    *outside = E{};
    const auto input = [=](std::size_t index) {
      const std::size_t from_first = index - first + (index < first ? length : 0);
      const bool is_given =
          from_first < count && (used == nullptr || used[from_first / InputSpan::block]);
      return is_given ? inputs + from_first : outside;
    };
    if (IsForward) stage(plan, 0, line, plan.length, input);
    later_stages(plan, 1, line, plan.length / plan.radices[0]);
    if (!IsForward) stage(plan, 0, line, plan.length, input);
  }

 private:
  struct InPlace {
    E* line;
    E* operator()(std::size_t index) const { return line + index; }
  };

  // For each of the parts that the stage before has made.
  static void later_stages(const LongTransform<Real>& plan, int index, E* line, int length) {
    const int parts = plan.radices[index - 1];
    if (index == plan.stages) return last_stage(line, parts);
    for (int part = 0; part < parts; ++part, line += length) {
      if (IsForward) stage(plan, index, line, length, InPlace{line});
      later_stages(plan, index + 1, line, length / plan.radices[index]);
      if (!IsForward) stage(plan, index, line, length, InPlace{line});
    }
  }

  [[gnu::noinline, gnu::flatten]] static void last_stage(E* line, int parts) {
    for (int part = 0; part < parts; ++part, line += 16) {
      E x[16];
#pragma GCC unroll 16
      for (int j = 0; j < 16; ++j) x[j] = IsForward ? line[j] : line[j].swapped();
      butterfly(x);
#pragma GCC unroll 16
      for (int j = 0; j < 16; ++j) line[j] = IsForward ? x[j] : x[j].swapped();
    }
  }

  template <int Radix, class Input>
  static void stage_of(const Real* twiddle, E* line, std::size_t stride, Input input) {
#pragma GCC unroll 1
    for (std::size_t i = 0; i < stride; ++i, twiddle += 2 * Radix) {
      const auto turned = [&](const E& x, int j) {
        return j == 0 ? x : x.times(twiddle[2 * j], twiddle[2 * j + 1]);
      };
      E x[Radix];
#pragma GCC unroll 16
      for (int j = 0; j < Radix; ++j)
        x[j] = IsForward ? *input(i + j * stride) : turned(line[i + j * stride].swapped(), j);
      butterfly(x);
#pragma GCC unroll 16
      for (int j = 0; j < Radix; ++j) {
        if (IsForward) {
          line[i + j * stride] = turned(x[j], j);
        } else {
          *input(i + j * stride) = x[j].swapped();
        }
      }
    }
  }

  template <class Input>
  [[gnu::noinline, gnu::flatten]] static void stage(const LongTransform<Real>& plan, int index,
                                                    E* line, int length, Input input) {
    with_radix<2, 3, 4, 5, 6, 8, 10, 12, 16>(plan.radices[index], [&]<int Radix>() {
      stage_of<Radix>(plan.twiddles[index], line, length / Radix, input);
    });
  }
};

}  // namespace

template <class Real>
void transform_lines(const LongTransform<Real>& plan, bool is_forward, Real* inputs, InputSpan span,
                     Real* line) {
  const auto apply =
      is_forward ? LineTransform<Real, true>::apply : LineTransform<Real, false>::apply;
  apply(plan, reinterpret_cast<Element<Real>*>(inputs), span,
        reinterpret_cast<Element<Real>*>(line));
}

template void transform_lines(const LongTransform<float>&, bool, float*, InputSpan, float*);
template void transform_lines(const LongTransform<double>&, bool, double*, InputSpan, double*);

}  // namespace fringe::FRINGE_ISA
// NOLINTEND(modernize-avoid-c-arrays)
