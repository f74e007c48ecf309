#include "kernels/all_kernels.hpp"

#include "jobs/data_files.hpp"

namespace fringe {

// Each is defined in its folder's kernel.cpp.
// clang-format off
namespace gridding { std::unique_ptr<Kernel> make_kernel(uv::FileReaders readers); }
namespace degridding { std::unique_ptr<Kernel> make_kernel(uv::FileReaders readers); }
namespace fft { std::unique_ptr<Kernel> make_kernel(uv::FileReaders readers); }
namespace wide_field { std::unique_ptr<Kernel> make_kernel(Readers readers); }
namespace streaming { std::unique_ptr<Kernel> make_kernel(); }
namespace xengine { std::unique_ptr<Kernel> make_kernel(); }
namespace correlator { std::unique_ptr<Kernel> make_kernel(); }
namespace psv { std::unique_ptr<Kernel> make_kernel(); }
namespace imaging { void add_kernel(Registry& registry); }
// clang-format on

std::unique_ptr<Registry> builtin_registry() {
  auto registry = std::make_unique<Registry>();
  registry->add(gridding::make_kernel(jobs::file_readers()));
  registry->add(degridding::make_kernel(jobs::file_readers()));
  registry->add(fft::make_kernel(jobs::file_readers()));
  registry->add(wide_field::make_kernel(jobs::wide_field_readers()));
  registry->add(streaming::make_kernel());
  registry->add(xengine::make_kernel());
  registry->add(correlator::make_kernel());
  registry->add(psv::make_kernel());
  add_builtins(*registry);
  // Its variants are made of the gridders.
  imaging::add_kernel(*registry);
  return registry;
}

}  // namespace fringe
