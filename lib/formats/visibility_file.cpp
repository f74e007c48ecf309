#include "formats/visibility_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "formats/hdf5_copy.hpp"
#include "formats/reading_processes.hpp"
#include "fringe/error.hpp"

namespace fringe {
namespace {

using hdf5::Dataset;
using hdf5::Group;
using hdf5::Numbered;
using hdf5::Shape;

constexpr std::uint64_t max_group_visibilities = (std::uint64_t{1} << 32) - 1;
constexpr std::uint64_t block_visibilities = 1 << 20;
constexpr int max_processes = 16;

struct Baseline {
  double antenna1;
  double antenna2;
};

// The length of a list, which people also save as a scalar, a single row or a single column.
std::uint64_t list_length(const Dataset& list) {
  const Shape& shape = list.shape();
  if (std::ranges::count_if(shape, [](std::uint64_t extent) { return extent != 1; }) > 1) {
    list.fail(fmt::format("has shape {}; expected a list", hdf5::to_text(shape)));
  }
  std::uint64_t length = 1;
  for (const std::uint64_t extent : shape) length *= extent;
  return length;
}

// The datasets of one baseline, or of a whole quick file, with their shapes checked.
class GroupReader {
 public:
  GroupReader(const Group& group, Dataset values, std::optional<Baseline> baseline,
              const ReadOptions& options)
      : group_(group),
        values_(std::move(values)),
        uvw_(group.dataset("uvw")),
        frequency_(group.dataset("frequency")),
        baseline_(baseline),
        options_(options) {}

  void read(VisibilityBlock& block, const BlockVisitor& visit) {
    if (!check_shapes()) return;
    block.frequency_hz.resize(channels_);
    frequency_.read(block.frequency_hz.data(), frequency_.shape());
    if (options_.quick) block.frequency_hz.resize(1);
    // A quick file has one row for each baseline already.
    const std::uint64_t end = baseline_ ? (options_.quick ? 1 : rows_) : edge(options_.share + 1);
    const std::uint64_t step = std::max<std::uint64_t>(1, block_visibilities / block.channels());
    for (std::uint64_t first = baseline_ ? 0 : edge(options_.share); first < end; first += step) {
      const std::uint64_t count = std::min(step, end - first);
      block.uvw_m.resize(3 * count);
      uvw_.read(block.uvw_m.data(), {count, 3}, first);
      if (options_.values) read_values(first, count, block);
      if (options_.labels) {
        read_labels(first, count, block);
      } else if (!baseline_) {
        try_antennas(first, count, block);
      }
      visit(block);
    }
  }

 private:
  std::uint64_t edge(int share) const { return rows_ * share / options_.shares; }

  // False if the group holds no visibilities.
  bool check_shapes() {
    const Shape& shape = values_.shape();
    const Shape& uvw = uvw_.shape();
    const auto is_empty = [](const Shape& s) { return std::ranges::count(s, 0) > 0; };
    if (is_empty(shape) && is_empty(uvw)) return false;
    if (uvw.size() != 2 || uvw[1] != 3) {
      uvw_.fail(fmt::format("has shape {}; expected times x 3", hdf5::to_text(uvw)));
    }
    rows_ = uvw[0];
    channels_ = list_length(frequency_);
    if (shape.size() < 2 || shape.size() > 3 || shape[0] != rows_ || shape[1] != channels_ ||
        (shape.size() == 3 && shape[2] == 0)) {
      values_.fail(fmt::format(
          "has shape {}, but uvw has {} rows and frequency {} channels; expected {} x {} x "
          "polarisations",
          hdf5::to_text(shape), rows_, channels_, rows_, channels_));
    }
    if (channels_ == 0) return false;
    if (channels_ > max_channels || rows_ > max_group_visibilities / channels_) {
      values_.fail(fmt::format("has shape {}; the limits are {} channels and {} visibilities",
                               hdf5::to_text(shape), max_channels, max_group_visibilities));
    }
    return true;
  }

  void read_values(std::uint64_t first, std::uint64_t count, VisibilityBlock& block) const {
    block.values.resize(count * block.channels());
    Shape box{count, block.channels(), 1};
    box.resize(values_.shape().size());
    values_.read(block.values.data(), box, first);
  }

  template <class T>
  void read_label(const std::string& name, std::optional<double> fallback, std::uint64_t first,
                  std::uint64_t count, std::vector<T>& out) const {
    if (fallback && !group_.has(name)) {
      out.assign(count, static_cast<T>(std::clamp(*fallback, -1e15, 1e15)));
      return;
    }
    const Dataset list = group_.dataset(name);
    if (list_length(list) != rows_) {
      list.fail(
          fmt::format("has shape {}, but uvw has {} rows", hdf5::to_text(list.shape()), rows_));
    }
    out.resize(count);
    Shape box = list.shape();
    for (std::uint64_t& extent : box) extent = std::min(extent, count);
    list.read(out.data(), box, first);
  }

