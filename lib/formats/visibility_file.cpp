#include "formats/visibility_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "formats/hdf5_copy.hpp"
#include "formats/packed_file.hpp"
#include "formats/reading_processes.hpp"
#include "formats/visibility_group.hpp"
#include "fringe/error.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

using hdf5::Group;
using hdf5::Numbered;

constexpr const char* only_first = "first polarisation";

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

void read_part(const Group& top, const Part& part, const GroupReading& options,
               const BlockVisitor& visit) {
  const std::optional<Group> antenna = top.find_group(part.antenna.name);
  if (!antenna) return;
  VisibilityBlock block;
  const std::vector<Numbered> seconds = antenna->numbered_members();
  for (std::size_t index = part.first; index < seconds.size(); index += part.step) {
    if (const std::optional<Group> group = antenna->find_group(seconds[index].name))
      read_group(*group, BaselineName{part.antenna.value, seconds[index].value}, options, block,
                 visit);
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

Polarisations polarisations_in(const Group& top) {
  std::string text = top.text_in_attribute("polarisations");
  std::ranges::replace(text, ',', ' ');
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  Polarisations labels = split(text, ' ');
  std::erase(labels, "");
  return labels;
}

// The attributes of the group `vis` that are text, but for the polarisations.
template <class Info, class Visit>
void for_each_text(Info& info, const Visit& visit) {
  visit("frame", info.frame);
  visit("spectral_frame", info.spectral_frame);
  visit("field", info.field);
  visit("telescope", info.telescope);
  visit("column", info.column);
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
  if (!block.channel_width_hz.empty())
    group.write("channel_width", {block.channels()}, block.channel_width_hz.data());
  if (!block.integration_s.empty())
    group.write("integration_time", {block.rows()}, block.integration_s.data());
}

void write_info(const Group& top, const ObservationInfo& info) {
  top.set_attribute("polarisations", join(info.polarisations, " "));
  for_each_text(info, [&](const char* name, const std::string& text) {
    if (!text.empty()) top.set_attribute(name, text);
  });
  if (info.dish_diameter_m > 0)
    top.set_attribute("dish_diameter", std::span(&info.dish_diameter_m, 1));
}

ObservationInfo read_info(const fs::path& path) {
  const Group top = open_top(path);
  ObservationInfo info{.polarisations = polarisations_in(top)};
  for_each_text(info, [&](const char* name, std::string& text) {
    if (top.has_attribute(name)) text = top.text_in_attribute(name);
  });
  if (info.frame != "FK5" && info.frame != "ICRS")
    top.fail(fmt::format("its 'frame' is '{}'; it must be FK5 or ICRS", info.frame));
  for (const double metres : top.numbers_in_attribute("dish_diameter", 1))
    info.dish_diameter_m = metres;
  return info;
}

VisibilitySource open_visibilities(const fs::path& path, ReadOptions asked) {
  // The file is closed again before any child opens it, so that they share no library state.
  const Group top = open_top(path);
  const GroupReading options{
      asked, polarisations_in(top),
      Group::open_file(path).text_in_attribute(model_attribute) == only_first};
  const bool is_quick = is_quick_form(top);
  const std::vector<Part> parts = parts_of(top.numbered_members(), options);
  const auto packed = is_packed(top) ? std::make_shared<PackedIndex>(top, options) : nullptr;
  const std::size_t part_count = packed ? packed->parts() : (is_quick ? 1 : parts.size());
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
          if (packed) {
            packed->read(file->top, part, visit);
          } else if (is_quick) {
            read_group(file->top, std::nullopt, options, block, visit);
          } else {
            read_part(file->top, parts[part], options, visit);
          }
          file->mapped.release_pages();
        };
  };
  return {path.string(), [=](const BlockVisitor& visit) {
            read_in_processes(path.string(), part_count, options.processes, options.ahead_bytes,
                              open, visit);
          }};
}

VisibilityBlock read_first_block(const fs::path& path) {
  const Group top = open_top(path);
  std::optional<VisibilityBlock> first;
  const auto keep = [&](const VisibilityBlock& block) {
    if (!first) first = block;
  };
  const GroupReading options{{.labels = false}};
  VisibilityBlock room;
  if (is_packed(top)) {
    if (const PackedIndex packed(top, options); packed.parts() > 0) packed.read(top, 0, keep);
  } else if (is_quick_form(top)) {
    read_group(top, std::nullopt, options, room, keep);
  }
  for (const Part& part : parts_of(top.numbered_members(), options)) {
    if (!first) read_part(top, part, options, keep);
  }
  return first.value_or(room);
}

void copy_with_values(const fs::path& original, const OutputFile& output, std::uint64_t count,
                      const std::function<void(std::span<Complex>)>& supply,
                      const Polarisations& polarisations) {
  const std::vector<std::string> companions{"uvw",           "frequency",        "time",
                                            "antenna1",      "antenna2",         "weight",
                                            "channel_width", "integration_time", packed_table};
  std::uint64_t written = 0;
  hdf5::edit_copy(original, output, [&](const hdf5::CopiedGroup& root) {
    root.set_attribute(model_attribute, polarisations.empty() ? only_first : "model");
    const auto top = root.own_group("vis");
    if (!top) return;
    if (!polarisations.empty()) top->set_attribute("polarisations", join(polarisations, " "));
    for_each_copied_group(*top, [&](const hdf5::CopiedGroup& group) {
      group.replace_values(
          "vis", companions,
          [&](std::span<Complex> values) {
            supply(values);
            written += values.size();
          },
          polarisations.size());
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
                        std::array<double, 2> phase_centre_deg, FileLayout layout) {
  hdf5::write_file(path, [&](const Group& root) {
    const Group top = root.create_group("vis");
    if (layout == FileLayout::packed) {
      top.set_attribute("phasecentre", phase_centre_deg);
      return write_packed(source, top);
    }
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

void pack_visibilities(const fs::path& original, const fs::path& path, int processes) {
  if (const Group top = open_top(original); is_quick_form(top))
    top.fail(
        "it has a few large datasets already; only a file with a group for each baseline is "
        "packed");
  const ObservationInfo info = read_info(original);
  const std::vector<double> centre = read_phase_centre_deg(original);
  const std::string model = Group::open_file(original).text_in_attribute(model_attribute);
  const VisibilitySource source = open_visibilities(
      original, {.processes = processes, .labels = false, .widths = true, .as_stored = true});
  hdf5::write_file(path, [&](const Group& root) {
    if (!model.empty()) root.set_attribute(model_attribute, model);
    const Group top = root.create_group("vis");
    write_info(top, info);
    if (!centre.empty()) top.set_attribute("phasecentre", centre);
    write_packed(source, top);
  });
}

void write_quick_visibilities(const VisibilityBlock& rows, const fs::path& path,
                              std::array<double, 2> phase_centre_deg) {
  hdf5::write_file(path, [&](const Group& root) {
    write_block(root.create_group("vis"), rows, phase_centre_deg);
  });
}

}  // namespace fringe
