#include "kernels/fft/line.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numbers>

#include "kernels/fft/stream.hpp"

namespace fringe::fft {
namespace {

std::complex<double> root(int power, int length) {
  return std::polar(1.0, 2 * std::numbers::pi * (power % length) / length);
}

// Ascending, because the last stage has no twiddles. Nothing if there is another prime factor.
std::optional<std::vector<int>> radices_of(int length) {
  std::vector<int> radices;
  for (const int radix : {8, 5, 4, 3, 2}) {
    for (; length % radix == 0; length /= radix) radices.insert(radices.begin(), radix);
  }
  return length == 1 ? std::optional(radices) : std::nullopt;
}

// The first step's length, if the loops can do it. Both steps should be short, and stages few.
std::optional<int> first_length(int length, int multiple) {
  if (length % multiple != 0 || !radices_of(length)) return std::nullopt;
  const auto cost = [&](int first) {
    const int second = length / first;
    return static_cast<double>(radices_of(first)->size() + radices_of(second)->size()) +
           std::abs(std::log2(1.0 * first / second));
  };
  int best = multiple;
  for (int first = multiple; first <= length; first += multiple) {
    if (length % first == 0 && cost(first) < cost(best)) best = first;
  }
  return best;
}

// Copies every other number of `from`.
template <class Real>
void copy_parts(const Real* from, std::size_t count, Real* to, bool streamed) {
  constexpr std::size_t lanes = stream_bytes / sizeof(Real);
  for (std::size_t x = 0; x < count;) {
    if (streamed && x + lanes <= count &&
        reinterpret_cast<std::uintptr_t>(to + x) % stream_bytes == 0) {
      std::array<Real, lanes> parts;
      for (std::size_t lane = 0; lane < lanes; ++lane) parts[lane] = from[2 * (x + lane)];
      stream(to + x, parts.data());
      x += lanes;
    } else {
      to[x] = from[2 * x];
      ++x;
    }
  }
}

}  // namespace

template <class Real>
ShortTransform<Real> LineTransform<Real>::Tables::view() const {
  return {static_cast<int>(roots.size()), radices.data(),
          reinterpret_cast<const Real*>(roots.data()), places.data()};
}

template <class Real>
typename LineTransform<Real>::Tables LineTransform<Real>::tables_for(int length) {
  Tables tables{radices_of(length).value(), std::vector<Cell>(length), std::vector<int>(length)};
  for (int x = 0; x < length; ++x) {
    tables.roots[x] = root(x, length);
    // The digits of x, reversed.
    int rest = x;
    for (const int radix : tables.radices) {
      tables.places[x] = tables.places[x] * radix + rest % radix;
      rest /= radix;
    }
  }
  return tables;
}

template <class Real>
LineTransform<Real>::LineTransform(int length, const LineOptions& options) : length_(length) {
  const std::optional<int> n1 = first_length(length, 64 / sizeof(Real));
  if (!options.isa || !n1) {
    plan_ = FftPlan<Real>::of_line(length, FftKind::backward, options.fftw_effort);
    return;
  }
  loops_ = FRINGE_FOR_ISA(*options.isa, line_loops<Real>)();
  const int n2 = length / *n1;
  const int lanes = loops_.lanes;
  first_ = tables_for(*n1);
  second_ = tables_for(n2);
  of_lanes_.resize(2 * lanes * *n1);
  for (int x1 = 0; x1 < *n1; ++x1) {
    for (int k2 = 0; k2 < lanes; ++k2) {
      const Cell twiddle(root(k2 * x1, length));
      of_lanes_[2 * lanes * x1 + k2] = twiddle.real();
      of_lanes_[2 * lanes * x1 + k2 + lanes] = twiddle.imag();
    }
  }
  for (int k2 = 0; k2 < n2; k2 += lanes) {
    for (int x1 = 0; x1 < *n1; ++x1) of_vectors_.emplace_back(root(k2 * x1, length));
  }
}

template <class Real>
Buffer<std::complex<Real>> LineTransform<Real>::make_input() const {
  return Buffer<Cell>(length_ + loops_.lanes);
}

template <class Real>
Buffer<std::complex<Real>> LineTransform<Real>::make_work() const {
  return Buffer<Cell>(length_ + 2 * loops_.lanes * first_.roots.size());
}

template <class Real>
void LineTransform<Real>::execute(Buffer<Cell>& input, Buffer<Cell>& work,
                                  const SplitLine<Real>& to, const Hints& hints) const {
  auto* numbers = reinterpret_cast<Real*>(work.data());
  if (plan_) {
    plan_->execute(input.data(), work.data());
    copy_parts(numbers, length_, to.re, to.streamed);
    copy_parts(numbers + 1, length_, to.im, to.streamed);
  } else {
    loops_.transform({first_.view(), second_.view(), of_lanes_.data(),
                      reinterpret_cast<const Real*>(of_vectors_.data())},
                     reinterpret_cast<const Real*>(input.data()), numbers, to, hints);
  }
  if (to.streamed) finish_streams();
}

template class LineTransform<float>;
template class LineTransform<double>;

}  // namespace fringe::fft
