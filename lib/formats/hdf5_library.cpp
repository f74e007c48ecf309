#include "formats/hdf5_library.hpp"

#include <map>

#include "formats/hdf5_storage.hpp"
#include "support/text.hpp"

namespace fringe::hdf5 {

void start_library() {
  // Its handler at exit can crash on a file that failed to open or to close.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  register_lzf();
}

// A compound is converted member by member, by name, so memory must use the file's names.
hid_t complex_type(const std::string& real, const std::string& imaginary) {
  static std::map<std::pair<std::string, std::string>, hid_t> types;
  const auto [entry, is_new] = types.try_emplace({real, imaginary});
  if (is_new) {
    entry->second = H5Tcreate(H5T_COMPOUND, sizeof(Complex));
    H5Tinsert(entry->second, real.c_str(), 0, H5T_NATIVE_DOUBLE);
    H5Tinsert(entry->second, imaginary.c_str(), sizeof(double), H5T_NATIVE_DOUBLE);
  }
  return entry->second;
}

std::string library_reason() {
  std::string reason = "no reason given";
  H5Ewalk2(
      H5E_DEFAULT, H5E_WALK_DOWNWARD,
      [](unsigned, const H5E_error2_t* error, void* out) {
        if (error->desc != nullptr) *static_cast<std::string*>(out) = error->desc;
        return 0;
      },
      &reason);
  // A failed system call is described over two lines, of which only the system's message helps.
  const std::string_view label = "error message = '";
  if (const std::size_t at = reason.find(label); at != std::string::npos) {
    reason.erase(0, at + label.size());
    return reason.substr(0, reason.find('\''));
  }
  return reason;
}

std::string file_linked_by(hid_t group, const char* name) {
  H5L_info_t link{};
  if (H5Lget_info(group, name, &link, H5P_DEFAULT) < 0 || link.type != H5L_TYPE_EXTERNAL) return {};
  std::vector<char> value(link.u.val_size);
  const char* file = "";
  if (H5Lget_val(group, name, value.data(), value.size(), H5P_DEFAULT) >= 0)
    H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file, nullptr);
  return file;
}

hid_t complex_type_for(hid_t stored) {
  if (H5Tget_class(stored) != H5T_COMPOUND) return -1;
  std::string real;
  std::string imaginary;
  for (int member = 0; member < H5Tget_nmembers(stored); ++member) {
    char* raw_name = H5Tget_member_name(stored, member);
    const std::string name = raw_name != nullptr ? raw_name : "";
    H5free_memory(raw_name);
    const std::string lower = lower_case(name);
    if (lower == "r" || lower == "re" || lower == "real") real = name;
    if (lower == "i" || lower == "im" || lower == "imag") imaginary = name;
  }
  return real.empty() || imaginary.empty() ? -1 : complex_type(real, imaginary);
}

Id make_space(const Shape& shape) {
  const Extents extents(shape.begin(), shape.end());
  return Id(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

Id one_pass_access() {
  Id access(H5Pcreate(H5P_FILE_ACCESS));
  // Each group is visited once, so a growing metadata cache only costs time.
  H5AC_cache_config_t cache{};
  cache.version = H5AC__CURR_CACHE_CONFIG_VERSION;
  H5Pget_mdc_config(access.get(), &cache);
  cache.set_initial_size = true;
  cache.initial_size = cache.min_size = cache.max_size = std::size_t{128} << 10;
  cache.incr_mode = H5C_incr__off;
  cache.flash_incr_mode = H5C_flash_incr__off;
  cache.decr_mode = H5C_decr__off;
  H5Pset_mdc_config(access.get(), &cache);
  // Otherwise a linked file is opened again for every link into it.
  H5Pset_elink_file_cache_size(access.get(), 2);
  return access;
}

}  // namespace fringe::hdf5
