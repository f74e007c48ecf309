// The parts of an HDF5 file of correlated visibilities, which is written an integration at a time.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "formats/hdf5.hpp"

namespace fringe {

// The dataset `vis`: [channel][baseline][re, im], with or without a first axis of integrations.
class CorrelationDataset : hdf5::Object {
 public:
  CorrelationDataset(const hdf5::Group& root, const std::string& file_name, hdf5::Shape shape);
  void write(std::uint64_t integration, std::span<const double> visibilities) const;
  // Where the values lie end to end as native doubles, for writers that bypass the library.
  std::string file_name() const;
  std::uint64_t offset() const;

 private:
  hdf5::Shape shape_;
};

// T is double or std::int64_t.
template <class T>
void set_scalar(const hdf5::Group& group, const std::string& name, T value);

}  // namespace fringe
