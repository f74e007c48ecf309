#include <algorithm>

#include "formats/hdf5.hpp"
#include "formats/kernel_files.hpp"
#include "formats/visibility_file.hpp"
#include "model/snapshot.hpp"
#include "tests/helpers.hpp"

namespace fringe {
namespace {

auto fields_of(const VisibilityBlock& b) {
  return std::tuple(b.frequency_hz, b.uvw_m, b.values, b.time_mjd, b.antenna1, b.antenna2);
}

auto blocks_of(const VisibilitySource& source) {
  std::vector<decltype(fields_of({}))> blocks;
  source.read([&](const VisibilityBlock& block) { blocks.push_back(fields_of(block)); });
  return blocks;
}

TEST(RoundTrip, VisibilitiesKeepTheirOrderWithAnyNumberOfReaders) {
  const Scratch scratch;
  const fs::path path = scratch.path() / "vis.h5";
  // Twelve antennas, whose numbers sort wrongly as text.
  const Snapshot snapshot(synthetic_layout(12, 1));
  write_visibilities(snapshot.source(), path, {0, 0});
  for (const int processes : {1, 3, 50}) {
    EXPECT_TRUE(blocks_of(open_visibilities(path, {.processes = processes})) ==
                blocks_of(snapshot.source()))
        << processes;
  }
  write_quick_visibilities(snapshot.quick(), path, {0, 0});
  EXPECT_TRUE(blocks_of(open_visibilities(path, {})) == std::vector{fields_of(snapshot.quick())});
  const auto unlabelled = blocks_of(open_visibilities(path, {.labels = false})).at(0);
  EXPECT_EQ(std::get<4>(unlabelled), snapshot.quick().antenna1);
  EXPECT_EQ(std::get<5>(unlabelled), snapshot.quick().antenna2);
}

TEST(RoundTrip, ThePathGivesTheAntennasThatAGroupLacks) {
  const Scratch scratch;
  const std::vector<double> numbers(6, 1);
  const std::vector<Complex> values(2, 1);
  hdf5::write_file(scratch.path() / "vis.h5", [&](const hdf5::Group& root) {
    const hdf5::Group group = root.create_group("vis").create_group("7").create_group("12");
    group.write("frequency", {1}, numbers.data());
    group.write("time", {2}, numbers.data());
    group.write("uvw", {2, 3}, numbers.data());
    group.write("vis", {2, 1}, values.data());
  });
  const auto block = blocks_of(open_visibilities(scratch.path() / "vis.h5", {})).at(0);
  EXPECT_THAT(std::get<4>(block), testing::ElementsAre(7, 7));
  EXPECT_THAT(std::get<5>(block), testing::ElementsAre(12, 12));
}

TEST(RoundTrip, WKernels) {
  const Scratch scratch;
  const KernelTable written = make_w_kernels(0.1, {-10, -2, 0, 1e-5, 1.0 / 3, 9, 10}, 4, 3);
  write_w_kernels(written, scratch.path() / "w.h5", 0.1);
  const KernelTable read = read_w_kernels(scratch.path() / "w.h5", 0.1F);
  EXPECT_EQ(read.support, 4);
  EXPECT_EQ(read.oversampling, 3);
  EXPECT_EQ(read.plane_w, written.plane_w);
  EXPECT_TRUE(std::ranges::equal(read.taps, written.taps));
}

TEST(RoundTrip, AKernels) {
  const Scratch scratch;
  const BeamTable written = make_noisy_beams(11, {57754.4999, 57754.5}, {9e7, 2.4e8, 1e9}, 5, 1);
  write_a_kernels(written, scratch.path() / "a.h5", 0.1);
  const BeamTable read = read_a_kernels(scratch.path() / "a.h5", 0.1);
  EXPECT_EQ(read.support, 5);
  EXPECT_EQ(read.antennas, written.antennas);
  EXPECT_EQ(read.time_mjd, written.time_mjd);
  EXPECT_EQ(read.frequency_hz, written.frequency_hz);
  EXPECT_TRUE(std::ranges::equal(read.taps, written.taps));
  EXPECT_THAT([&] { read_a_kernels(scratch.path() / "a.h5", 0.2); }, refuses("has theta 0.1"));
}

}  // namespace
}  // namespace fringe
