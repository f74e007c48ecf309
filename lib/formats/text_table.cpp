#include "formats/text_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/text.hpp"

namespace fringe {
namespace {

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + 1)) {
    text.replace(at, from.size(), to);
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
  std::string plain(line);
  replace_all(plain, "\xC2\xA0", " ");
  replace_all(plain, "\xE2\x88\x92", "-");
  return plain;
}

TextTable parse_table(std::string_view text) {
  std::vector<std::string> lines;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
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
  return table;
}

}  // namespace fringe
