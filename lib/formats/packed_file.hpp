// The packed layout of a visibility file: the baselines' datasets end to end, and a table that
// tells them apart. docs/formats.md describes it. All of this throws InputError.
#pragma once

#include "formats/visibility_columns.hpp"

namespace fringe {

constexpr const char* packed_table = "baselines";

// `top` is the group `vis`.
template <class AnyGroup>
bool is_packed(const AnyGroup& top) {
  return top.has(packed_table) && (top.has("vis") || top.has("uvw"));
}

// The table, checked against the datasets, and this share of it in parts that can be read apart.
class PackedIndex {
 public:
  PackedIndex(const hdf5::Group& top, GroupReading options);

  std::size_t parts() const { return parts_.size(); }
  // It yields the blocks that the baselines' own groups would. `top` may be opened anew.
  void read(const hdf5::Group& top, std::size_t part, const BlockVisitor& visit) const;

 private:
  // Rows of one baseline.
  struct Piece {
    RowRange rows;
    RowRange values;
    RowRange channels;
  };

  // It has whole baselines, in pieces of a block each.
  using Part = std::vector<Piece>;

  GroupReading options_;
  VisibilityBlock channels_;  // Of all baselines.
  std::vector<Part> parts_;
};

// Fills an empty group. REQUIRES: the blocks have antennas, and values as ReadOptions::as_stored.
void write_packed(const VisibilitySource& source, const hdf5::Group& top);

}  // namespace fringe
