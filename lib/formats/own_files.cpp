#include "formats/own_files.hpp"

#include <endian.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "formats/kernel_files.hpp"
#include "formats/packed_file.hpp"
#include "model/snapshot.hpp"

namespace fringe::own {
namespace {

Output raw(const fs::path& path, const char* what, int side, std::uint64_t cell_bytes) {
  return {path, fmt::format("a raw {0} of {1} x {1}", what, side), [=](const fs::path& file) {
            return fs::file_size(file) == cell_bytes * side * side && !hdf5::is_file(file);
          }};
}

// It has 8 bits of grey, and is square with at most 1024 pixels a side, or of the size expected.
bool is_preview(const fs::path& file, std::array<int, 2> expected) {
  const std::string start = read_start(file, 26);
  if (start.size() < 26 || !start.starts_with("\x89PNG") || start[24] != 8 || start[25] != 0)
    return false;
  std::array<std::uint32_t, 2> size{};
  std::memcpy(size.data(), &start[16], sizeof size);
  const std::int64_t width = be32toh(size[0]), height = be32toh(size[1]);
  return (width == height && width <= 1024) || (width == expected[0] && height == expected[1]);
}

bool is_model(const fs::path& file) {
  return hdf5::Group::open_file(file).has_attribute(model_attribute);
}

// 0 unless it has kernels for exactly one.
double only_theta(const fs::path& file, const char* kind) {
  const std::optional<hdf5::Group> top = hdf5::Group::open_file(file).find_group(kind);
  const auto thetas = top ? top->numbered_members() : std::vector<hdf5::Numbered>();
  return thetas.size() == 1 ? thetas[0].value : 0;
}

bool starts_with_taps(const Buffer<Complex>& stored, const Buffer<Complex>& made) {
  return stored.size() >= made.size() &&
         std::equal(made.begin(), made.end(), stored.begin(),
                    [](Complex a, Complex b) { return std::abs(a - b) < 1e-12; });
}

}  // namespace

Output grid(const fs::path& path, int side) { return raw(path, "grid", side, sizeof(Complex)); }

Output image(const fs::path& path, int side) { return raw(path, "image", side, sizeof(double)); }

Output sky_image(const fs::path& path, const ImageFrame& frame) {
  if (image_format_of(path) == ImageFormat::png) {
    return {path, "a preview from `image`",
            [=](const fs::path& file) { return is_preview(file, preview_size(frame)); }};
  }
  return {path, "a FITS file from `image`", [](const fs::path& file) {
            return read_start(file, 4 * 2880).find("ORIGIN  = 'fringebench") != std::string::npos;
          }};
}

Output correlation(const fs::path& path) {
  return {path, "a file from `correlate`", [](const fs::path& file) {
            const hdf5::Group root = hdf5::Group::open_file(file);
            return root.has("thread_ids") && root.has_attribute("integration_blocks");
          }};
}

Output planned_result(const fs::path& path) {
  return {path, "the result of a plan", [](const fs::path& file) {
            const hdf5::Group root = hdf5::Group::open_file(file);
            const auto has_axes = [&](const char* name) {
              const std::optional<hdf5::Dataset> dataset = root.find_dataset(name);
              return dataset && dataset->shape().size() == 3;
            };
            return has_axes("image") || (has_axes("vis") && !root.has("thread_ids"));
          }};
}

Output conversion(const fs::path& path) {
  return {path, "a file from `convert`", [](const fs::path& file) {
            const std::optional<hdf5::Group> top = hdf5::Group::open_file(file).find_group("vis");
            return top && top->has_attribute("polarisations") && !is_model(file);
          }};
}

Output packed_conversion(const fs::path& path, const fs::path& original) {
  return {path, "a file from `convert --packed`", [=](const fs::path& file) {
            const std::optional<hdf5::Group> top = hdf5::Group::open_file(file).find_group("vis");
            return top && top->has_attribute("polarisations") && is_packed(*top) &&
                   is_model(file) == is_model(original);
          }};
}

Output snapshot_visibilities(const fs::path& path) {
  return {path, "a generated snapshot",
          [](const fs::path& file) { return Snapshot::made(read_first_block(file)); }};
}

Output w_kernels(const fs::path& path) {
  return {
      path, "a file of generated w-kernels", [](const fs::path& file) {
        const double theta = only_theta(file, "wkern");
        if (!(theta > 0 && theta <= 1.4)) return false;
        const KernelTable stored = read_w_kernels(file, theta);
        return starts_with_taps(
            stored.taps,
            make_w_kernels(theta, {stored.plane_w[0]}, stored.support, stored.oversampling).taps);
      }};
}

Output a_kernels(const fs::path& path) {
  return {path, "a file of generated A-kernels", [](const fs::path& file) {
            const BeamTable stored = read_a_kernels(file, Snapshot::theta);
            return starts_with_taps(
                stored.taps, make_noisy_beams(1, {0}, {0}, stored.support, Snapshot::seed).taps);
          }};
}

Output model(const fs::path& path, const fs::path& original) {
  return {path, "a file from `degrid` or `predict`", [=](const fs::path& file) {
            if (is_model(file)) return true;
            // Format version 1 began without the attribute. Such a model has the coordinates of its
            // original, and is younger.
            if (is_model(original) || fs::last_write_time(file) < fs::last_write_time(original))
              return false;
            const VisibilityBlock ours = read_first_block(original);
            const VisibilityBlock theirs = read_first_block(file);
            return ours.uvw_m == theirs.uvw_m && ours.frequency_hz == theirs.frequency_hz &&
                   ours.values != theirs.values;
          }};
}

void check(const std::vector<Output>& outputs, std::vector<fs::path> inputs, bool force) {
  // Following every link is slow, and matters only where more than a raw output could be replaced.
  const bool may_be_linked = std::ranges::any_of(outputs, [&](const Output& output) {
    return fs::is_regular_file(output.path) && (force || hdf5::is_file(output.path));
  });
  for (std::size_t given = may_be_linked ? inputs.size() : 0; given-- > 0;) {
    if (inputs[given].empty()) continue;
    for (const fs::path& linked : hdf5::linked_files(inputs[given])) inputs.push_back(linked);
  }
  check_outputs(outputs, inputs, force);
}

}  // namespace fringe::own
