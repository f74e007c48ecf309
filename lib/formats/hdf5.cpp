#include "formats/hdf5.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hdf5.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "formats/hdf5_library.hpp"
#include "formats/hdf5_storage.hpp"
#include "fringe/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe::hdf5 {
namespace {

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

std::uint64_t element_count(std::span<const std::uint64_t> extents) {
  return std::reduce(extents.begin(), extents.end(), std::uint64_t{1}, std::multiplies());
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

bool is_file(const fs::path& path) { return read_start(path, 4) == "\x89HDF"; }

}  // namespace fringe::hdf5
