#include "formats/hdf5.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hdf5.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "formats/hdf5_library.hpp"
#include "formats/hdf5_storage.hpp"
#include "fringe/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe::hdf5 {
namespace {

using Complex = std::complex<double>;
using Extents = std::vector<hsize_t>;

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

template <class T>
hid_t memory_type() {
  if constexpr (std::is_same_v<T, Complex>) return complex_type("r", "i");
  if constexpr (std::is_same_v<T, float>) return H5T_NATIVE_FLOAT;
  return std::is_same_v<T, double> ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64;
}

std::uint64_t product_of(std::span<const std::uint64_t> extents) {
  return std::reduce(extents.begin(), extents.end(), std::uint64_t{1}, std::multiplies());
}

// Time stamps would make two runs write different bytes.
hid_t without_times(hid_t list_class) {
  const hid_t list = H5Pcreate(list_class);
  H5Pset_obj_track_times(list, false);
  return list;
}

// Has the library's in-memory driver use `bytes` where they lie, neither copying nor freeing them.
void read_in_place(hid_t access, std::span<std::byte> bytes) {
  using Operation = H5FD_file_image_op_t;
  H5FD_file_image_callbacks_t callbacks{
      .image_malloc = [](std::size_t, Operation, void* image) { return image; },
      .image_memcpy = [](void* to, const void*, std::size_t, Operation, void*) { return to; },
      .image_realloc = [](void*, std::size_t, Operation, void*) -> void* { return nullptr; },
      .image_free = [](void*, Operation, void*) { return 0; },
      .udata_copy = [](void* image) { return image; },
      .udata_free = [](void*) { return 0; },
      .udata = bytes.data()};
  H5Pset_fapl_core(access, bytes.size(), false);
  H5Pset_file_image_callbacks(access, &callbacks);
  H5Pset_file_image(access, bytes.data(), bytes.size());
}

}  // namespace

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

std::string to_text(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, " x "));
}

Id::~Id() {
  if (valid()) H5Idec_ref(id_);
}

void Object::fail(const std::string& problem) const { throw InputError(place_ + ": " + problem); }

std::int64_t Object::checked(std::int64_t result, const char* action) const {
  if (result < 0) fail(fmt::format("cannot {}: {}", action, library_reason()));
  return result;
}

Dataset::Dataset(Id id, std::string place)
    : Object(std::move(id), std::move(place)),
      space_(checked(H5Dget_space(id_.get()), "read the shape")) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const auto rank =
      checked(H5Sget_simple_extent_dims(space_.get(), extents.data(), nullptr), "read the shape");
  shape_.assign(extents.begin(), extents.begin() + rank);
  if (rank == 0 && H5Sget_simple_extent_type(space_.get()) == H5S_NULL) shape_ = {0};
}

Id Dataset::select(const Shape& count, std::uint64_t first_row) const {
  const Extents extents(count.begin(), count.end());
  Extents start(count.size());
  start.at(0) = first_row;
  checked(H5Sselect_hyperslab(space_.get(), H5S_SELECT_SET, start.data(), nullptr, extents.data(),
                              nullptr),
          "select rows");
  return make_space(count);
}

template <class T>
void Dataset::write_rows(const T* values, std::uint64_t first_row, std::uint64_t rows) const {
  Shape count = shape_;
  count.at(0) = rows;
  const Id memory = select(count, first_row);
  checked(H5Dwrite(id_.get(), memory_type<T>(), memory.get(), space_.get(), H5P_DEFAULT, values),
          "write a dataset");
}
template void Dataset::write_rows(const float*, std::uint64_t, std::uint64_t) const;
template void Dataset::write_rows(const Complex*, std::uint64_t, std::uint64_t) const;

template <class T>
void Dataset::append(std::span<const T> values) {
  const std::uint64_t rows = values.size() / product_of(std::span(shape_).subspan(1));
  shape_[0] += rows;
  checked(H5Dset_extent(id_.get(), Extents(shape_.begin(), shape_.end()).data()),
          "write a dataset");
  space_ = make_space(shape_);
  write_rows(values.data(), shape_[0] - rows, rows);
}
template void Dataset::append(std::span<const float>);
template void Dataset::append(std::span<const double>);
template void Dataset::append(std::span<const std::int64_t>);
template void Dataset::append(std::span<const Complex>);

