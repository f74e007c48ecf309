#include "formats/layout_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "formats/text_table.hpp"
#include "fringe/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

using Position = std::array<double, 3>;
using Columns = std::vector<std::size_t>;

constexpr std::size_t max_file_bytes = std::size_t{4} << 20;
constexpr double max_local_m = 2e6;

bool says_kilometres(const std::string& text) {
  return mentions(text, {"km", "kilometre", "kilometres", "kilometer", "kilometers"});
}

bool says_other_unit(const std::string& text) {
  return mentions(text, {"cm", "mm", "ft", "feet", "mi", "miles", "deg", "degrees", "rad",
                         "radians", "ns", "nanoseconds", "lambda", "wavelengths"});
}

// 0 for east, 1 for north and 2 for up.
std::optional<std::size_t> axis_named(const std::string& heading) {
  const std::array names{
      mentions(heading, {"east", "easting", "e", "x"}),
      mentions(heading, {"north", "northing", "n", "y"}),
      mentions(heading, {"up", "u", "z", "height", "h", "altitude", "alt", "elevation"})};
  if (std::ranges::count(names, true) != 1) return std::nullopt;
  return std::ranges::find(names, true) - names.begin();
}

class LayoutReader {
 public:
  explicit LayoutReader(const fs::path& path)
      : name_(path.string()), table_(parse_table(read_text(path, max_file_bytes), name_)) {
    if (table_.rows.size() < 2 || table_.rows.size() > max_stations) {
      fail(
          fmt::format("has {} rows of coordinates; expected 2 to {} stations, each with east, "
                      "north and up in metres",
                      table_.rows.size(), max_stations));
    }
    find_numeric_columns();
    for (const TableRow& row : table_.preamble) read_heading(row);
    if (columns_.empty()) {
      columns_ = unnamed_columns();
      for (const auto& [row, column, axis] : lone_names_) {
        if (axis >= columns_.size() || columns_[axis] != column)
          fail(*row,
               "cannot tell which columns this header means; name one each of east, north and up");
      }
    }
    for (const std::size_t column : columns_) {
      if (other_units_.contains(column))
        fail(*other_units_.at(column), "this unit is not read; give coordinates in m or km");
    }
  }

  std::vector<Position> positions() const {
    std::vector<Position> positions;
    for (const TableRow& row : table_.rows) {
      if (row.cells.size() > width_ && TextTable::number(row.cells.back())) {
        fail(row, fmt::format("has {} cells where most rows have {}", row.cells.size(), width_));
      }
      if (mentions(row.cells[0], {"total", "sum", "mean", "average"})) {
        fail(row, fmt::format("'{}' is not a station; remove the line or start it with #",
                              row.cells[0]));
      }
      Position& position = positions.emplace_back();
      for (std::size_t axis = 0; axis < columns_.size(); ++axis) {
        const std::size_t column = columns_[axis];
        const std::string cell = column < row.cells.size() ? row.cells[column] : "";
        const std::optional<double> value = TextTable::number(cell);
        if (!value) {
          fail(row, fmt::format("expected a coordinate in column {}, found '{}'; correct the line "
                                "or start it with #",
                                column + 1, cell));
        }
        position.at(axis) = *value * (in_kilometres_.contains(column) ? 1000 : 1);
      }
    }
    return positions;
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw InputError(name_ + ": " + problem);
  }

 private:
  [[noreturn]] void fail(const TableRow& row, const std::string& problem) const {
    throw InputError(fmt::format("{}:{}: {}", name_, row.line, problem));
  }

  // By majority, so that one bad row is reported and does not redefine the table.
  void find_numeric_columns() {
    for (;; ++width_) {
      std::size_t present = 0;
      std::size_t numbers = 0;
      for (const TableRow& row : table_.rows) {
        if (width_ >= row.cells.size()) continue;
        ++present;
        if (TextTable::number(row.cells[width_])) ++numbers;
      }
      if (2 * present < table_.rows.size()) return;
      if (2 * numbers >= table_.rows.size()) numeric_.push_back(width_);
    }
  }

