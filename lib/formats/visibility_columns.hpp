// The datasets that every layout of a visibility file has, read some rows at a time. All of it
// throws InputError.
#pragma once

#include <optional>

#include "formats/visibility_file.hpp"

namespace fringe {

constexpr std::uint64_t block_visibilities = 1 << 20;

// The names of a group and of the one above it.
struct BaselineName {
  double antenna1;
  double antenna2;
};

// What is asked, and what the file says of all its groups.
struct GroupReading : ReadOptions {
  Polarisations polarisations{};
  bool has_only_first = false;  // The other polarisations are left over from before `degrid`.
};

struct RowRange {
  std::uint64_t first;
  std::uint64_t count;
};

// The length of a list, which people also save as a scalar, a single row or a single column.
std::uint64_t list_length(const hdf5::Dataset& list);

// Sets the block's frequencies, and the widths if they are asked for.
void read_channels(const hdf5::Group& group, const hdf5::Dataset& frequency,
                   const ReadOptions& options, VisibilityBlock& block);

// `vis` and `weight`. The references must outlive it.
class ValueColumns {
 public:
  ValueColumns(const hdf5::Group& group, hdf5::Dataset values, const GroupReading& options)
      : group_(group), values_(std::move(values)), options_(options) {}

  const hdf5::Dataset& dataset() const { return values_; }
  // Of the first `channels`. REQUIRES: the dataset is rows x channels, or has polarisations too.
  void read(RowRange rows, std::uint64_t channels, VisibilityBlock& block);

 private:
  std::uint64_t depth() const { return values_.shape().size() == 3 ? values_.shape()[2] : 1; }
  void read_cells(std::uint64_t first, hdf5::Shape box, bool weighs, std::vector<Complex>& values);
  Polarisations own_labels() const;

  const hdf5::Group& group_;
  hdf5::Dataset values_;
  const GroupReading& options_;
  std::vector<Complex> correlations_;
  std::vector<float> weights_;
};

// `uvw`, and the lists with a number for each of its rows. The references must outlive it.
class RowColumns {
 public:
  // `baseline` stands in for antennas that are not stored.
  RowColumns(const hdf5::Group& group, std::optional<BaselineName> baseline,
             const ReadOptions& options)
      : group_(group), uvw_(group.dataset("uvw")), baseline_(baseline), options_(options) {}

  const hdf5::Dataset& dataset() const { return uvw_; }
  // It checks the shape of `uvw`.
  std::uint64_t rows() const;
  void read(RowRange rows, VisibilityBlock& block) const;
  // They tell a quick file's baselines apart, but nobody has asked for them, so a fault is none.
  void try_antennas(RowRange rows, VisibilityBlock& block) const;

 private:
  template <class T>
  void read_list(const std::string& name, std::optional<double> fallback, RowRange rows,
                 std::vector<T>& out) const;
  void read_if_there(const std::string& name, RowRange rows, std::vector<double>& out) const;
  void read_antennas(RowRange rows, VisibilityBlock& block) const;

  const hdf5::Group& group_;
  hdf5::Dataset uvw_;
  std::optional<BaselineName> baseline_;
  const ReadOptions& options_;
};

}  // namespace fringe