template <class T>
void Dataset::read(T* out, const Shape& count, std::uint64_t first_row) const {
  hid_t type = memory_type<T>();
  if constexpr (std::is_same_v<T, Complex>) {
    type = complex_type_for(Id(H5Dget_type(id_.get())).get());
    if (type < 0)
      fail("is not complex; expected a compound of r and i, re and im, or real and imag");
  }
  // Finding out walks through all chunks.
  if (const auto fault = is_known_readable_ ? std::nullopt : storage_fault(id_.get())) fail(*fault);
  is_known_readable_ = true;
  const char* const action = "read it as numbers";
  if (count == shape_) {
    checked(H5Dread(id_.get(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out), action);
    return;
  }
  const Id memory = select(count, first_row);
  checked(H5Dread(id_.get(), type, memory.get(), space_.get(), H5P_DEFAULT, out), action);
}
template void Dataset::read(float*, const Shape&, std::uint64_t) const;
template void Dataset::read(double*, const Shape&, std::uint64_t) const;
template void Dataset::read(std::int64_t*, const Shape&, std::uint64_t) const;
template void Dataset::read(Complex*, const Shape&, std::uint64_t) const;

Group Group::open_file(const fs::path& path, std::span<std::byte> mapped) {
  require_file(path);
  start_library();
  const Id access = one_pass_access();
  if (!mapped.empty()) read_in_place(access.get(), mapped);
  // That driver insists on the name of no file. Links to other files start from its folder.
  const std::string name =
      mapped.empty() ? path.string() : fs::canonical(path).string() + ".in-memory";
  const Id file(H5Fopen(name.c_str(), H5F_ACC_RDONLY, access.get()));
  Id root(file.valid() ? H5Gopen2(file.get(), "/", H5P_DEFAULT) : -1);
  if (!root.valid()) {
    throw InputError(fmt::format(
        "{}: cannot be read as HDF5 ({}); check that it is the right file, copied whole",
        path.string(), library_reason()));
  }
  return {std::move(root), path.string() + ": /"};
}

std::string Group::place_of(const std::string& name) const {
  return place_.ends_with('/') ? place_ + name : place_ + '/' + name;
}

bool Group::has(const std::string& name) const {
  return checked(H5Lexists(id_.get(), name.c_str(), H5P_DEFAULT), "list the group") > 0;
}

Id Group::open_member(const std::string& name) const {
  Id member(H5Oopen(id_.get(), name.c_str(), H5P_DEFAULT));
  if (!member.valid()) {
    std::string reason = library_reason();
    if (has(name)) {
      // Later versions of the library do not say which file they missed.
      if (const std::string file = file_linked_by(id_.get(), name.c_str()); !file.empty())
        reason = fmt::format("{} ({})", reason, file);
      fail(fmt::format("cannot open '{}': {}; the file is damaged, or what it links to is missing",
                       name, reason));
    }
  }
  return member;
}

std::optional<Group> Group::find_group(const std::string& name) const {
  Id member = open_member(name);
  if (!member.valid() || H5Iget_type(member.get()) != H5I_GROUP) return std::nullopt;
  return Group(std::move(member), place_of(name));
}

std::optional<Dataset> Group::find_dataset(const std::string& name) const {
  Id member(H5Dopen2(id_.get(), name.c_str(), H5P_DEFAULT));
  if (member.valid()) return Dataset(std::move(member), place_of(name));
  open_member(name);  // Tells a damaged member from an absent one.
  return std::nullopt;
}

Dataset Group::dataset(const std::string& name) const {
  std::optional<Dataset> found = find_dataset(name);
  if (!found) fail(fmt::format("the dataset '{}' is missing", name));
  return std::move(*found);
}

std::vector<Numbered> Group::numbered_members() const {
  std::vector<Numbered> members;
  const auto collect = [](hid_t, const char* name, const H5L_info_t*, void* out) {
    if (const auto value = parse_number(name)) {
      static_cast<std::vector<Numbered>*>(out)->push_back({*value, name});
    }
    return 0;
  };
  checked(H5Literate(id_.get(), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &members),
          "list the group");
  std::ranges::stable_sort(members, {}, &Numbered::value);
  return members;
}

bool Group::has_attribute(const std::string& name) const {
  return checked(H5Aexists(id_.get(), name.c_str()), "list the attributes") > 0;
}

std::vector<double> Group::numbers_in_attribute(const std::string& name, std::size_t count) const {
  if (!has_attribute(name)) return {};
  const Id attribute(H5Aopen(id_.get(), name.c_str(), H5P_DEFAULT));
  std::vector<double> values(count);
  if (!std::cmp_equal(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute.get())).get()),
                      count) ||
      H5Aread(attribute.get(), H5T_NATIVE_DOUBLE, values.data()) < 0)
    fail(fmt::format("the attribute '{}' is not {} numbers", name, count));
  return values;
}

std::string Group::text_in_attribute(const std::string& name) const {
  constexpr hssize_t most_texts = 1000;
  if (!has_attribute(name)) return {};
  const Id attribute(H5Aopen(id_.get(), name.c_str(), H5P_DEFAULT));
  const Id type(H5Aget_type(attribute.get()));
  const hssize_t count = H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute.get())).get());
  if (H5Tget_class(type.get()) != H5T_STRING || count < 1 || count > most_texts)
    fail(fmt::format("the attribute '{}' is not text", name));
  std::vector<std::string> texts;
  if (H5Tis_variable_str(type.get()) > 0) {
    std::vector<char*> stored(count);
    checked(H5Aread(attribute.get(), type.get(), static_cast<void*>(stored.data())),
            "read an attribute");
    for (char* const text : stored) {
      texts.emplace_back(text != nullptr ? text : "");
      H5free_memory(text);
    }
  } else {
    const std::size_t each = H5Tget_size(type.get());
    std::string stored(H5Aget_storage_size(attribute.get()), '\0');
    checked(H5Aread(attribute.get(), type.get(), stored.data()), "read an attribute");
    for (std::size_t at = 0; at < stored.size(); at += each)
      texts.push_back(stored.substr(at, std::min(each, stored.find('\0', at) - at)));
  }
  return join(texts, " ");
}

