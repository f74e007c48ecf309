#include "formats/sky_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/sky_table.hpp"
#include "formats/text_table.hpp"
#include "fringe/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace fringe {
namespace sky_text {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{512} << 20;
constexpr std::size_t max_line_bytes = 1 << 16;
constexpr std::size_t max_sources = 5'000'000;
constexpr std::size_t max_columns = 256;

bool is_blank(char c) { return c == ' ' || c == '\t'; }

// A quote opens only where a value starts, so a name may hold an apostrophe.
bool opens_quote(std::string_view line, std::size_t at) {
  return (line[at] == '"' || line[at] == '\'') &&
         (at == 0 || std::string_view(" \t,=").find(line[at - 1]) != std::string_view::npos);
}

// Within a word, '#' belongs to a name.
std::string_view without_comment(std::string_view line) {
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (opens_quote(line, at)) at = std::min(line.find(line[at], at + 1), line.size() - 1);
    if (line[at] == '#' && (at == 0 || is_blank(line[at - 1]))) return trim(line.substr(0, at));
  }
  return line;
}

Header header_of(Header::Format format, std::string_view list) {
  const bool is_tigger = format == Header::Format::tigger;
  Header header{format, !is_tigger && fields_of(list, true).size() > 1};
  for (const std::string& field : fields_of(list, header.by_commas)) {
    const std::string_view text = field;
    const std::size_t equals = std::min(text.find('='), text.size());
    header.columns.push_back(lower_case(trim(text.substr(0, equals))));
    header.defaults.emplace_back(trim(text.substr(std::min(equals + 1, text.size()))));
  }
  if (header.columns.size() > max_columns)
    refuse(fmt::format("the header has more than {} columns, which is the limit", max_columns));
  if (is_tigger) return header;
  for (const char* const needed : {"name", "ra", "dec", "i"}) {
    if (std::ranges::count(header.columns, needed) != 1)
      refuse(fmt::format("the header must name the column '{}' once, between commas", needed));
  }
  return header;
}

// What follows `format` and `sign` at the start of `text`.
std::optional<std::string_view> after_keyword(std::string_view text, char sign) {
  if (lower_case(text.substr(0, 6)) != "format") return std::nullopt;
  text = trim(text.substr(6));
  return text.starts_with(sign) ? std::optional(trim(text.substr(1))) : std::nullopt;
}

// The list in `(LIST) = format`.
std::optional<std::string_view> before_keyword(std::string_view text) {
  const std::size_t close = text.rfind(')');
  if (!text.starts_with('(') || close == std::string_view::npos) return std::nullopt;
  const std::string_view rest = trim(text.substr(close + 1));
  if (!rest.starts_with('=') || lower_case(trim(rest.substr(1))) != "format") return std::nullopt;
  return text.substr(1, close - 1);
}

// Tells a header from a comment that only starts like one.
bool names_declination(std::string_view list) {
  const std::string words = ' ' + lower_case(list) + ' ';
  for (std::size_t at = words.find("dec"); at != std::string::npos;
       at = words.find("dec", at + 1)) {
    const char before = words[at - 1];
    const char after = words[at + 3];
    if (after == '_' || ((is_blank(before) || before == ',') && (is_blank(after) || after == ',')))
      return true;
  }
  return false;
}

void check(SkySource& source) {
  if (std::abs(source.position.dec_rad) > 90.000001 * degree_rad)
    refuse("the declination lies beyond the pole; check its unit");
  if (source.shape.major_rad < 0 || source.shape.minor_rad < 0)
    refuse("an axis of the Gaussian is negative");
  while (!source.terms.empty() && source.terms.back() == 0) source.terms.pop_back();
  if (!source.terms.empty() && source.reference_hz <= 0)
    refuse("the source has a spectrum, so it needs a positive reference frequency");
}

class Reader {
 public:
  void take(std::string_view line, int number) {
    if (line.size() > max_line_bytes)
      refuse(fmt::format("the line has more than {} bytes, which is the limit", max_line_bytes));
    const std::string plain = with_plain_signs(line);
    line = trim(plain);
    if (line.empty() || take_header(line) || line.starts_with('#')) return;
    line = without_comment(line);
    if (header_.columns.empty()) assume_header(line);
    is_settled_ = true;
    const Row row(header_, line);
    std::optional<SkySource> source =
        header_.format == Header::Format::tigger ? tigger_source(row) : makesourcedb_source(row);
    if (!source) return;
    if (sources.size() == max_sources)
      refuse(fmt::format("there are more than {} sources, which is the limit", max_sources));
    source->line = number;
    check(*source);
    sources.push_back(std::move(*source));
  }

