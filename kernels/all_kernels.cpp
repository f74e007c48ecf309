#include "kernels/all_kernels.hpp"

#include "kernels/correlator/kernel.hpp"
#include "kernels/degridding/kernel.hpp"
#include "kernels/fft/kernel.hpp"
#include "kernels/gridding/kernel.hpp"
#include "kernels/psv/kernel.hpp"
#include "kernels/streaming/kernel.hpp"
#include "kernels/xengine/kernel.hpp"

namespace fringe {

void add_kernels(Registry& registry, const gridding::FileReaders& readers) {
  registry.add(gridding::make_kernel(readers));
  registry.add(degridding::make_kernel(readers));
  registry.add(fft::make_kernel(readers));
  registry.add(streaming::make_kernel());
  registry.add(xengine::make_kernel());
  registry.add(correlator::make_kernel());
  registry.add(psv::make_kernel());
}

}  // namespace fringe