Group Group::create_group(const std::string& name) const {
  static const hid_t creation = without_times(H5P_GROUP_CREATE);
  return {Id(checked(H5Gcreate2(id_.get(), name.c_str(), H5P_DEFAULT, creation, H5P_DEFAULT),
                     "write a group")),
          place_of(name)};
}

template <class T>
Dataset Group::create_dataset(const std::string& name, const Shape& shape) const {
  static const hid_t creation = without_times(H5P_DATASET_CREATE);
  return {Id(checked(H5Dcreate2(id_.get(), name.c_str(), memory_type<T>(), make_space(shape).get(),
                                H5P_DEFAULT, creation, H5P_DEFAULT),
                     "write a dataset")),
          place_of(name)};
}
template Dataset Group::create_dataset<float>(const std::string&, const Shape&) const;
template Dataset Group::create_dataset<Complex>(const std::string&, const Shape&) const;

template <class T>
Dataset Group::create_growing(const std::string& name, const Shape& row,
                              std::uint64_t least_count) const {
  constexpr std::uint64_t chunk_bytes = 256 << 10;
  Extents extents{0};
  extents.insert(extents.end(), row.begin(), row.end());
  Extents most = extents, chunk = extents;
  most[0] = H5S_UNLIMITED;
  chunk[0] =
      std::max<std::uint64_t>(1, std::min(least_count, chunk_bytes / sizeof(T)) / product_of(row));
  const auto rank = static_cast<int>(extents.size());
  const Id creation(without_times(H5P_DATASET_CREATE));
  H5Pset_chunk(creation.get(), rank, chunk.data());
  const Id space(H5Screate_simple(rank, extents.data(), most.data()));
  return {Id(checked(H5Dcreate2(id_.get(), name.c_str(), memory_type<T>(), space.get(), H5P_DEFAULT,
                                creation.get(), H5P_DEFAULT),
                     "write a dataset")),
          place_of(name)};
}
template Dataset Group::create_growing<float>(const std::string&, const Shape&,
                                              std::uint64_t) const;
template Dataset Group::create_growing<double>(const std::string&, const Shape&,
                                               std::uint64_t) const;
template Dataset Group::create_growing<std::int64_t>(const std::string&, const Shape&,
                                                     std::uint64_t) const;
template Dataset Group::create_growing<Complex>(const std::string&, const Shape&,
                                                std::uint64_t) const;

template <class T>
void Group::write(const std::string& name, const Shape& shape, const T* values) const {
  const Dataset dataset = create_dataset<T>(name, shape);
  checked(H5Dwrite(dataset.id(), memory_type<T>(), H5S_ALL, H5S_ALL, H5P_DEFAULT, values),
          "write a dataset");
}
template void Group::write(const std::string&, const Shape&, const double*) const;
template void Group::write(const std::string&, const Shape&, const std::int64_t*) const;
template void Group::write(const std::string&, const Shape&, const Complex*) const;

void Group::set_attribute(const std::string& name, std::span<const double> values) const {
  const Id attribute(H5Acreate2(id_.get(), name.c_str(), H5T_NATIVE_DOUBLE,
                                make_space({values.size()}).get(), H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute.get(), H5T_NATIVE_DOUBLE, values.data()), "write an attribute");
}

void Group::set_attribute(const std::string& name, const std::string& text) const {
  if (has_attribute(name)) checked(H5Adelete(id_.get(), name.c_str()), "write an attribute");
  const Id type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type.get(), H5T_VARIABLE);
  H5Tset_cset(type.get(), H5T_CSET_UTF8);
  const Id attribute(H5Acreate2(id_.get(), name.c_str(), type.get(),
                                Id(H5Screate(H5S_SCALAR)).get(), H5P_DEFAULT, H5P_DEFAULT));
  const char* characters = text.c_str();
  checked(H5Awrite(attribute.get(), type.get(), &characters), "write an attribute");
}

bool is_file(const fs::path& path) { return read_start(path, 4) == "\x89HDF"; }

void write_file(const fs::path& path, const std::function<void(const Group&)>& fill) {
  start_library();
  OutputFile output(path);
  const hid_t file = H5Fcreate(output.file().path().c_str(), H5F_ACC_TRUNC,
                               Id(without_times(H5P_FILE_CREATE)).get(), H5P_DEFAULT);
  if (file >= 0) fill(Group(Id(H5Gopen2(file, "/", H5P_DEFAULT)), path.string() + ": /"));
  if (file < 0 || H5Fclose(file) < 0) {
    throw InputError(fmt::format("{}: cannot write: {}", path.string(), library_reason()));
  }
  output.commit();
}

}  // namespace fringe::hdf5
