// A thin layer over the HDF5 library. Failures throw InputError with the file and the path inside
// it. Only one thread of a process may use it.
#pragma once

#include <complex>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace fringe::hdf5 {

using Shape = std::vector<std::uint64_t>;
// "4 x 6 x 1"
std::string to_text(const Shape& shape);
std::uint64_t element_count(std::span<const std::uint64_t> extents);

// Owns one of the library's identifiers. Negative ones stand for failure.
class Id {
 public:
  explicit Id(std::int64_t id = -1) : id_(id) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Id& operator=(Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id();
  std::int64_t get() const { return id_; }
  std::int64_t release() { return std::exchange(id_, -1); }
  bool valid() const { return id_ >= 0; }

 private:
  std::int64_t id_;
};

class Object {
 public:
  Object(Id id, std::string place) : id_(std::move(id)), place_(std::move(place)) {}
  std::int64_t id() const { return id_.get(); }
  // Throws "FILE: /PATH: problem".
  [[noreturn]] void fail(const std::string& problem) const;

 protected:
  // Returns `result` unless it is the library's sign of failure.
  std::int64_t checked(std::int64_t result, const char* action) const;

  Id id_;
  std::string place_;
};

class Dataset : public Object {
 public:
  Dataset(Id id, std::string place);
  const Shape& shape() const { return shape_; }

  // Reads the box of size `count` that starts at row `first_row` and at 0 on every other axis.
  // T is float, double, std::int64_t or std::complex<double>; the file may hold any width or byte
  // order.
  template <class T>
  void read(T* out, const Shape& count, std::uint64_t first_row = 0) const;
  // REQUIRES: T is the type that the dataset was created with.
  template <class T>
  void write_rows(const T* values, std::uint64_t first_row, std::uint64_t rows) const;
  // The same for whole rows at the end of one from create_growing().
  template <class T>
  void append(std::span<const T> values);

 private:
  // Selects a box as for read(), and returns its space in memory.
  Id select(const Shape& count, std::uint64_t first_row) const;

  Id space_;
  Shape shape_;
  mutable bool is_known_readable_ = false;
};

// A member whose name is a number.
struct Numbered {
  double value;
  std::string name;
};

class Group : public Object {
 public:
  using Object::Object;
  // Given the file's bytes, it reads those, which saves a dozen system calls for each small group.
  // They must outlive everything that is opened from it.
  static Group open_file(const std::filesystem::path& path, std::span<std::byte> mapped = {});

  bool has(const std::string& name) const;
  // Nothing if the member is absent or of another kind.
  std::optional<Group> find_group(const std::string& name) const;
  std::optional<Dataset> find_dataset(const std::string& name) const;
  Dataset dataset(const std::string& name) const;
  // In ascending order. Other members are left out.
  std::vector<Numbered> numbered_members() const;

  bool has_attribute(const std::string& name) const;
  // Empty if there is no such attribute.
  std::vector<double> numbers_in_attribute(const std::string& name, std::size_t count) const;
  // Empty if there is no such attribute. A list of texts is joined by blanks.
  std::string text_in_attribute(const std::string& name) const;

  Group create_group(const std::string& name) const;
  template <class T>
  Dataset create_dataset(const std::string& name, const Shape& shape) const;
  // It has no rows yet, and is stored in chunks that suit at least `least_count` elements.
  template <class T>
  Dataset create_growing(const std::string& name, const Shape& row,
                         std::uint64_t least_count) const;
  template <class T>
  void write(const std::string& name, const Shape& shape, const T* values) const;
  void set_attribute(const std::string& name, std::span<const double> values) const;
  // It replaces one of that name.
  void set_attribute(const std::string& name, const std::string& text) const;

 protected:
  std::string place_of(const std::string& name) const;

 private:
  Id open_member(const std::string& name) const;
};

// Whether it starts as an HDF5 file does.
bool is_file(const std::filesystem::path& path);
// The files that its links, and its virtual or external datasets, may lead to, and theirs in turn.
std::vector<std::filesystem::path> linked_files(const std::filesystem::path& path);

// Has `fill` write the root group of a new file, which appears whole or not at all.
void write_file(const std::filesystem::path& path, const std::function<void(const Group&)>& fill);

}  // namespace fringe::hdf5
