// Tables of numbers as people and spreadsheets save them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fringe {

struct TableRow {
  int line;
  std::vector<std::string> cells;
};

struct TextTable {
  // Titles, headers, units and comments above the first row with two numbers.
  std::vector<TableRow> preamble;
  std::vector<TableRow> rows;

  // Takes a decimal comma too: a cell can hold one only where commas do not separate cells.
  static std::optional<double> number(std::string cell);
};

// With ASCII in place of no-break spaces and minus signs.
std::string with_plain_signs(std::string_view line);

// Whether a heading holds one of these words. "ETRS-X (m)" has etrs, x and m.
bool mentions(std::string_view heading, std::initializer_list<const char*> names);

// Cells are separated by tabs, semicolons, bars, commas or blanks, and may be quoted. '#' starts a
// comment. Rows without text are left out. Throws InputError, with the file's `name`, for a line
// that is too long or a number that is ambiguous.
TextTable parse_table(std::string_view text, const std::string& name);

}  // namespace fringe
