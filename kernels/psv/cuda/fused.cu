// The kernels of cuda-fused: the recurrence, and the direct sum for what that cannot do.
#include "kernels/psv/cuda/recurrence.cuh"

namespace fringe::psv {
namespace {

// A thread sums one slice of the sources for a few channels of one row. Neighbouring threads take
// neighbouring rows, and so read the same fluxes.
template <class Real, Sum sum>
__global__ void __launch_bounds__(direct_threads, 2)
    sum_directly(Inputs<Real> in, Selection selection) {
  constexpr int channels = direct_channels(sum);
  const std::size_t row = thread_in_grid() % in.rows;
  const std::size_t first_channel = thread_in_grid() / in.rows * channels;
  if (first_channel >= in.channels) return;
  const std::size_t begin = blockIdx.y * selection.per_slice;
  const std::size_t end = std::min(begin + selection.per_slice, selection.count);

  std::array<Pairs<Real, count_of(sum)>, channels> sums{};
  const auto add_sources = [&](const Inputs<Real>& seen) {
    for (std::size_t place = begin; place < end; ++place) {
      const SourceOnRow term = source_on_row(seen, selection.sources[place], row);
      FRINGE_UNROLLED
      for (int k = 0; k < channels; ++k)
        add_term<sum>(seen, term, std::min(first_channel + k, in.channels - 1), sums[k]);
    }
  };
  if (sum == Sum::jones || in.is_attenuated()) {
    add_sources(in);
  } else {
    // With these known to be null, the compiler makes a loop without branches.
    Inputs<Real> plain = in;
    plain.ellipses = nullptr;
    plain.uvw_m_per_s = nullptr;
    plain.channel_width_hz = nullptr;
    add_sources(plain);
  }
  FRINGE_UNROLLED
  for (int k = 0; k < channels; ++k) {
    if (first_channel + k < in.channels)
      store_sums<sum>(in, sums[k], row, first_channel + k, selection.adds);
  }
}

}  // namespace

template <class Real>
void launch_direct(const Inputs<Real>& in, const Selection& selection) {
  const dim3 blocks(direct_blocks(in), selection.slices());
  with_constant(in.sum(), [&](auto sum) {
    gpu::launch(sum_directly<Real, decltype(sum)::value>, blocks, direct_threads, 0, in, selection);
  });
}

template <class Real>
void launch_recurrence(const Inputs<Real>& in, const Selection& selection,
                       const Recurrence& recurrence) {
  if (in.stokes_count == 1)
    return launch_shape<Real, Sum::stokes_i, shape_for<Real>(1)>(in, selection, recurrence);
  launch_shape<Real, Sum::full_stokes, shape_for<Real>(4)>(in, selection, recurrence);
}

template void launch_direct(const Inputs<float>&, const Selection&);
template void launch_direct(const Inputs<double>&, const Selection&);
template void launch_recurrence(const Inputs<float>&, const Selection&, const Recurrence&);
template void launch_recurrence(const Inputs<double>&, const Selection&, const Recurrence&);

}  // namespace fringe::psv
