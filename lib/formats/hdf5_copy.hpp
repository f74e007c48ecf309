// Changes values in a copy of an HDF5 file, and keeps the rest of it byte for byte. A copy still
// points to whatever files the original points to, so nothing is written through a link, or to a
// virtual or externally stored dataset: those are first replaced by members of the copy's own.
#pragma once

#include "formats/hdf5.hpp"
#include "support/files.hpp"

namespace fringe::hdf5 {

// Gives the next values, in row-major order.
using ValueSupply = std::function<void(std::span<std::complex<double>>)>;

// A group that lies in the copy, and that no other name leads to.
class CopiedGroup : private Group {
 public:
  using Group::has;
  using Group::has_attribute;
  using Group::numbered_members;
  using Group::set_attribute;

  // Nothing if the member is absent or of another kind.
  std::optional<CopiedGroup> own_group(const std::string& name) const;

  // Replaces the complex dataset's elements [:, :] or [:, :, 0]. If it has to be brought into the
  // copy, so are the datasets `companions`. Does nothing if there is no such dataset. Unless
  // `depth` is 0, the dataset becomes [:, :, depth] in double precision, and all of it is
  // replaced.
  void replace_values(const std::string& name, std::span<const std::string> companions,
                      const ValueSupply& supply, std::uint64_t depth) const;

 private:
  friend void edit_copy(const fs::path&, const OutputFile&,
                        const std::function<void(const CopiedGroup&)>&);
  CopiedGroup(Id id, std::string place, std::int64_t original, std::string path, bool is_imported);

  bool import_unless_own(const std::string& name) const;
  Id open_own(const std::string& name, int kind) const;
  Id stored_inside(const std::string& name) const;
  Id recreated(const std::string& name, const Id& source, const Id& type, const Shape& shape) const;
  Id deepened(const std::string& name, Id dataset, std::uint64_t depth) const;
  void write_values(const std::string& name, Id dataset, const ValueSupply& supply,
                    std::uint64_t depth) const;
  void close(Id dataset) const;

  std::int64_t original_;  // The root of the original, which is open only for reading.
  std::string path_;       // In both files. It ends in '/'.
  bool is_imported_;
};

// Copies `original` to `output`, and has `edit` change its root group. The caller commits it.
void edit_copy(const fs::path& original, const OutputFile& output,
               const std::function<void(const CopiedGroup&)>& edit);

}  // namespace fringe::hdf5