  // A heading for each column, or none if the row is a title.
  std::vector<std::string> headings_of(const TableRow& row) const {
    std::vector<std::string> cells;
    for (const std::string& cell : row.cells) {
      // Between blanks, "east (m)" is two cells.
      const bool is_unit = cell.starts_with('(') || cell.starts_with('[');
      if (is_unit && row.cells.size() > width_ && !cells.empty()) {
        cells.back() += cell;
      } else {
        cells.push_back(cell);
      }
    }
    // Only the coordinates may have headings.
    if (cells.size() < width_ && cells.size() == numeric_.size() && !cells[0].empty()) {
      std::vector<std::string> spread(width_);
      for (std::size_t i = 0; i < cells.size(); ++i) spread[numeric_[i]] = cells[i];
      return spread;
    }
    // A header is wider than the rows where a column of notes is mostly empty.
    const auto names_axis = [&](std::size_t column) {
      return axis_named(cells[column]) ||
             mentions(cells[column], {"lat", "latitude", "lon", "long", "longitude"});
    };
    const bool fits = cells.size() == width_ ||
                      (cells.size() > width_ && std::ranges::count_if(numeric_, names_axis) >= 2);
    return fits ? cells : std::vector<std::string>();
  }

  void read_title(const TableRow& row) {
    const std::string text = lower_case(join(row.cells, " "));
    if (const std::size_t unit = std::min(text.find("unit"), text.find(" in "));
        unit != std::string::npos) {
      const std::vector<std::string> words = split(trim(std::string_view(text).substr(unit)), ' ');
      const std::string stated = words[0] + ' ' + (words.size() > 1 ? words[1] : "");
      for (const std::size_t column : numeric_) read_unit(stated, column, row);
    }
    // Axes that are listed in the usual order say nothing new.
    std::vector<std::size_t> axes;
    for (const std::string& cell : row.cells) {
      if (const auto axis = axis_named(cell)) axes.push_back(*axis);
    }
    if (axes.size() >= 2 && 2 * axes.size() >= row.cells.size() && !std::ranges::is_sorted(axes))
      lone_names_.emplace_back(&row, width_, 0);
  }

  void read_unit(const std::string& text, std::size_t column, const TableRow& row) {
    if (says_kilometres(text)) in_kilometres_.insert(column);
    if (says_other_unit(text)) other_units_[column] = &row;
  }

  void read_heading(const TableRow& row) {
    const std::vector<std::string> headings = headings_of(row);
    std::array<Columns, 3> named;
    bool in_degrees = false;
    for (const std::size_t column : headings.empty() ? Columns() : numeric_) {
      if (const auto axis = axis_named(headings[column])) {
        named.at(*axis).push_back(column);
        lone_names_.emplace_back(&row, column, *axis);
      }
      read_unit(headings[column], column, row);
      in_degrees |= mentions(headings[column], {"lat", "latitude", "lon", "long", "longitude"});
    }
    if (named[0].empty() && named[1].empty()) read_title(row);
    if (named[0].size() == 1 && named[1].size() == 1 && named[2].size() <= 1 &&
        (!named[2].empty() || numeric_.back() <= std::max(named[0][0], named[1][0]))) {
      columns_ = {named[0][0], named[1][0]};
      columns_.insert(columns_.end(), named[2].begin(), named[2].end());
    } else if (in_degrees) {
      fail(row,
           "latitude and longitude are not read; give east, north and up, or Earth-centred "
           "x, y and z, in metres");
    }
  }

  template <class Test>
  bool all_values(std::size_t column, const Test& test) const {
    return std::ranges::all_of(table_.rows, [&](const TableRow& row) {
      return column < row.cells.size() && test(TextTable::number(row.cells[column]).value_or(NAN));
    });
  }

