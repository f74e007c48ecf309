#include "kernels/streaming/answer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/common/difference.hpp"
#include "kernels/gridding/answer.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

namespace fringe::streaming {
namespace {

constexpr int side = Workload::grid_side;

// Calls visit(footprints, values) for each piece of the stream.
template <class Visit>
void for_each_piece(const Workload& workload, const Visit& visit) {
  ObservedStream stream(workload);
  Buffer<Sample> room(answer_size);
  for (std::span<Sample> samples; !(samples = stream.read(room.span())).empty();) {
    stream.locate(samples);
    std::vector<Footprint> footprints;
    std::vector<Complex> values;
    for (const Sample& sample : samples) {
      footprints.push_back(sample.at);
      values.push_back(sample.value);
    }
    visit(footprints, values);
  }
}

Answer gridded(const Workload& workload, const KernelTable& kernels) {
  Answer answer;
  for_each_piece(workload, [&](std::span<const Footprint> footprints, std::span<Complex> values) {
    const Grid grid = gridding::expected_grid({side, footprints, &kernels}, values);
    for (int cell = 0; cell < side * side; ++cell)
      answer.values[cell] += grid.value(cell % side, cell / side);
  });
  for (const Complex cell : answer.values)
    answer.largest = std::max(answer.largest, std::abs(cell));
  return answer;
}

Complex value_at(const Footprint& at, const Grid& grid, const KernelTable& kernels) {
  const Complex* tap = kernels.kernel(at.kernel);
  Complex by_real = 0;
  Complex by_imaginary = 0;
  for (int j = 0; j < kernels.support; ++j) {
    for (const Complex& cell : std::span(grid.cell<double>(at.x, at.y + j), kernels.support)) {
      by_real += cell * tap->real();
      by_imaginary += cell * (tap++)->imag();
    }
  }
  return by_real + Complex(0, 1) * by_imaginary;
}

Answer degridded(const Workload& workload, const KernelTable& kernels) {
  Grid grid(side, Precision::f64, GridStorage::dense);
  fill_with_noise(grid, 1);
  Answer answer;
  Ring ring;
  for_each_piece(workload, [&](std::span<const Footprint> footprints, std::span<Complex> values) {
    parallel_ranges(values.size(), team_size(), [&](std::size_t, std::size_t n, std::size_t end) {
      for (; n < end; ++n) values[n] = value_at(footprints[n], grid, kernels);
    });
    for (const Complex value : values) answer.largest = std::max(answer.largest, magnitude(value));
    ring.append(values);
  });
  std::ranges::copy(ring.places(), answer.values.begin());
  return answer;
}

// `name` says in words what an index stands for.
template <class Actual, class Name>
Check compare_all(const Actual& actual, const Answer& answer, Complex factor, const Name& name) {
  Difference difference;
  for (std::size_t n = 0; n < answer_size; ++n)
    difference.take(actual(n), factor * answer.values[n], n);
  const Complex got = actual(difference.place);
  const Complex wanted = factor * answer.values[difference.place];
  return {.error = difference.error / answer.largest,
          .worst = fmt::format("{} is {:.6g}{:+.6g}i, not {:.6g}{:+.6g}i", name(difference.place),
                               got.real(), got.imag(), wanted.real(), wanted.imag())};
}

}  // namespace

void Ring::clear() {
  std::ranges::fill(places_, Complex());
  count_ = 0;
}

void Ring::append(std::span<const Complex> values) {
  constexpr double golden_angle_rad = 2.399963229728653;
  while (!values.empty()) {
    const std::uint64_t lap = count_ / answer_size;
    const Complex phase = std::polar(1.0, golden_angle_rad * static_cast<double>(lap));
    const Complex turned(-phase.imag(), phase.real());
    Complex* place = &places_[count_ % answer_size];
    const std::size_t count = std::min(values.size(), answer_size - count_ % answer_size);
    for (const Complex& value : values.first(count))
      *place++ += phase * value.real() + turned * value.imag();
    values = values.subspan(count);
    count_ += count;
  }
}

void fill_with_noise(Grid& grid, Complex factor) {
  Random random(side);
  for (int cell = 0; cell < side * side; ++cell) {
    const Complex value = factor * Complex{2 * random.uniform() - 1, 2 * random.uniform() - 1};
    if (grid.precision() == Precision::f64) {
      *grid.cell<double>(cell % side, cell / side) = value;
    } else {
      *grid.cell<float>(cell % side, cell / side) = std::complex<float>(value);
    }
  }
}

Answer answer_for(const Workload& workload, const KernelTable& kernels) {
  return workload.is_gridding ? gridded(workload, kernels) : degridded(workload, kernels);
}

Check compare(const Grid& grid, const Answer& answer, Complex factor) {
  return compare_all(
      [&](std::size_t n) {
        return grid.value(static_cast<int>(n % side), static_cast<int>(n / side));
      },
      answer, factor,
      [](std::size_t n) { return fmt::format("cell x={} y={}", n % side, n / side); });
}

Check compare(const Ring& ring, std::uint64_t samples, const Answer& answer, Complex factor) {
  if (ring.count() != samples)
    return {.error = 1, .worst = fmt::format("{} values came back, not {}", ring.count(), samples)};
  return compare_all([&](std::size_t n) { return ring.places()[n]; }, answer, factor,
                     [&](std::size_t n) {
                       return samples <= answer_size
                                  ? fmt::format("sample {}", n)
                                  : fmt::format("the sum of samples {} + {} k", n, answer_size);
                     });
}

}  // namespace fringe::streaming
