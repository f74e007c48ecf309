#include "kernels/uv/aw/cache_runner.hpp"

namespace fringe::uv {
namespace {

// A stretch is consecutive visibilities that share a window.
constexpr int stretch_reach = 32;
constexpr std::size_t longest_stretch = 512;
constexpr std::size_t steps_ahead = 8;

}  // namespace

Groups cache_shares(const Geometry& geometry, std::size_t threads) {
  const std::size_t count = geometry.footprints.size();
  require_memory(static_cast<double>(count) * sizeof(std::uint32_t), "the threads' shares");
  return {count, threads, [&](std::uint32_t n) {
            const std::uint64_t key =
                geometry.beams == nullptr ? n / longest_stretch : key_of(geometry.beam_pairs[n]);
            return hash_of(key) * threads >> 32;
          }};
}

template <class Real>
CacheRunner<Real>::CacheRunner(const AwTables<Real>& tables, const Geometry& geometry,
                               std::span<const std::uint32_t> members, std::size_t capacity)
    : tables_(tables),
      transform_(tables.transform()),
      geometry_(geometry),
      members_(members),
      convolver_(tables),
      window_(transform_, stretch_reach),
      lru_(capacity),
      kernels_(std::max<std::size_t>(capacity, 1) * transform_.patch_reals()),
      patch_(transform_.patch_reals()),
      product_(transform_.spectrum_reals()) {}

template <class Real>
AwTally CacheRunner<Real>::grid(std::span<const Complex> values, Grid& grid, WindowLocks& locks) {
  return for_each_stretch([&](const Corners& corners) {
    window_.place(corners);
    for (std::size_t step = 0; step < steps_.size(); ++step) {
      const Footprint& footprint = geometry_.footprints[steps_[step].visibility];
      const std::complex<Real> value(values[steps_[step].visibility]);
      window_.add(footprint.x, footprint.y, {kernel_for(step), value.real(), value.imag()});
    }
    window_.drain(grid, locks);
  });
}

template <class Real>
AwTally CacheRunner<Real>::degrid(const Grid& grid, std::span<Complex> values) {
  return for_each_stretch([&](const Corners& corners) {
    window_.fill(corners, grid);
    for (std::size_t step = 0; step < steps_.size(); ++step) {
      const Footprint& footprint = geometry_.footprints[steps_[step].visibility];
      PatchTerm<Real> term{kernel_for(step), 0, 0};
      window_.take(footprint.x, footprint.y, patch_.data());
      transform_.loops().project(transform_.shape(), patch_.data(), &term, 1);
      values[steps_[step].visibility] = {term.re, term.im};
    }
  });
}

// A whole stretch is looked up first, so that what its misses read can be fetched ahead.
template <class Real>
template <class Visit>
AwTally CacheRunner<Real>::for_each_stretch(const Visit& visit) {
  lru_.clear();
  pair_.reset();
  for (std::size_t next = 0; next < members_.size();) {
    convolver_.stop_fetching();
    steps_.clear();
    pieces_.clear();
    Corners corners = Corners::of(geometry_.footprints[members_[next]]);
    for (; next < members_.size() && steps_.size() < longest_stretch; ++next) {
      const Corners wider = corners.with(geometry_.footprints[members_[next]]);
      if (wider.reach() > stretch_reach) break;
      corners = wider;
      add_step(members_[next]);
    }
    visit(corners);
  }
  convolver_.tally().patch_terms += members_.size();
  return std::exchange(convolver_.tally(), {});
}

template <class Real>
void CacheRunner<Real>::add_step(std::uint32_t visibility) {
  Step& step = steps_.emplace_back(Step{visibility, {}, false, pieces_.size()});
  if (!tables_.has_beams()) return;
  const BeamPair pair = geometry_.beam_pairs[visibility];
  const std::uint32_t w_kernel = geometry_.footprints[visibility].kernel;
  step.place = lru_.use(pair, w_kernel);
  if (step.place.is_hit) {
    ++convolver_.tally().cache_hits;
    return;
  }
  step.needs_product = std::exchange(pair_, pair) != pair;
  if (step.needs_product) {
    convolver_.list_pieces(tables_.beam(pair.first), transform_.spectrum_reals(), pieces_);
    convolver_.list_pieces(tables_.beam(pair.second), transform_.spectrum_reals(), pieces_);
  }
  convolver_.list_pieces(tables_.w_kernel(w_kernel), transform_.patch_reals(), pieces_);
}

template <class Real>
const Real* CacheRunner<Real>::kernel_for(std::size_t index) {
  const Step& step = steps_[index];
  const Real* w_kernel = tables_.w_kernel(geometry_.footprints[step.visibility].kernel);
  if (!tables_.has_beams()) return w_kernel;
  Real* const kernel = &kernels_[step.place.slot * transform_.patch_reals()];
  if (step.place.is_hit) return kernel;
  const auto piece_of = [&](std::size_t later) {
    return pieces_.data() + (later < steps_.size() ? steps_[later].first_piece : pieces_.size());
  };
  convolver_.fetch_meanwhile(piece_of(index + 1), piece_of(index + steps_ahead));
  if (step.needs_product)
    convolver_.product(geometry_.beam_pairs[step.visibility], patch_.data(), product_.data());
  convolver_.convolve(product_.data(), w_kernel, kernel);
  return kernel;
}

template class CacheRunner<float>;
template class CacheRunner<double>;

}  // namespace fringe::uv
