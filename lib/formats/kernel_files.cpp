#include "formats/kernel_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "formats/hdf5.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

using hdf5::Dataset;
using hdf5::Group;
using hdf5::Numbered;
using hdf5::Shape;

// As Python prints a float, which is how the SOW's reference script looks groups up.
std::string group_name(double value) {
  const std::string name = fmt::format("{}", value);
  return name.find_first_of(".e") == std::string::npos ? name + ".0" : name;
}

// Calls visit(value, group) for the numbered groups of `parent`, in ascending order.
template <class Visit>
void for_each_group(const Group& parent, const Visit& visit) {
  for (const Numbered& member : parent.numbered_members()) {
    if (const auto group = parent.find_group(member.name)) visit(member.value, *group);
  }
}

Group open_theta(const fs::path& path, const std::string& top_name, double theta) {
  const Group root = Group::open_file(path);
  const std::optional<Group> top = root.find_group(top_name);
  if (!top) root.fail(fmt::format("there is no group '{}'; name a file of such kernels", top_name));
  std::vector<Numbered> members = top->numbered_members();
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const Numbered& member : members) names.push_back(member.name);
  std::ranges::stable_sort(members, {},
                           [&](const Numbered& m) { return std::abs(m.value - theta); });
  for (const Numbered& member : members) {
    // Wide enough for a theta that has been through single precision.
    if (std::abs(member.value - theta) > 1e-7 * theta) break;
    if (std::optional<Group> group = top->find_group(member.name)) return std::move(*group);
  }
  top->fail(fmt::format("no kernels for theta {}; the file has theta {}", theta,
                        names.empty() ? "(none)" : join(names)));
}

void read_taps(const Dataset& kern, const Shape& shape, std::span<Complex> taps) {
  if (kern.shape() != shape) {
    kern.fail(fmt::format("has shape {}, but the first kernel has {}; all must be alike",
                          hdf5::to_text(kern.shape()), hdf5::to_text(shape)));
  }
  kern.read(taps.data(), shape);
  for (const Complex& tap : taps) {
    if (!std::isfinite(tap.real()) || !std::isfinite(tap.imag())) {
      kern.fail("holds a value that is not finite; make the kernels again");
    }
  }
}

bool is_square(const Shape& shape, std::size_t axis, std::uint64_t limit) {
  return shape[axis] == shape[axis + 1] && shape[axis] >= 1 && shape[axis] <= limit;
}

template <class Visit>
void for_each_plane(const Group& top, const Visit& visit) {
  for_each_group(top, [&](double w, const Group& plane) {
    if (const auto kern = plane.find_dataset("kern")) visit(w, *kern);
  });
}

template <class Visit>
void for_each_beam(const Group& top, const Visit& visit) {
  for_each_group(top, [&](double antenna, const Group& of_antenna) {
    for_each_group(of_antenna, [&](double time, const Group& of_time) {
      for_each_plane(of_time, [&](double frequency, const Dataset& kern) {
        visit(std::array{antenna, time, frequency}, kern);
      });
    });
  });
}

}  // namespace

KernelTable read_w_kernels(const fs::path& path, double theta) {
  const Group top = open_theta(path, "wkern", theta);
  KernelTable table;
  Shape shape;
  for_each_plane(top, [&](double w, const Dataset& kern) {
    if (!table.plane_w.empty() && table.plane_w.back() == w) {
      top.fail(fmt::format("two groups stand for w = {}; remove one", w));
    }
    if (table.plane_w.empty()) {
      shape = kern.shape();
      if (shape.size() != 4 || !is_square(shape, 0, KernelTable::max_oversampling) ||
          !is_square(shape, 2, KernelTable::max_support)) {
        kern.fail(fmt::format(
            "has shape {}; expected over x over x support x support, with over up to {} and "
            "support up to {}",
            hdf5::to_text(shape), KernelTable::max_oversampling, KernelTable::max_support));
      }
    }
    table.plane_w.push_back(w);
  });
  if (table.plane_w.empty()) top.fail("holds no w-plane with a dataset 'kern'");
  table.oversampling = static_cast<int>(shape[0]);
  table.support = static_cast<int>(shape[2]);
  allocate_taps(table);
  const std::size_t plane_taps = table.kernels_per_plane() * table.taps_per_kernel();
  std::size_t plane = 0;
  for_each_plane(top, [&](double, const Dataset& kern) {
    read_taps(kern, shape, table.taps.span().subspan(plane++ * plane_taps, plane_taps));
  });
  return table;
}

