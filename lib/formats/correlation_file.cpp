#include "formats/correlation_file.hpp"

#include <hdf5.h>

#include <vector>

#include "formats/hdf5_library.hpp"

namespace fringe {
namespace {

hdf5::Shape with_axis(hdf5::Shape shape, std::optional<std::uint64_t> integrations) {
  if (integrations) shape.insert(shape.begin(), *integrations);
  return shape;
}

hdf5::Id create_dataset(const hdf5::Group& root, const std::string& name,
                        const hdf5::Shape& shape) {
  const hdf5::Id creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_obj_track_times(creation.get(), false);
  H5Pset_alloc_time(creation.get(), H5D_ALLOC_TIME_EARLY);
  hdf5::Id dataset(H5Dcreate2(root.id(), name.c_str(), H5T_NATIVE_DOUBLE,
                              hdf5::make_space(shape).get(), H5P_DEFAULT, creation.get(),
                              H5P_DEFAULT));
  if (!dataset.valid()) root.fail("cannot write a dataset: " + hdf5::library_reason());
  return dataset;
}

}  // namespace

CorrelationDataset::CorrelationDataset(const hdf5::Group& root, const std::string& file_name,
                                       const std::string& name, const hdf5::Shape& shape,
                                       std::optional<std::uint64_t> integrations)
    : Object(create_dataset(root, name, with_axis(shape, integrations)), file_name + ": /" + name),
      shape_(with_axis(shape, integrations)),
      has_integration_axis_(integrations.has_value()) {}

void CorrelationDataset::write(std::uint64_t integration, std::span<const double> values) const {
  std::vector<hsize_t> start(shape_.size());
  std::vector<hsize_t> count(shape_.begin(), shape_.end());
  if (has_integration_axis_) {
    start[0] = integration;
    count[0] = 1;
  }
  const hdf5::Id space = hdf5::make_space(shape_);
  checked(H5Sselect_hyperslab(space.get(), H5S_SELECT_SET, start.data(), nullptr, count.data(),
                              nullptr),
          "write it");
  checked(H5Dwrite(id(), H5T_NATIVE_DOUBLE, hdf5::make_space({values.size()}).get(), space.get(),
                   H5P_DEFAULT, values.data()),
          "write it");
}

std::string CorrelationDataset::file_name() const {
  std::string name(checked(H5Fget_name(id(), nullptr, 0), "find its file"), ' ');
  H5Fget_name(id(), name.data(), name.size() + 1);
  return name;
}

std::uint64_t CorrelationDataset::offset() const {
  const haddr_t address = H5Dget_offset(id());
  if (address == HADDR_UNDEF) fail("cannot find its place: " + hdf5::library_reason());
  return address;
}

template <class T>
void set_scalar(const hdf5::Group& group, const std::string& name, T value) {
  const hid_t type = std::is_integral_v<T> ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE;
  const hdf5::Id attribute(H5Acreate2(group.id(), name.c_str(), type,
                                      hdf5::Id(H5Screate(H5S_SCALAR)).get(), H5P_DEFAULT,
                                      H5P_DEFAULT));
  if (H5Awrite(attribute.get(), type, &value) < 0)
    group.fail("cannot write an attribute: " + hdf5::library_reason());
}
template void set_scalar(const hdf5::Group&, const std::string&, double);
template void set_scalar(const hdf5::Group&, const std::string&, std::int64_t);

}  // namespace fringe
