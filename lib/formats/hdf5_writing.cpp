// The parts of hdf5.hpp that write.
#include <fmt/format.h>

#include <algorithm>

#include "formats/hdf5_library.hpp"
#include "fringe/error.hpp"
#include "support/files.hpp"

namespace fringe::hdf5 {
namespace {

// Time stamps would make two runs write different bytes.
hid_t without_times(hid_t list_class) {
  const hid_t list = H5Pcreate(list_class);
  H5Pset_obj_track_times(list, false);
  return list;
}

}  // namespace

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
  const std::uint64_t rows = values.size() / element_count(std::span(shape_).subspan(1));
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
  chunk[0] = std::max<std::uint64_t>(
      1, std::min(least_count, chunk_bytes / sizeof(T)) / element_count(row));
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
