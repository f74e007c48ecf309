// The parts of an HDF5 file of correlated visibilities, which is written an integration at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "formats/hdf5.hpp"

namespace fringe {

// A dataset with an array of doubles for each integration.
class CorrelationDataset : hdf5::Object {
 public:
  // `shape` is that of one integration. With a count of `integrations`, their axis comes first.
  CorrelationDataset(const hdf5::Group& root, const std::string& file_name, const std::string& name,
                     const hdf5::Shape& shape, std::optional<std::uint64_t> integrations);
  void write(std::uint64_t integration, std::span<const double> values) const;
  // Where the values lie end to end as native doubles, for writers that bypass the library.
  std::string file_name() const;
  std::uint64_t offset() const;

 private:
  hdf5::Shape shape_;
  bool has_integration_axis_;
};

// T is double or std::int64_t.
template <class T>
void set_scalar(const hdf5::Group& group, const std::string& name, T value);

}  // namespace fringe