void write_w_kernels(const KernelTable& table, const fs::path& path, double theta) {
  hdf5::write_file(path, [&](const Group& root) {
    const Group top = root.create_group("wkern").create_group(group_name(theta));
    const auto over = static_cast<std::uint64_t>(table.oversampling);
    const auto support = static_cast<std::uint64_t>(table.support);
    for (std::size_t plane = 0; plane < table.plane_w.size(); ++plane) {
      top.create_group(group_name(table.plane_w[plane]))
          .write("kern", {over, over, support, support}, table.kernel(plane * over * over));
    }
  });
}

BeamTable read_a_kernels(const fs::path& path, double theta) {
  const Group top = open_theta(path, "akern", theta);
  BeamTable table;
  Shape shape;
  std::vector<std::array<double, 3>> found;
  std::array<std::vector<double>, 3> axes;
  for_each_beam(top, [&](const std::array<double, 3>& where, const Dataset& kern) {
    if (found.empty()) {
      shape = kern.shape();
      if (shape.size() != 2 || !is_square(shape, 0, KernelTable::max_support)) {
        kern.fail(fmt::format("has shape {}; expected support x support, with support up to {}",
                              hdf5::to_text(shape), KernelTable::max_support));
      }
    }
    if (!found.empty() && !(found.back() < where)) kern.fail("stands twice; remove one");
    found.push_back(where);
    for (std::size_t axis = 0; axis < 3; ++axis) axes.at(axis).push_back(where.at(axis));
  });
  if (found.empty()) top.fail("holds no antenna, time and frequency with a dataset 'kern'");
  for (std::vector<double>& axis : axes) {
    std::ranges::sort(axis);
    axis.erase(std::unique(axis.begin(), axis.end()), axis.end());
  }
  for (const double antenna : axes[0]) {
    for (const double time : axes[1]) {
      for (const double frequency : axes[2]) {
        if (std::ranges::binary_search(found, std::array{antenna, time, frequency})) continue;
        top.fail(
            fmt::format("no kernel for antenna {} at time {} and frequency {}; every antenna "
                        "needs the same times and frequencies",
                        antenna, time, frequency));
      }
    }
    table.antennas.push_back(std::llround(antenna));
  }
  table.time_mjd = axes[1];
  table.frequency_hz = axes[2];
  table.support = static_cast<int>(shape[0]);
  const std::size_t taps = shape[0] * shape[1];
  require_memory(static_cast<double>(found.size() * taps) * sizeof(Complex), path.string());
  table.taps.resize(found.size() * taps);
  std::size_t kernel = 0;
  for_each_beam(top, [&](const std::array<double, 3>&, const Dataset& kern) {
    read_taps(kern, shape, table.taps.span().subspan(kernel++ * taps, taps));
  });
  return table;
}

void write_a_kernels(const BeamTable& table, const fs::path& path, double theta) {
  hdf5::write_file(path, [&](const Group& root) {
    const Group top = root.create_group("akern").create_group(group_name(theta));
    const auto support = static_cast<std::uint64_t>(table.support);
    const Complex* taps = table.taps.data();
    for (const std::int64_t antenna : table.antennas) {
      const Group of_antenna = top.create_group(std::to_string(antenna));
      for (const double time : table.time_mjd) {
        const Group of_time = of_antenna.create_group(group_name(time));
        for (const double frequency : table.frequency_hz) {
          of_time.create_group(fmt::format("{}", frequency))
              .write("kern", {support, support}, taps);
          taps += support * support;
        }
      }
    }
  });
}

}  // namespace fringe
