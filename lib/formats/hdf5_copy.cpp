#include "formats/hdf5_copy.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>

#include "formats/hdf5_library.hpp"
#include "formats/hdf5_storage.hpp"
#include "fringe/buffer.hpp"
#include "fringe/error.hpp"

namespace fringe::hdf5 {
namespace {

constexpr std::uint64_t slab_elements = 1 << 20;

void copy_bytes(const File& from, const File& to) {
  std::vector<std::byte> block(std::size_t{1} << 20);
  for (std::uint64_t offset = 0, size = from.size(); offset < size; offset += block.size()) {
    const auto piece = std::span(block).first(std::min<std::uint64_t>(block.size(), size - offset));
    from.read_at(offset, piece);
    to.write_at(offset, piece);
  }
}

// Calls visit(elements, memory space, file space) for a few rows at a time of the box of size `box`
// at the dataset's origin.
template <class Visit>
void for_each_slab(hid_t dataset, Shape box, const Visit& visit) {
  if (box.empty()) return visit(1, H5S_ALL, H5S_ALL);
  const std::uint64_t per_row = element_count(std::span(box).subspan(1));
  if (per_row == 0) return;
  const Id space(H5Dget_space(dataset));
  const std::uint64_t rows = box[0];
  for (std::vector<hsize_t> start(box.size()); start[0] < rows; start[0] += box[0]) {
    box[0] = std::clamp<std::uint64_t>(slab_elements / per_row, 1, rows - start[0]);
    const std::vector<hsize_t> count(box.begin(), box.end());
    H5Sselect_hyperslab(space.get(), H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
    visit(box[0] * per_row, make_space(box).get(), space.get());
  }
}

Shape shape_of(hid_t dataset, const std::string& place) {
  H5Iinc_ref(dataset);
  return Dataset(Id(dataset), place).shape();
}

bool lies_elsewhere(hid_t dataset) {
  if (H5Dget_offset(dataset) != HADDR_UNDEF) return false;
  const Id creation(H5Dget_create_plist(dataset));
  return H5Pget_layout(creation.get()) == H5D_VIRTUAL || H5Pget_external_count(creation.get()) != 0;
}

bool holds_integers(hid_t stored, hid_t in_memory) {
  for (unsigned part = 0; part < 2; ++part) {
    char* name = H5Tget_member_name(in_memory, part);
    const int member = H5Tget_member_index(stored, name);
    H5free_memory(name);
    if (H5Tget_member_class(stored, member) != H5T_FLOAT) return true;
  }
  return false;
}

// A type that is stored under a name cannot be used in another file.
Id unnamed(const Id& type) { return Id(H5Tcopy(type.get())); }

herr_t copy_attribute(hid_t from, const char* name, const H5A_info_t* /*info*/, void* to) {
  const Id attribute(H5Aopen(from, name, H5P_DEFAULT));
  const Id type = unnamed(Id(H5Aget_type(attribute.get())));
  const Id space(H5Aget_space(attribute.get()));
  const hssize_t count = H5Sget_simple_extent_npoints(space.get());
  if (count < 0) return -1;
  std::vector<std::byte> bytes(count * H5Tget_size(type.get()) + 1);
  if (H5Aread(attribute.get(), type.get(), bytes.data()) < 0) return -1;
  const Id copy(H5Acreate2(*static_cast<hid_t*>(to), name, type.get(), space.get(), H5P_DEFAULT,
                           H5P_DEFAULT));
  const herr_t status = H5Awrite(copy.get(), type.get(), bytes.data());
  H5Dvlen_reclaim(type.get(), space.get(), H5P_DEFAULT, bytes.data());
  return status;
}

// The one that takes this version's H5O_info_t.
#if H5_VERSION_GE(1, 12, 0)
constexpr auto object_info = H5Oget_info_by_name3;
#else
constexpr auto object_info = H5Oget_info_by_name2;
#endif

}  // namespace

CopiedGroup::CopiedGroup(Id id, std::string place, std::int64_t original, std::string path,
                         bool is_imported)
    : Group(std::move(id), std::move(place)),
      original_(original),
      path_(std::move(path)),
      is_imported_(is_imported) {}

// Replaces a link, or one of an object's several names, by a copy of what it is in the original.
bool CopiedGroup::import_unless_own(const std::string& name) const {
  H5L_info_t link{};
  checked(H5Lget_info(id_.get(), name.c_str(), &link, H5P_DEFAULT), "list the group");
  if (link.type == H5L_TYPE_HARD) {
    H5O_info_t object{};
    checked(object_info(id_.get(), name.c_str(), &object, H5O_INFO_BASIC, H5P_DEFAULT),
            "list the group");
    if (object.rc == 1) return false;
  }
  // The library copies an open object safely, also from a linked file.
  const Id source(H5Oopen(original_, (path_ + name).c_str(), H5P_DEFAULT));
  if (!source.valid()) return false;  // A link to nothing, which stays as it is.
  const Id how(H5Pcreate(H5P_OBJECT_COPY));
  H5Pset_copy_object(how.get(), H5O_COPY_EXPAND_SOFT_LINK_FLAG);
  checked(H5Ldelete(id_.get(), name.c_str(), H5P_DEFAULT), "write");
  checked(H5Ocopy(source.get(), ".", id_.get(), name.c_str(), how.get(), H5P_DEFAULT),
          "copy what it links to");
  return true;
}

std::optional<CopiedGroup> CopiedGroup::own_group(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  const bool is_imported = import_unless_own(name);
  Id group = open_own(name, H5I_GROUP);
  if (!group.valid()) return std::nullopt;
  return CopiedGroup(std::move(group), place_of(name), original_, path_ + name + '/',
                     is_imported_ || is_imported);
}

// The one way in which members are opened, and it follows no link.
Id CopiedGroup::open_own(const std::string& name, int kind) const {
  H5L_info_t link{};
  checked(H5Lget_info(id_.get(), name.c_str(), &link, H5P_DEFAULT), "list the group");
  if (link.type != H5L_TYPE_HARD) return Id();
  Id member(checked(H5Oopen(id_.get(), name.c_str(), H5P_DEFAULT), "open a member"));
  return H5Iget_type(member.get()) == kind ? std::move(member) : Id();
}

// Closing writes what the library has held back.
void CopiedGroup::close(Id dataset) const { checked(H5Dclose(dataset.release()), "write"); }

// Replaces the member by a plain dataset that has the attributes of `source`, and no values yet.
Id CopiedGroup::recreated(const std::string& name, const Id& source, const Id& type,
                          const Shape& shape) const {
  checked(H5Ldelete(id_.get(), name.c_str(), H5P_DEFAULT), "write");
  Id plain(checked(H5Dcreate2(id_.get(), name.c_str(), type.get(), make_space(shape).get(),
                              H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                   "write"));
  hid_t target = plain.get();
  checked(
      H5Aiterate2(source.get(), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, copy_attribute, &target),
      "copy an attribute");
  return plain;
}

// Replaces a virtual or externally stored dataset by a plain one with its values and attributes.
Id CopiedGroup::stored_inside(const std::string& name) const {
  const Id source(checked(H5Dopen2(original_, (path_ + name).c_str(), H5P_DEFAULT), "read"));
  if (const auto fault = storage_fault(source.get())) fail(fmt::format("'{}' {}", name, *fault));
  const Shape shape = shape_of(source.get(), place_of(name));
  const Id type = unnamed(Id(H5Dget_type(source.get())));
  Id plain = recreated(name, source, type, shape);
  const hid_t target = plain.get();
  std::vector<std::byte> bytes;
  for_each_slab(target, shape, [&](std::uint64_t count, hid_t memory, hid_t file) {
    const std::size_t each = H5Tget_size(type.get());
    require_memory(static_cast<double>(count) * static_cast<double>(each), place_of(name));
    bytes.assign(count * each, {});
    checked(H5Dread(source.get(), type.get(), memory, file, H5P_DEFAULT, bytes.data()), "read");
    checked(H5Dwrite(target, type.get(), memory, file, H5P_DEFAULT, bytes.data()), "write");
  });
  return plain;
}

// An empty dataset stays as it is.
Id CopiedGroup::deepened(const std::string& name, Id dataset, std::uint64_t depth) const {
  const Shape shape = shape_of(dataset.get(), place_of(name));
  if (shape.size() < 2 || std::ranges::count(shape, 0) > 0) return dataset;
  const Id type(H5Tcreate(H5T_COMPOUND, sizeof(std::complex<double>)));
  H5Tinsert(type.get(), "r", 0, H5T_NATIVE_DOUBLE);
  H5Tinsert(type.get(), "i", sizeof(double), H5T_NATIVE_DOUBLE);
  return recreated(name, dataset, type, {shape[0], shape[1], depth});
}

void CopiedGroup::write_values(const std::string& name, Id dataset, const ValueSupply& supply,
                               std::uint64_t depth) const {
  Shape box = shape_of(dataset.get(), place_of(name));
  if (box.size() < 2 || std::ranges::count(box, 0) > 0) return;
  if (box.size() > 2) box[2] = std::max<std::uint64_t>(depth, 1);
  const Id stored(H5Dget_type(dataset.get()));
  const hid_t type = complex_type_for(stored.get());
  if (type < 0 || holds_integers(stored.get(), type)) {
    fail(fmt::format("'{}' cannot hold the new values; save it as complex floating-point numbers",
                     name));
  }
  std::vector<std::complex<double>> values;
  for_each_slab(dataset.get(), box, [&](std::uint64_t count, hid_t memory, hid_t file) {
    values.resize(count);
    supply(values);
    checked(H5Dwrite(dataset.get(), type, memory, file, H5P_DEFAULT, values.data()), "write");
  });
  close(std::move(dataset));
}

void CopiedGroup::replace_values(const std::string& name, std::span<const std::string> companions,
                                 const ValueSupply& supply, std::uint64_t depth) const {
  if (!has(name)) return;
  bool has_moved = import_unless_own(name) || is_imported_;
  Id values = open_own(name, H5I_DATASET);
  if (!values.valid()) return;
  if (lies_elsewhere(values.get())) {
    values = Id();
    values = stored_inside(name);
    has_moved = true;
  }
  if (depth > 0) values = deepened(name, std::move(values), depth);
  write_values(name, std::move(values), supply, depth);
  // Opening the companions of every ordinary group would take longer than all the rest.
  if (!has_moved) return;
  for (const std::string& companion : companions) {
    if (!has(companion)) continue;
    import_unless_own(companion);
    Id dataset = open_own(companion, H5I_DATASET);
    if (!dataset.valid() || !lies_elsewhere(dataset.get())) continue;
    dataset = Id();
    close(stored_inside(companion));
  }
}

void edit_copy(const fs::path& original, const OutputFile& output,
               const std::function<void(const CopiedGroup&)>& edit) {
  const Group source = Group::open_file(original);
  copy_bytes(File(original, O_RDONLY), output.file());
  const hid_t file = H5Fopen(output.file().path().c_str(), H5F_ACC_RDWR, one_pass_access().get());
  if (file >= 0) {
    edit(CopiedGroup(Id(H5Gopen2(file, "/", H5P_DEFAULT)),
                     fmt::format("the copy of {}: /", original.string()), source.id(), "/", false));
  }
  if (file < 0 || H5Fclose(file) < 0) {
    throw InputError(
        fmt::format("the copy of {}: cannot write: {}", original.string(), library_reason()));
  }
}

}  // namespace fringe::hdf5
