// What the readers of sky models share: named columns, and the line that is being read.
#pragma once

#include <map>
#include <numbers>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/sky.hpp"

namespace fringe::sky_text {

constexpr double degree_rad = std::numbers::pi / 180;
constexpr std::size_t max_terms = 16;

// A fault in the line that is being read. read_sky() adds the file and the line.
[[noreturn]] void refuse(const std::string& problem);
// In quotes, and cut short if it is long.
std::string shown(std::string_view text);
// `column` names it in the message.
double number_in(std::string_view text, std::string_view column);

// Splits at commas, or else at blanks, outside of quotes and brackets. The quotes are dropped.
std::vector<std::string> fields_of(std::string_view line, bool by_commas);

struct Header {
  enum class Format { makesourcedb, tigger };
  Format format = Format::tigger;
  bool by_commas = false;
  std::vector<std::string> columns;   // In lower case.
  std::vector<std::string> defaults;  // For each column; empty if it has none.
  bool operator==(const Header&) const = default;
};

// The fields of one line that are not empty, by column. A repeated name means its last column.
class Row {
 public:
  Row(const Header& header, std::string_view line);

  const std::map<std::string_view, std::string>& fields() const { return fields_; }
  bool has(std::string_view column) const { return fields_.contains(column); }
  // Refuses a line that lacks it.
  const std::string& text(std::string_view column) const;
  double number(std::string_view column) const { return number_in(text(column), column); }
  double number_or_zero(std::string_view column) const { return has(column) ? number(column) : 0; }

  std::array<double, 4> stokes_jy() const;

 private:
  std::map<std::string_view, std::string> fields_;
};

// Nothing for a line that defines a patch.
std::optional<SkySource> makesourcedb_source(const Row& row);
SkySource tigger_source(const Row& row);

}  // namespace fringe::sky_text
