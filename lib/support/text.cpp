#include "support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

#include "fringe/error.hpp"

namespace fringe {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  while (true) {
    const std::size_t end = text.find(separator);
    pieces.emplace_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) {
    return std::nullopt;
  }
  return value;
}

double parse_bytes(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  const std::size_t digits = std::min(lower.find_first_of("kmgtb"), lower.size());
  const std::optional<double> number = parse_number(lower.substr(0, digits));
  const std::string unit = lower.substr(digits);
  if (number && *number > 0) {
    if (unit.empty() || unit == "b") return *number;
    const auto power = static_cast<double>(std::string_view(" kmgt").find(unit[0]));
    const std::string rest = unit.substr(1);
    if (unit[0] != 'b' && (rest.empty() || rest == "ib")) return *number * std::pow(1024, power);
    if (unit[0] != 'b' && rest == "b") return *number * std::pow(1000, power);
  }
  throw InputError(fmt::format("'{}' is not a size; write it like 512M, 4G or 2.5GB", text));
}

std::string with_prefix(double value, std::string_view unit) {
  constexpr std::array prefixes{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
  if (value == 0 || !std::isfinite(value)) return fmt::format("{} {}", value, unit);
  // The factor moves 999.6 up to the next prefix, where it prints as 1.00.
  const int step =
      std::clamp(static_cast<int>(std::floor(std::log10(std::abs(value) * 1.0005) / 3)), -3, 6);
  const double scaled = value / std::pow(1000, step);
  const int decimals = std::abs(scaled) < 9.995 ? 2 : (std::abs(scaled) < 99.95 ? 1 : 0);
  return fmt::format("{:.{}f} {}{}", scaled, decimals, prefixes.at(step + 3), unit);
}

std::string unknown_name(std::string_view what, std::string_view name,
                         const std::vector<std::string>& known) {
  const std::string lower = lower_case(name);
  std::string suggestion;
  std::size_t closest = std::max<std::size_t>(2, name.size() / 3) + 1;
  for (const std::string& candidate : known) {
    const bool abbreviates = lower.size() >= 3 && candidate.starts_with(lower);
    const std::size_t distance = abbreviates ? 1 : edit_distance(lower, candidate);
    if (distance < closest) {
      closest = distance;
      suggestion = fmt::format("; did you mean '{}'?", candidate);
    }
  }
  return fmt::format("unknown {} '{}'{} (known: {})", what, name, suggestion, join(known));
}

std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t c = 0; c < row.size(); ++c) widths[c] = std::max(widths.at(c), row[c].size());
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t c = 0; c < row.size(); ++c) {
      const std::string padding(widths[c] - row[c].size(), ' ');
      line += (alignment[c] == 'r' ? padding + row[c] : row[c] + padding) + "  ";
    }
    table += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return table;
}

}  // namespace fringe
