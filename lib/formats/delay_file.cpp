#include "formats/delay_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/hdf5.hpp"
#include "formats/text_table.hpp"
#include "fringe/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

constexpr std::size_t max_rows = 1 << 16;
constexpr std::size_t max_text_bytes = 16 << 20;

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

// Which of d0, d1 and d2 a heading names.
std::optional<std::size_t> term_named(const std::string& heading) {
  const std::string text = lower_case(heading);
  if (text.starts_with("d2") || mentions(text, {"acc", "accel", "acceleration"})) return 2;
  if (text.starts_with("d1") || mentions(text, {"rate"})) return 1;
  if (text.starts_with("d0") || mentions(text, {"delay"})) return 0;
  return std::nullopt;
}

// The term in each column, as the header says.
std::vector<std::size_t> terms_of_columns(const TextTable& table, const fs::path& path) {
  std::vector<std::size_t> terms{0, 1, 2};
  for (const TableRow& row : table.preamble) {
    const auto refuse = [&](const char* problem) {
      return InputError(fmt::format("{}:{}: {}", path.string(), row.line, problem));
    };
    const std::string text = join(row.cells, " ");
    if (mentions(text, {"ms", "us", "ns", "ps", "msec", "usec", "nsec", "milliseconds",
                        "microseconds", "nanoseconds", "picoseconds", "metres", "meters"}) ||
        text.find("µs") != std::string::npos || text.find("μs") != std::string::npos)
      throw refuse(
          "this unit is not read; give delays in seconds, and remove the other unit's name");
    std::vector<std::size_t> named;
    bool is_misplaced = false;
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const std::optional<std::size_t> term = term_named(row.cells[column]);
      if (term && (named.empty() || named.back() != *term)) named.push_back(*term);
      is_misplaced |= term && *term != column;
    }
    if (std::ranges::is_permutation(named, terms)) {
      terms = named;
    } else if (is_misplaced && row.cells.size() == terms.size() && &row == &table.preamble.back() &&
               text.find_first_of("012") != std::string::npos) {
      throw refuse("cannot tell which columns this header means; name d0, d1 and d2");
    }
  }
  return terms;
}

std::vector<DelayPolynomial> from_text(const fs::path& path) {
  const char* const remedy = "give rows of three numbers: d0 in s, d1 in s/s and d2 in s/s^2";
  std::vector<DelayPolynomial> delays;
  const TextTable table = parse_table(read_text(path, max_text_bytes), path.string());
  const std::vector<std::size_t> order = terms_of_columns(table, path);
  for (const TableRow& row : table.rows) {
    const auto refuse = [&](const std::string& problem) {
      return InputError(fmt::format("{}:{}: {}; {}", path.string(), row.line, problem, remedy));
    };
    std::array<double, 3> terms{};
    if (row.cells.size() != terms.size())
      throw refuse(fmt::format("has {} cells", row.cells.size()));
    for (std::size_t term = 0; term < terms.size(); ++term) {
      const std::optional<double> value = TextTable::number(row.cells[term]);
      if (!value) throw refuse(fmt::format("'{}' is no number", row.cells[term]));
      terms.at(order[term]) = *value;
    }
    delays.push_back({terms[0], terms[1], terms[2]});
  }
  if (delays.empty()) throw InputError(fmt::format("{}: has no delays; {}", path.string(), remedy));
  return delays;
}

}  // namespace

std::vector<DelayPolynomial> read_delays(const fs::path& path) {
  require_file(path);
  return hdf5::is_file(path) ? from_hdf5(path) : from_text(path);
}

}  // namespace fringe