  Columns unnamed_columns() const {
    Columns columns = numeric_;
    if (columns.size() < 2) fail("has no two columns of numbers; expected east, north and up");
    if (columns.size() == 2) return columns;
    double previous = -1;
    const bool numbered = all_values(columns[0], [&](double value) {
      const bool in_step = previous < 0 ? value == 0 || value == 1 : value == previous + 1;
      previous = value;
      return in_step;
    });
    if (columns.size() == 3 && !(numbered && table_.rows.size() > 3)) return columns;
    if (numbered) columns.erase(columns.begin());
    // CASA's configuration files end with the diameter, which has few values.
    std::set<double> last;
    if (columns.size() == 4 &&
        all_values(columns[3],
                   [&](double value) {
                     last.insert(value);
                     return value > 0 && value < 500 && 2 * last.size() <= table_.rows.size();
                   }) &&
        !all_values(columns[0], [](double value) { return value == std::round(value); })) {
      columns.pop_back();
    }
    if (columns.size() != 3) {
      fail(table_.rows[0], fmt::format("cannot tell which of the {} columns of numbers are the "
                                       "coordinates; add a header that names east, north and up",
                                       numeric_.size()));
    }
    return columns;
  }

  std::string name_;
  TextTable table_;
  std::size_t width_ = 0;
  Columns numeric_;
  Columns columns_;
  std::set<std::size_t> in_kilometres_;
  std::map<std::size_t, const TableRow*> other_units_;  // By column.
  // A row, a column and the axis that it calls it. They count if no header names a whole position.
  std::vector<std::tuple<const TableRow*, std::size_t, std::size_t>> lone_names_;
};

bool near_earth_surface(const Position& p) {
  return std::abs(std::hypot(p[0], p[1], p[2]) - earth_radius_m) < 30e3;
}

// Into the plane that touches the WGS 84 ellipsoid below the stations' mean position.
Layout from_earth_centred(const std::vector<Position>& positions) {
  Position centre{};
  for (const Position& p : positions) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      centre.at(axis) += p.at(axis) / static_cast<double>(positions.size());
    }
  }
  constexpr double eccentricity_squared = 6.69437999e-3;
  const double longitude = std::atan2(centre[1], centre[0]);
  const double latitude =
      std::atan2(centre[2], (1 - eccentricity_squared) * std::hypot(centre[0], centre[1]));
  Layout layout;
  for (const Position& p : positions) {
    const Position d{p[0] - centre[0], p[1] - centre[1], p[2] - centre[2]};
    const double outward = std::cos(longitude) * d[0] + std::sin(longitude) * d[1];
    layout.push_back({std::cos(longitude) * d[1] - std::sin(longitude) * d[0],
                      std::cos(latitude) * d[2] - std::sin(latitude) * outward,
                      std::cos(latitude) * outward + std::sin(latitude) * d[2]});
  }
  return layout;
}

}  // namespace

Layout read_layout(const fs::path& path) {
  const LayoutReader reader(path);
  const std::vector<Position> positions = reader.positions();
  if (std::ranges::all_of(positions, near_earth_surface)) return from_earth_centred(positions);
  Layout layout;
  double extent_m = 0;
  for (const Position& p : positions) {
    if (std::hypot(p[0], p[1], p[2]) > max_local_m) {
      reader.fail(
          fmt::format("station {} is at ({}, {}, {}); stations must all lie within {} km of "
                      "the origin, or all on the Earth's surface if Earth-centred",
                      layout.size() + 1, p[0], p[1], p[2], max_local_m / 1000));
    }
    layout.push_back({p[0], p[1], p[2]});
    extent_m = std::max(extent_m, std::hypot(p[0] - positions[0][0], p[1] - positions[0][1]));
  }
  if (extent_m < 1) reader.fail("all stations lie within a metre; give coordinates in metres");
  return on_curved_earth(std::move(layout));
}

}  // namespace fringe
