#include "formats/hdf5_storage.hpp"

#include <fmt/format.h>
#include <hdf5.h>
#include <lzf.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <set>
#include <span>

#include "formats/hdf5.hpp"
#include "formats/hdf5_library.hpp"
#include "support/files.hpp"

namespace fringe::hdf5 {
namespace {

constexpr H5Z_filter_t lzf_filter = 32000;

// h5py stores the size of a chunk as the filter's third parameter. Zero reports a failure,
// after which the library stores a chunk that is being written without compression.
std::size_t filter_lzf(unsigned flags, std::size_t count, const unsigned* parameters,
                       std::size_t bytes, std::size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || count < 3) return 0;
  const std::size_t size = parameters[2];
  auto* out = static_cast<unsigned char*>(H5allocate_memory(size, false));
  if (out == nullptr || lzf_decompress(*buffer, bytes, out, size) != size) {
    H5free_memory(out);
    return 0;
  }
  H5free_memory(std::exchange(*buffer, out));
  return *capacity = size;
}

// What one of the library's functions of (buffer, size) writes.
template <class Get>
std::string text_from(const Get& get) {
  std::string text(std::max<ssize_t>(get(nullptr, 0), 0), '\0');
  get(text.data(), text.size() + 1);
  return text;
}

// Where the library looks for a file that the file `own` names.
std::array<fs::path, 4> places_of(const fs::path& source, const fs::path& own) {
  const fs::path name = source.is_absolute() ? source.filename() : source;
  return {source, own.parent_path() / name, name, fs::weakly_canonical(own).parent_path() / name};
}

std::optional<std::string> missing_source(hid_t dataset, hid_t creation) {
  // With a prefix, only the library knows where the sources are.
  if (std::getenv("HDF5_VDS_PREFIX") != nullptr) return std::nullopt;
  const fs::path own =
      text_from([&](char* out, std::size_t size) { return H5Fget_name(dataset, out, size); });
  std::size_t count = 0;
  H5Pget_virtual_count(creation, &count);
  for (std::size_t index = 0; index < count; ++index) {
    const fs::path source = text_from([&](char* out, std::size_t size) {
      return H5Pget_virtual_filename(creation, index, out, size);
    });
    // The file itself, or a pattern of names.
    if (source == "." || source.string().find('%') != std::string::npos) continue;
    if (std::ranges::none_of(places_of(source, own),
                             [](const fs::path& p) { return fs::exists(p); })) {
      return fmt::format("takes its values from {}, which is missing; put it beside this file",
                         source.string());
    }
  }
  return std::nullopt;
}

std::optional<std::string> missing_filter(hid_t creation) {
  for (int index = 0; index < H5Pget_nfilters(creation); ++index) {
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, index, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    return fmt::format(
        "is compressed with the filter {}, which is not installed; name its folder in "
        "HDF5_PLUGIN_PATH, or save the file with gzip",
        filter);
  }
  return std::nullopt;
}

// For H5Lvisit(). Adds the names of the other files that one link leads to.
herr_t note_other_files(hid_t root, const char* name, const H5L_info_t* link, void* found) {
  auto& names = *static_cast<std::set<fs::path>*>(found);
  if (link->type == H5L_TYPE_EXTERNAL) names.insert(file_linked_by(root, name));
  const Id object(link->type == H5L_TYPE_HARD ? H5Oopen(root, name, H5P_DEFAULT) : -1);
  if (!object.valid() || H5Iget_type(object.get()) != H5I_DATASET) return 0;
  const Id creation(H5Dget_create_plist(object.get()));
  std::size_t sources = 0;
  if (H5Pget_layout(creation.get()) == H5D_VIRTUAL) H5Pget_virtual_count(creation.get(), &sources);
  for (std::size_t index = 0; index < sources; ++index) {
    names.insert(text_from([&](char* out, std::size_t size) {
      return H5Pget_virtual_filename(creation.get(), index, out, size);
    }));
  }
  for (int index = 0; index < H5Pget_external_count(creation.get()); ++index) {
    std::array<char, PATH_MAX + 1> file{};
    H5Pget_external(creation.get(), index, PATH_MAX, file.data(), nullptr, nullptr);
    names.insert(file.data());
  }
  return 0;
}

}  // namespace

std::vector<fs::path> linked_files(const fs::path& path) {
  std::vector<fs::path> files{fs::weakly_canonical(path)};
  for (std::size_t next = 0; next < files.size(); ++next) {
    const fs::path own = next == 0 ? path : files[next];
    if (!fs::is_regular_file(own) || !is_file(own)) continue;
    std::set<fs::path> names;
    H5Lvisit(Group::open_file(own).id(), H5_INDEX_NAME, H5_ITER_NATIVE, note_other_files, &names);
    for (const fs::path& name : names) {
      for (const fs::path& place : places_of(name, own)) {
        if (fs::is_regular_file(place) && std::ranges::count(files, fs::canonical(place)) == 0)
          files.push_back(fs::canonical(place));
      }
    }
  }
  return files;
}

void register_lzf() {
  static const H5Z_class2_t lzf{.version = H5Z_CLASS_T_VERS,
                                .id = lzf_filter,
                                .encoder_present = 1,
                                .decoder_present = 1,
                                .name = "lzf",
                                .filter = filter_lzf};
  H5Zregister(&lzf);
}

std::optional<std::string> storage_fault(std::int64_t dataset) {
  // The usual case, one piece of this file, is much quicker to tell than the others.
  if (H5Dget_offset(dataset) != HADDR_UNDEF) return std::nullopt;
  const Id creation(H5Dget_create_plist(dataset));
  if (H5Pget_layout(creation.get()) == H5D_VIRTUAL) return missing_source(dataset, creation.get());
  H5D_space_status_t space = H5D_SPACE_STATUS_ERROR;
  H5D_fill_value_t fill = H5D_FILL_VALUE_ERROR;
  H5Dget_space_status(dataset, &space);
  H5Pfill_value_defined(creation.get(), &fill);
  if (space == H5D_SPACE_STATUS_NOT_ALLOCATED && fill != H5D_FILL_VALUE_USER_DEFINED) {
    return "was never written; the program that made the file may have stopped early";
  }
  return missing_filter(creation.get());
}

}  // namespace fringe::hdf5
