#include "kernels/uv/aw/convolver.hpp"

#include <array>

#include "support/parallel.hpp"

namespace fringe::uv {
namespace {

// Turns marks into consecutive numbers, and returns the places that were marked.
std::vector<std::uint32_t> number_marked(std::vector<std::uint32_t>& slots) {
  std::vector<std::uint32_t> marked;
  for (std::uint32_t index = 0; index < slots.size(); ++index) {
    if (slots[index] == 0) continue;
    slots[index] = marked.size();
    marked.push_back(index);
  }
  return marked;
}

template <class Real>
Buffer<Real> checked_buffer(std::size_t count, std::size_t reals, std::string_view purpose) {
  require_memory(static_cast<double>(count) * static_cast<double>(reals * sizeof(Real)), purpose);
  return Buffer<Real>(count * reals);
}

}  // namespace

AwTally& AwTally::operator+=(const AwTally& other) {
  beams += other.beams;
  products += other.products;
  convolutions += other.convolutions;
  forwards += other.forwards;
  inverses += other.inverses;
  spectrum_products += other.spectrum_products;
  spectrum_sums += other.spectrum_sums;
  cache_hits += other.cache_hits;
  patch_terms += other.patch_terms;
  return *this;
}

std::vector<Counter> AwTally::counters() const {
  return {{"beam_products", products, ""},
          {"convolutions", convolutions, ""},
          {"transforms", forwards + inverses, ""}};
}

template <class Real>
AwTables<Real>::AwTables(const Geometry& geometry, Convolution convolution, Isa isa)
    : transform_(geometry.kernels->support, convolution, isa),
      convolution_(convolution),
      beams_(geometry.beams),
      w_slots_(geometry.kernels->taps.size() / geometry.kernels->taps_per_kernel()) {
  for (const Footprint& footprint : geometry.footprints) w_slots_[footprint.kernel] = 1;
  const std::vector<std::uint32_t> in_use = number_marked(w_slots_);
  const std::size_t reals = transform_.patch_reals();
  w_patches_ = checked_buffer<Real>(in_use.size(), reals, "a copy of the w-kernels");
  parallel_ranges(in_use.size(), team_size(), [&](std::size_t, std::size_t begin, std::size_t end) {
    for (std::size_t slot = begin; slot < end; ++slot)
      transform_.pack(geometry.kernels->kernel(in_use[slot]), 1, &w_patches_[slot * reals]);
  });
  if (beams_ == nullptr) return;
  beam_slots_.resize(beams_->size());
  for (const BeamPair& pair : geometry.beam_pairs)
    beam_slots_[pair.first] = beam_slots_[pair.second] = 1;
  beams_in_use_ = number_marked(beam_slots_);
  beam_spectra_ = checked_buffer<Real>(beams_in_use_.size(), transform_.spectrum_reals(),
                                       "the transforms of the A-kernels");
}

template <class Real>
AwTally AwTables<Real>::transform_beams() {
  // The two A-kernels carry the normalisation of two inverse transforms, or of one if it wraps.
  const double scale = 1 / (wraps() ? transform_.shape().size : transform_.frequencies());
  const std::size_t count = beams_in_use_.size();
  parallel_ranges(count, team_size(), [&](std::size_t, std::size_t begin, std::size_t end) {
    Buffer<Real> patch(transform_.patch_reals());
    Buffer<Real> scratch(transform_.scratch_reals());
    TransformContext<Real> context{transform_.shape(), scratch.data()};
    for (std::size_t slot = begin; slot < end; ++slot) {
      transform_.pack(beams_->kernel(beams_in_use_[slot]), scale, patch.data());
      transform_.transforms().forward(context, patch.data(), nullptr,
                                      &beam_spectra_[slot * transform_.spectrum_reals()]);
    }
  });
  return {.beams = count, .forwards = count};
}

template <class Real>
void AwTables<Real>::smallest_product(BeamPair pair, Real* patch) const {
  const Complex* a = beams_->kernel(pair.first);
  const Complex* b = beams_->kernel(pair.second);
  const std::array taps{a[0] * b[0], a[0] * b[1] + a[1] * b[0], a[0] * b[2] + a[2] * b[0],
                        a[0] * b[3] + a[1] * b[2] + a[2] * b[1] + a[3] * b[0]};
  transform_.pack(taps.data(), 1 / transform_.frequencies(), patch);
}

template <class Real>
double AwTables<Real>::flops(const AwTally& tally) const {
  const double taps = transform_.shape().support * transform_.shape().support;
  return transform_.forward_flops() * tally.forwards + transform_.inverse_flops() * tally.inverses +
         transform_.frequencies() * (6 * tally.spectrum_products + 2 * tally.spectrum_sums) +
         taps * (8 * tally.patch_terms + 2 * tally.beams);
}

template <class Real>
Convolver<Real>::Convolver(const AwTables<Real>& tables)
    : tables_(tables),
      transforms_(tables.transform().transforms()),
      scratch_(tables.transform().scratch_reals()),
      context_{tables.transform().shape(), scratch_.data()},
      spectrum_(tables.transform().spectrum_reals()) {}

template <class Real>
void Convolver<Real>::product(BeamPair pair, Real* patch, Real* spectrum) {
  const Real* first = tables_.beam(pair.first);
  const Real* second = tables_.beam(pair.second);
  ++tally_.products;
  if (context_.shape.support == 2) {
    // Here the cut drops the beams' peak, whose rounding error would swamp what is left.
    tables_.smallest_product(pair, patch);
    transforms_.forward(context_, patch, nullptr, spectrum);
    ++tally_.forwards;
    tally_.patch_terms += 2;
    return;
  }
  ++tally_.spectrum_products;
  if (tables_.wraps())
    return tables_.transform().loops().multiply(context_.shape, first, second, spectrum);
  // The cut to the support is the reason for going there and back.
  transforms_.inverse_times(context_, first, second, patch);
  transforms_.forward(context_, patch, nullptr, spectrum);
  ++tally_.inverses;
  ++tally_.forwards;
}

template <class Real>
void Convolver<Real>::convolve(const Real* product, const Real* patch, Real* out) {
  transforms_.convolve(context_, patch, product, out);
  count_convolution(1, 1);
}

template <class Real>
void Convolver<Real>::correlate(const Real* product, const Real* patch, Real* out) {
  transforms_.correlate(context_, patch, product, out);
  count_convolution(1, 1);
}

template <class Real>
void Convolver<Real>::add_convolution(const Real* product, const Real* patch) {
  (holds_sum_ ? transforms_.forward_times_add : transforms_.forward_times)(context_, patch, product,
                                                                           spectrum_.data());
  count_convolution(1, 0);
  tally_.spectrum_sums += holds_sum_ ? 1 : 0;
  holds_sum_ = true;
}

template <class Real>
void Convolver<Real>::take_sum(Real* out) {
  transforms_.inverse(context_, spectrum_.data(), nullptr, out);
  ++tally_.inverses;
  holds_sum_ = false;
}

template <class Real>
void Convolver<Real>::hold(const Real* patch) {
  transforms_.forward(context_, patch, nullptr, spectrum_.data());
  ++tally_.forwards;
}

template <class Real>
void Convolver<Real>::correlate_held(const Real* product, Real* out) {
  transforms_.inverse_times_conjugate(context_, spectrum_.data(), product, out);
  count_convolution(0, 1);
}

template <class Real>
void Convolver<Real>::count_convolution(int forwards, int inverses) {
  ++tally_.convolutions;
  ++tally_.spectrum_products;
  tally_.forwards += forwards;
  tally_.inverses += inverses;
}

template class AwTables<float>;
template class AwTables<double>;
template class Convolver<float>;
template class Convolver<double>;

}  // namespace fringe::uv
