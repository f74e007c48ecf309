#include "formats/delay_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/hdf5.hpp"
#include "formats/text_table.hpp"
#include "fringe/error.hpp"
#include "support/files.hpp"

namespace fringe {
namespace {

constexpr std::size_t max_rows = 1 << 16;
constexpr std::size_t max_text_bytes = 16 << 20;

bool is_hdf5(const fs::path& path) {
  const File file(path, O_RDONLY);
  std::string start(std::min<std::uint64_t>(file.size(), 4), ' ');
  file.read_at(0, std::as_writable_bytes(std::span(start)));
  return start == "\x89HDF";
}

std::vector<DelayPolynomial> from_hdf5(const fs::path& path) {
  const hdf5::Dataset dataset = hdf5::Group::open_file(path).dataset("delay_poly");
  const hdf5::Shape& shape = dataset.shape();
  if (shape.size() != 2 || shape[0] == 0 || shape[0] > max_rows || shape[1] != 3) {
    dataset.fail(fmt::format("is {}; expected up to {} rows of 3", hdf5::to_text(shape), max_rows));
  }
  std::vector<double> values(3 * shape[0]);
  dataset.read(values.data(), shape);
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    dataset.fail("holds a number that is not finite");
  std::vector<DelayPolynomial> delays;
  for (std::size_t at = 0; at < values.size(); at += 3)
    delays.push_back({values[at], values[at + 1], values[at + 2]});
  return delays;
}

std::vector<DelayPolynomial> from_text(const fs::path& path) {
  const char* const remedy = "give rows of three numbers: d0 in s, d1 in s/s and d2 in s/s^2";
  std::vector<DelayPolynomial> delays;
  for (const TableRow& row : parse_table(read_text(path, max_text_bytes)).rows) {
    const auto refuse = [&](const std::string& problem) {
      return InputError(fmt::format("{}:{}: {}; {}", path.string(), row.line, problem, remedy));
    };
    std::array<double, 3> terms{};
    if (row.cells.size() != terms.size())
      throw refuse(fmt::format("has {} cells", row.cells.size()));
    for (std::size_t term = 0; term < terms.size(); ++term) {
      const std::optional<double> value = TextTable::number(row.cells[term]);
      if (!value) throw refuse(fmt::format("'{}' is no number", row.cells[term]));
      terms[term] = *value;
    }
    delays.push_back({terms[0], terms[1], terms[2]});
  }
  if (delays.empty()) throw InputError(fmt::format("{}: has no delays; {}", path.string(), remedy));
  return delays;
}

}  // namespace

std::vector<DelayPolynomial> read_delays(const fs::path& path) {
  require_file(path);
  return is_hdf5(path) ? from_hdf5(path) : from_text(path);
}

}  // namespace fringe
