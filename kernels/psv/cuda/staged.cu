// The visibility, reduction and reorder kernels of Baxter et al. (2013).
#include "kernels/psv/cuda/terms.cuh"

namespace fringe::psv {
namespace {

constexpr unsigned line_threads = 256;

// The rows, and the groups of sources, that are in the intermediate storage at once.
struct Batch {
  std::size_t first_row;
  std::size_t rows;
  std::size_t first_group;
  std::size_t groups;
};

// Blocks along channels, rows and groups. The grid is flat, since only its x may be large.
template <class Real>
constexpr std::array<unsigned, 3> blocks_of(const Inputs<Real>& in, const Stages<Real>& stages,
                                            const Batch& batch) {
  return {gpu::blocks_for(in.channels, stages.block[0]),
          gpu::blocks_for(batch.rows, stages.block[1]),
          gpu::blocks_for(batch.groups, stages.block[2])};
}

template <class Real, Sum sum>
__global__ void __launch_bounds__(Stages<Real>::max_threads, 1)
    visibility(Inputs<Real> in, Stages<Real> stages, Batch batch, unsigned across, unsigned down) {
  constexpr int count = count_of(sum);
  const std::size_t channel = blockIdx.x % across * blockDim.x + threadIdx.x;
  const std::size_t row = blockIdx.x / across % down * blockDim.y + threadIdx.y;
  const std::size_t group = blockIdx.x / across / down * blockDim.z + threadIdx.z;
  if (channel >= in.channels || row >= batch.rows || group >= batch.groups) return;
  const std::size_t plane = batch.rows * in.channels;
  Pair<Real>* const partial = stages.partial + group * count * plane + row * in.channels + channel;
  const std::size_t begin = (batch.first_group + group) * stages.sources_per_thread;
  const std::size_t end = std::min(begin + stages.sources_per_thread, in.sources);

  const auto accumulate = [&](Pair<Real>* running, std::size_t stride) {
    for (std::size_t source = begin; source < end; ++source) {
      Pairs<Real, count> sums{};
      FRINGE_UNROLLED
      for (int k = 0; k < count; ++k) {
        if (source != begin) sums[k] = running[k * stride];
      }
      add_term<sum>(in, source_on_row(in, source, batch.first_row + row), channel, sums);
      FRINGE_UNROLLED
      for (int k = 0; k < count; ++k) running[k * stride] = sums[k];
      // Where the sums live is what this variant studies, so they may not move to registers.
      asm volatile("" ::: "memory");
    }
  };
  if (!stages.sums_in_shared) return accumulate(partial, plane);
  const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  Pair<Real>* const shared = gpu::dynamic_shared<Pair<Real>>() +
                             (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  accumulate(shared, threads);
  FRINGE_UNROLLED
  for (int k = 0; k < count; ++k) partial[k * plane] = shared[k * threads];
}

template <class Real>
__global__ void reduce(Stages<Real> stages, Batch batch, std::size_t values) {
  const std::size_t index = thread_in_grid();
  if (index >= values) return;
  Pair<Real> total = batch.first_group == 0 ? Pair<Real>{} : stages.reduced[index];
  for (std::size_t group = 0; group < batch.groups; ++group)
    total = plus(total, stages.partial[group * values + index]);
  stages.reduced[index] = total;
}

template <class Real, Sum sum>
__global__ void reorder(Inputs<Real> in, Stages<Real> stages, Batch batch) {
  const std::size_t plane = batch.rows * in.channels;
  const std::size_t index = thread_in_grid();
  if (index >= plane) return;
  Pairs<Real, count_of(sum)> sums;
  FRINGE_UNROLLED
  for (int k = 0; k < count_of(sum); ++k) sums[k] = stages.reduced[k * plane + index];
  store_sums<sum>(in, sums, batch.first_row + index / in.channels, index % in.channels, false);
}

template <class Real, Sum sum>
void launch_batches(const Inputs<Real>& in, const Stages<Real>& stages) {
  const std::size_t groups = gpu::blocks_for(in.sources, stages.sources_per_thread);
  const dim3 block(stages.block[0], stages.block[1], stages.block[2]);
  const std::size_t shared_bytes =
      stages.sums_in_shared ? sizeof(Pairs<Real, count_of(sum)>) * block.x * block.y * block.z : 0;
  for (Batch batch{}; batch.first_row < in.rows; batch.first_row += stages.batch_rows) {
    batch.rows = std::min(stages.batch_rows, in.rows - batch.first_row);
    const std::size_t plane = batch.rows * in.channels;
    const std::size_t values = plane * count_of(sum);
    for (batch.first_group = 0; batch.first_group < groups;
         batch.first_group += stages.batch_groups) {
      batch.groups = std::min(stages.batch_groups, groups - batch.first_group);
      const auto [across, down, deep] = blocks_of(in, stages, batch);
      gpu::launch(visibility<Real, sum>, across * down * deep, block, shared_bytes, in, stages,
                  batch, across, down);
      gpu::launch(reduce<Real>, gpu::blocks_for(values, line_threads), line_threads, 0, stages,
                  batch, values);
    }
    gpu::launch(reorder<Real, sum>, gpu::blocks_for(plane, line_threads), line_threads, 0, in,
                stages, batch);
  }
}

}  // namespace

template <class Real>
void launch_stages(const Inputs<Real>& in, const Stages<Real>& stages) {
  with_constant(in.sum(),
                [&](auto sum) { launch_batches<Real, decltype(sum)::value>(in, stages); });
}

template void launch_stages(const Inputs<float>&, const Stages<float>&);
template void launch_stages(const Inputs<double>&, const Stages<double>&);

}  // namespace fringe::psv
