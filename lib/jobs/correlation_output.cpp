#include "jobs/correlation_output.hpp"

#include <fcntl.h>

#include <algorithm>
#include <optional>

#include "formats/correlation_file.hpp"
#include "jobs/baseline_weights.hpp"
#include "mpi/ranks.hpp"
#include "support/files.hpp"

namespace fringe::jobs {
namespace {

using correlator::Announce;
using correlator::Problem;

std::uint64_t integration_bytes(const Problem& problem) {
  return 2 * sizeof(double) * problem.visibilities();
}

void with_file(const CorrelationOutput& output, const Problem& problem,
               const vdif::Recording& recording,
               const std::function<void(const CorrelationDataset&)>& fill) {
  const std::int64_t integrations = ceiling_of(problem.blocks(), output.integration_blocks);
  hdf5::write_file(output.path, [&](const hdf5::Group& root) {
    require_disk(
        fs::absolute(output.path).parent_path(),
        static_cast<double>(integration_bytes(problem)) * static_cast<double>(integrations),
        "the visibilities");
    std::optional<std::uint64_t> axis;
    if (output.has_integration_axis) axis = integrations;
    fill(CorrelationDataset(
        root, output.path, "vis",
        {static_cast<std::uint64_t>(problem.channels()), problem.baselines(), 2}, axis));
    const CorrelationDataset dataset(root, output.path, "weights", {problem.baselines()}, axis);
    const BaselineWeights weights(problem, recording);
    for (std::int64_t index = 0; index < integrations; ++index) {
      const Interval blocks =
          Interval{0, output.integration_blocks}.shifted(index * output.integration_blocks);
      dataset.write(index, weights.of(blocks.within({0, problem.blocks()})));
    }
    output.describe(root);
  });
}

void for_each_integration(
    const CorrelationOutput& output, const Problem& problem,
    const std::function<void(std::int64_t, Interval, const Announce&)>& integrate) {
  // A step of the progress is a part of an integration that has about 2²⁸ samples.
  const std::int64_t step = std::max<std::int64_t>(
      1, (1 << 28) / (std::int64_t{problem.length} * problem.voltages.streams));
  const std::int64_t steps = ceiling_of(problem.blocks(), step);
  std::int64_t announced = 0;
  const std::int64_t each = output.integration_blocks;
  for (std::int64_t first = 0; first < problem.blocks(); first += each) {
    integrate(first / each, {first, std::min(first + each, problem.blocks())},
              [&](std::int64_t block) {
                for (; announced <= block; announced += step)
                  output.observer.begin("correlate", steps);
              });
  }
}

}  // namespace

void write_correlation(const CorrelationOutput& output, const Problem& problem,
                       correlator::Correlator& fx, vdif::Recording& recording) {
  require_memory(2 * static_cast<double>(integration_bytes(problem)),
                 "the visibilities of so many streams and channels");
  Buffer<double> sums(2 * problem.visibilities());
  with_file(output, problem, recording, [&](const CorrelationDataset& dataset) {
    for_each_integration(output, problem,
                         [&](std::int64_t index, Interval blocks, const Announce& announce) {
                           fx.integrate(recording, blocks, sums.span(), announce);
                           dataset.write(index, sums.span());
                         });
  });
}

void write_correlation(const CorrelationOutput& output, const Problem& problem,
                       correlator::Distributed& fx, vdif::Recording& recording, int writers) {
  // Only rank 0 knows the arguments.
  const auto fill = [&](const std::string& name, std::uint64_t offset) {
    const ranks::Received<char> names = ranks::gather_arrays(std::span(name));
    offset = ranks::gather(offset)[0];
    std::optional<File> file;
    if (ranks::index() < writers)
      file.emplace(std::string(names.from(0).begin(), names.from(0).end()), O_WRONLY);
    for_each_integration(
        output, problem, [&](std::int64_t index, Interval blocks, const Announce& announce) {
          fx.integrate(recording, blocks, announce);
          fx.collect(writers, [&](std::size_t first, std::span<const double> sums) {
            file.value().write_at(
                offset + index * integration_bytes(problem) + 2 * sizeof(double) * first,
                std::as_bytes(sums));
          });
        });
    if (file) file->sync();
    // It also keeps rank 0 from closing the file before the others have written.
    recording.pool_losses();
  };
  if (ranks::index() > 0) return fill({}, 0);
  with_file(output, problem, recording, [&](const CorrelationDataset& dataset) {
    fill(fs::absolute(dataset.file_name()).string(), dataset.offset());
  });
}

}  // namespace fringe::jobs