  std::vector<SkySource> sources;

 private:
  bool take_header(std::string_view line) {
    const bool is_comment = line.starts_with('#');
    const std::string_view text = without_comment(trim(line.substr(is_comment ? 1 : 0)));
    if (const auto list = before_keyword(text)) {
      settle(header_of(Header::Format::makesourcedb, *list));
    } else if (const auto columns = after_keyword(text, '='); columns && !is_comment) {
      settle(header_of(Header::Format::makesourcedb, *columns));
    } else if (columns && !is_settled_ && names_declination(*columns)) {
      // It may be a header that was commented out, so it yields to any other.
      header_ = header_of(Header::Format::makesourcedb, *columns);
    } else if (const auto words = after_keyword(text, ':'); words && names_declination(*words)) {
      const bool is_remark = fields_of(*words, true).size() > 1;
      if (!is_remark) settle(header_of(Header::Format::tigger, *words));
    } else {
      return false;
    }
    return true;
  }

  void settle(Header header) {
    if (is_settled_ && header != header_)
      refuse("this header differs from the columns above it; keep one header, before all sources");
    header_ = std::move(header);
    is_settled_ = true;
  }

  void assume_header(std::string_view line) {
    const std::vector<std::string> words = fields_of(line, false);
    if (words.size() < 8 || !parse_number(words[1])) {
      refuse(
          "no header comes before this line; start with 'format = Name, Type, Ra, Dec, I, ...' or "
          "'#format: name ra_d dec_d i ...'");
    }
    header_ = header_of(Header::Format::tigger,
                        "name ra_h ra_m ra_s dec_d dec_m dec_s i q u v spi rm emaj_s emin_s pa_d "
                        "freq0 tags...");
  }

  Header header_;
  bool is_settled_ = false;
};

}  // namespace

void refuse(const std::string& problem) { throw InputError(problem); }

std::string shown(std::string_view text) {
  return fmt::format("'{}{}'", text.substr(0, 40), text.size() > 40 ? "..." : "");
}

double number_in(std::string_view text, std::string_view column) {
  const std::optional<double> number = parse_number(text);
  if (!number) {
    refuse(fmt::format("{} in the column {} is not a number; write it like -1.5 or 1.4e9",
                       shown(text), shown(column)));
  }
  return number.value_or(0);
}

std::vector<std::string> fields_of(std::string_view line, bool by_commas) {
  std::vector<std::string> fields(1);
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '[' || opens_quote(line, at)) {
      const std::size_t end = line.find(c == '[' ? ']' : c, at + 1);
      if (end == std::string_view::npos) refuse(fmt::format("a {} is not closed", c));
      fields.back() += c == '[' ? line.substr(at, end + 1 - at) : line.substr(at + 1, end - at - 1);
      at = end;
    } else if (by_commas ? c != ',' : !is_blank(c)) {
      fields.back() += c;
    } else if (by_commas || (at > 0 && !is_blank(line[at - 1]))) {
      fields.emplace_back();
    }
  }
  for (std::string& field : fields) field = std::string(trim(field));
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

Row::Row(const Header& header, std::string_view line) {
  std::vector<std::string> fields = fields_of(line, header.by_commas);
  const std::size_t count = header.columns.size();
  if (fields.size() > count && !header.columns.back().ends_with("...")) {
    refuse(
        fmt::format("the line has {} values, but the header has {} columns", fields.size(), count));
  }
  fields.resize(count);
  for (std::size_t k = 0; k < count; ++k) {
    const std::string& value = fields[k].empty() ? header.defaults[k] : fields[k];
    if (!value.empty()) fields_[header.columns[k]] = value;
  }
}

const std::string& Row::text(std::string_view column) const {
  if (!has(column)) refuse(fmt::format("the source has no value for '{}'", column));
  return fields_.at(column);
}

std::array<double, 4> Row::stokes_jy() const {
  return {number("i"), number_or_zero("q"), number_or_zero("u"), number_or_zero("v")};
}

}  // namespace sky_text

Sky read_sky(const std::filesystem::path& path) {
  const std::string text = read_text(path, sky_text::max_file_bytes);
  sky_text::Reader reader;
  int number = 0;
  try {
    for (std::size_t start = 0; start < text.size();) {
      const std::size_t end = std::min(text.find('\n', start), text.size());
      reader.take(std::string_view(text).substr(start, end - start), ++number);
      start = end + 1;
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: line {}: {}", path.string(), number, error.what()));
  }
  if (reader.sources.empty())
    throw InputError(path.string() + ": holds no source; name a sky model");
  return {path.string(), std::move(reader.sources)};
}

}  // namespace fringe
