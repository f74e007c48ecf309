#include "formats/text_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "fringe/error.hpp"
#include "support/text.hpp"

namespace fringe {
namespace {

constexpr std::size_t max_line_bytes = 65'536;

std::string replaced(std::string_view text, std::string_view from, char to) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(from)) != std::string_view::npos;
       text.remove_prefix(at + from.size()))
    result.append(text.substr(0, at)).push_back(to);
  return result.append(text);
}

// "1,350" is 1350 to some and 1.35 to others. "0,350" and "13,50" have a decimal comma.
bool may_group_thousands(std::string_view number, char mark) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number.size() == at + 4 && number[0] != '0' &&
         number.find_first_of("eE") == std::string_view::npos;
}

void refuse_ambiguous_commas(const TextTable& table, const std::string& name) {
  std::string fault;
  for (const TableRow& row : table.rows) {
    for (const std::string& cell : row.cells) {
      if (cell.find(',') == std::string::npos || !TextTable::number(cell)) continue;
      if (!may_group_thousands(cell, ',')) return;
      if (fault.empty()) fault = fmt::format("{}:{}: '{}'", name, row.line, cell);
    }
  }
  if (fault.empty()) return;
  throw InputError(fault +
                   " is ambiguous, because its comma may group thousands or be a decimal sign; "
                   "write numbers without grouping, and with a decimal point");
}

// Where semicolons separate cells, a point often groups thousands. It is a decimal sign if any
// point cannot group, or if a fixed format has given one to every number of its column.
void refuse_ambiguous_points(const TextTable& table, const std::string& name) {
  std::map<std::size_t, std::string> faults;
  std::set<std::size_t> without_points;
  for (const TableRow& row : table.rows) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const std::string& cell = row.cells[column];
      if (!TextTable::number(cell)) continue;
      if (cell.find('.') == std::string::npos) {
        without_points.insert(column);
      } else if (may_group_thousands(cell, '.')) {
        faults.try_emplace(column, fmt::format("{}:{}: '{}'", name, row.line, cell));
      } else {
        return;
      }
    }
  }
  for (const auto& [column, fault] : faults) {
    if (!without_points.contains(column)) continue;
    throw InputError(fault +
                     " is ambiguous, because its point may group thousands or be a decimal sign; "
                     "write numbers without grouping, or separate the cells with commas");
  }
}

// A spreadsheet's errors start with '#' too, but stand for a cell.
bool is_comment(std::string_view line) {
  constexpr std::array errors{"#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!"};
  return line.starts_with('#') &&
         std::ranges::none_of(errors, [&](const char* error) { return line.starts_with(error); });
}

std::vector<std::string> cells_of(std::string_view line, char separator) {
  const bool by_blanks = separator == ' ';
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    const bool blank = c == ' ' || c == '\t';
    if (c == '"') {
      quoted = !quoted;
    } else if (!quoted && c == '#' && !cells[0].empty() &&
               (line[i - 1] == ' ' || line[i - 1] == '\t')) {
      break;
    } else if (!quoted && (by_blanks ? blank : c == separator)) {
      if (!by_blanks || !cells.back().empty()) cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::size_t count_numbers(const std::vector<std::string>& cells) {
  return std::ranges::count_if(
      cells, [](const std::string& cell) { return TextTable::number(cell).has_value(); });
}

// With its other cells damaged, a row can be left with one number. A title does not start with a
// fraction.
bool looks_like_data(const std::vector<std::string>& cells) {
  const double first = TextTable::number(cells[0]).value_or(0);
  return count_numbers(cells) >= 2 || first != std::round(first);
}

// The separator that leaves the most lines with two numbers or more, and then the fewest cells that
// are not numbers: in "1,5;2,5" the comma is the decimal sign.
char find_separator(const std::vector<std::string>& lines) {
  char best = ',';
  std::pair<std::size_t, std::ptrdiff_t> best_score;
  for (const char separator : {';', '\t', '|', ',', ' '}) {
    std::pair<std::size_t, std::ptrdiff_t> score;
    for (const std::string& line : lines) {
      if (is_comment(line)) continue;
      const std::vector<std::string> cells = cells_of(line, separator);
      const std::size_t numbers = count_numbers(cells);
      if (numbers < 2) continue;
      ++score.first;
      score.second -= static_cast<std::ptrdiff_t>(cells.size() - numbers);
    }
    if (score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

}  // namespace

std::optional<double> TextTable::number(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  return parse_number(cell);
}

std::string with_plain_signs(std::string_view line) {
  return replaced(replaced(line, "\xC2\xA0", ' '), "\xE2\x88\x92", '-');
}

bool mentions(std::string_view heading, std::initializer_list<const char*> names) {
  std::string text = lower_case(heading);
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalpha(c) == 0; }, ' ');
  const std::vector<std::string> words = split(text, ' ');
  return std::ranges::any_of(names,
                             [&](const char* name) { return std::ranges::count(words, name) > 0; });
}

TextTable parse_table(std::string_view text, const std::string& name) {
  std::vector<std::string> lines;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    if (end - start > max_line_bytes) {
      throw InputError(
          fmt::format("{}:{}: is longer than the limit of {} bytes; give one row on each line",
                      name, lines.size() + 1, max_line_bytes));
    }
    const std::string line = with_plain_signs(text.substr(start, end - start));
    lines.push_back(trim(line).starts_with('#') ? std::string(trim(line)) : line);
    start = end + 1;
  }
  const char separator = find_separator(lines);
  TextTable table;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const bool comment = is_comment(lines[index]);
    TableRow row{static_cast<int>(index + 1),
                 cells_of(std::string_view(lines[index]).substr(comment ? 1 : 0), separator)};
    if (row.cells.empty()) continue;
    if (table.rows.empty() && (comment || !looks_like_data(row.cells))) {
      table.preamble.push_back(std::move(row));
    } else if (!comment) {
      table.rows.push_back(std::move(row));
    }
  }
  refuse_ambiguous_commas(table, name);
  if (separator == ';') refuse_ambiguous_points(table, name);
  return table;
}

}  // namespace fringe