  void read_labels(std::uint64_t first, std::uint64_t count, VisibilityBlock& block) const {
    read_label("time", std::nullopt, first, count, block.time_mjd);
    read_antennas(first, count, block);
  }

  // They tell a quick file's baselines apart, but nobody has asked for them, so a fault is none.
  void try_antennas(std::uint64_t first, std::uint64_t count, VisibilityBlock& block) const {
    try {
      read_antennas(first, count, block);
    } catch (const InputError&) {
      block.antenna1.clear();
      block.antenna2.clear();
    }
  }

  void read_antennas(std::uint64_t first, std::uint64_t count, VisibilityBlock& block) const {
    read_label("antenna1", baseline_ ? std::optional(baseline_->antenna1) : std::nullopt, first,
               count, block.antenna1);
    read_label("antenna2", baseline_ ? std::optional(baseline_->antenna2) : std::nullopt, first,
               count, block.antenna2);
  }

  const Group& group_;
  Dataset values_;
  Dataset uvw_;
  Dataset frequency_;
  std::optional<Baseline> baseline_;
  const ReadOptions& options_;
  std::uint64_t rows_ = 0;
  std::uint64_t channels_ = 0;
};

void read_group(const Group& group, std::optional<Baseline> baseline, const ReadOptions& options,
                VisibilityBlock& block, const BlockVisitor& visit) {
  if (std::optional<Dataset> values = group.find_dataset("vis")) {
    GroupReader(group, std::move(*values), baseline, options).read(block, visit);
  } else if (group.has("uvw") || group.has("frequency")) {
    group.fail("the dataset 'vis' is missing");
  }
}

// Every `step`th baseline of an antenna's group, from the one numbered `first`.
struct Part {
  Numbered antenna;
  std::size_t first;
  std::size_t step;
};

// Whole groups are dealt out in turn, because each lies in one piece of the file. With too few of
// them for even shares, their baselines are.
std::vector<Part> parts_of(const std::vector<Numbered>& antennas, const ReadOptions& options) {
  const std::size_t shares = options.shares;
  std::vector<Part> parts;
  for (std::size_t index = 0; index < antennas.size(); ++index) {
    const std::size_t turn = (index + options.share) % shares;
    if (antennas.size() < 8 * shares) {
      parts.push_back({antennas[index], turn, shares});
    } else if (turn == 0) {
      parts.push_back({antennas[index], 0, 1});
    }
  }
  return parts;
}

void read_part(const Group& top, const Part& part, const ReadOptions& options,
               const BlockVisitor& visit) {
  const std::optional<Group> antenna = top.find_group(part.antenna.name);
  if (!antenna) return;
  VisibilityBlock block;
  const std::vector<Numbered> seconds = antenna->numbered_members();
  for (std::size_t index = part.first; index < seconds.size(); index += part.step) {
    if (const std::optional<Group> group = antenna->find_group(seconds[index].name))
      read_group(*group, Baseline{part.antenna.value, seconds[index].value}, options, block, visit);
  }
}

Group open_top(const fs::path& path, std::span<std::byte> mapped = {}) {
  const Group root = Group::open_file(path, mapped);
  std::optional<Group> top = root.find_group("vis");
  if (!top) root.fail("there is no group 'vis'; name a visibility file");
  return std::move(*top);
}

template <class AnyGroup>
bool is_quick_form(const AnyGroup& top) {
  return top.has("vis") || top.has("uvw");
}

// In the order in which they are read.
template <class Visit>
void for_each_copied_group(const hdf5::CopiedGroup& top, const Visit& visit) {
  if (is_quick_form(top)) return visit(top);
  for (const Numbered& first : top.numbered_members()) {
    const auto antenna = top.own_group(first.name);
    if (!antenna) continue;
    for (const Numbered& second : antenna->numbered_members()) {
      if (const auto group = antenna->own_group(second.name)) visit(*group);
    }
  }
}

// What one reading process holds open.
struct OpenFile {
  explicit OpenFile(const fs::path& path) : mapped(path), top(open_top(path, mapped.bytes())) {}
  MappedFile mapped;
  Group top;
};

void write_block(const Group& group, const VisibilityBlock& block,
                 const std::array<double, 2>& phase_centre_deg) {
  write_coordinates(group, block, phase_centre_deg);
  group.write("vis", {block.rows(), block.channels(), 1}, block.values.data());
}

}  // namespace

void write_coordinates(const Group& group, const VisibilityBlock& block,
                       const std::optional<std::array<double, 2>>& phase_centre_deg) {
  group.set_attribute("type", "Visibility");
  if (phase_centre_deg) group.set_attribute("phasecentre", *phase_centre_deg);
  group.write("frequency", {block.channels()}, block.frequency_hz.data());
  group.write("time", {block.rows()}, block.time_mjd.data());
  group.write("uvw", {block.rows(), 3}, block.uvw_m.data());
  group.write("antenna1", {block.rows()}, block.antenna1.data());
  group.write("antenna2", {block.rows()}, block.antenna2.data());
}

VisibilitySource open_visibilities(const fs::path& path, ReadOptions options) {
  // The file is closed again before any child opens it, so that they share no library state.
  const Group top = open_top(path);
  const bool is_quick = is_quick_form(top);
  const std::vector<Part> parts = parts_of(top.numbered_members(), options);
  const auto open = [=]() -> PartReader {
    return
        [=, file = std::make_shared<OpenFile>(path)](std::size_t part, const BlockVisitor& pass) {
          std::size_t unreleased = 0;
          const auto visit = [&](const VisibilityBlock& block) {
            pass(block);
            if ((unreleased += block.rows() * block.channels()) < block_visibilities) return;
            file->mapped.release_pages();
            unreleased = 0;
          };
          VisibilityBlock block;
          if (is_quick) return read_group(file->top, std::nullopt, options, block, visit);
          read_part(file->top, parts[part], options, visit);
          file->mapped.release_pages();
        };
  };
  return {path.string(), [=](const BlockVisitor& visit) {
            read_in_processes(path.string(), is_quick ? 1 : parts.size(),
                              std::clamp(options.processes, 1, max_processes), options.ahead_bytes,
                              open, visit);
          }};
}

VisibilityBlock read_first_block(const fs::path& path) {
  const Group top = open_top(path);
  std::optional<VisibilityBlock> first;
  const auto keep = [&](const VisibilityBlock& block) {
    if (!first) first = block;
  };
  const ReadOptions options{.labels = false};
  VisibilityBlock room;
  if (is_quick_form(top)) read_group(top, std::nullopt, options, room, keep);
  for (const Part& part : parts_of(top.numbered_members(), options)) {
    if (!first) read_part(top, part, options, keep);
  }
  return first.value_or(room);
}

void copy_with_values(const fs::path& original, const OutputFile& output, std::uint64_t count,
                      const std::function<void(std::span<Complex>)>& supply,
                      std::uint64_t polarisations) {
  const std::vector<std::string> companions{"uvw", "frequency", "time", "antenna1", "antenna2"};
  std::uint64_t written = 0;
  hdf5::edit_copy(original, output, [&](const hdf5::CopiedGroup& root) {
    if (!root.has_attribute(model_attribute)) root.set_attribute(model_attribute, "model");
    const auto top = root.own_group("vis");
    if (!top) return;
    for_each_copied_group(*top, [&](const hdf5::CopiedGroup& group) {
      group.replace_values(
          "vis", companions,
          [&](std::span<Complex> values) {
            supply(values);
            written += values.size();
          },
          polarisations);
    });
  });
  if (written != count)
    throw InputError(original.string() + ": changed while it was being read; try again");
}

std::vector<double> read_phase_centre_deg(const fs::path& path) {
  std::vector<double> centre;
  const auto take = [&](const Group& group) {
    const std::vector<double> own = group.numbers_in_attribute("phasecentre", 2);
    if (own.empty()) return;
    if (!centre.empty() && own != centre)
      group.fail("its 'phasecentre' differs from that of an earlier group; give --centre");
    centre = own;
  };
  take(Group::open_file(path));
  const Group top = open_top(path);
  take(top);
  for (const Numbered& first : top.numbered_members()) {
    const auto antenna = top.find_group(first.name);
    if (!antenna) continue;
    for (const Numbered& second : antenna->numbered_members()) {
      if (const auto group = antenna->find_group(second.name)) take(*group);
    }
  }
  return centre;
}

void write_visibilities(const VisibilitySource& source, const fs::path& path,
                        std::array<double, 2> phase_centre_deg) {
  hdf5::write_file(path, [&](const Group& root) {
    const Group top = root.create_group("vis");
    std::optional<Group> antenna;
    std::int64_t current = 0;
    source.read([&](const VisibilityBlock& block) {
      if (!antenna || block.antenna1.at(0) != current) {
        current = block.antenna1.at(0);
        antenna = top.create_group(std::to_string(current));
      }
      write_block(antenna->create_group(std::to_string(block.antenna2.at(0))), block,
                  phase_centre_deg);
    });
  });
}

void write_quick_visibilities(const VisibilityBlock& rows, const fs::path& path,
                              std::array<double, 2> phase_centre_deg) {
  hdf5::write_file(path, [&](const Group& root) {
    write_block(root.create_group("vis"), rows, phase_centre_deg);
  });
}

}  // namespace fringe
