// What the columns of makesourcedb's and Tigger's tables mean.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/sky_table.hpp"
#include "support/text.hpp"

namespace fringe::sky_text {
namespace {

constexpr double hour_rad = 15 * degree_rad;
constexpr double arcsecond_rad = degree_rad / 3600;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

void require_few(std::size_t terms) {
  if (terms > max_terms)
    refuse(fmt::format("the spectrum has more than {} terms, which is the limit", max_terms));
}

// Writers round 59.9996 up to 60.000.
bool is_sixtieth(double value) { return value >= 0 && value <= 60; }

// `marks` end the whole units and the minutes. The sign covers all three parts, also of "-00".
std::optional<double> sexagesimal(std::string_view text, std::string_view marks) {
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  double sum = 0;
  double unit = 1;
  for (std::size_t part = 0; part < 3; ++part) {
    const std::size_t end = part < 2 ? text.find(marks[part]) : text.size();
    if (end == std::string_view::npos) return std::nullopt;
    const double value = parse_number(text.substr(0, end)).value_or(-1);
    if (std::signbit(value) || (part > 0 && !is_sixtieth(value))) return std::nullopt;
    sum += value * unit;
    unit /= 60;
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return sign * sum;
}

double makesourcedb_angle(const Row& row, std::string_view column) {
  const bool is_ra = column == "ra";
  const std::string lower = lower_case(row.text(column));
  std::string_view text = lower;
  if (text.ends_with("deg") || text.ends_with("rad")) {
    return number_in(text.substr(0, text.size() - 3), column) *
           (text.ends_with("deg") ? degree_rad : 1);
  }
  if (text.ends_with('s')) text.remove_suffix(1);
  for (const std::string_view marks : {"::", "hm", "dm", ".."}) {
    const bool in_hours = marks == "::" || marks == "hm";
    // Some programs take a declination with colons for hours, others for degrees.
    if (in_hours && !is_ra) continue;
    if (const auto value = sexagesimal(text, marks))
      return *value * (in_hours ? hour_rad : degree_rad);
  }
  refuse(fmt::format("{} is not {}, or as a number that ends in deg or rad", shown(lower),
                     is_ra ? "a right ascension; write it as hh:mm:ss.s"
                           : "a declination; write it as dd.mm.ss.s"));
}

bool truth(const Row& row, std::string_view column, bool otherwise) {
  if (!row.has(column)) return otherwise;
  const std::string text = lower_case(row.text(column));
  if (is_one_of(text, {"true", "t", "yes", "1"})) return true;
  if (is_one_of(text, {"false", "f", "no", "0"})) return false;
  refuse(fmt::format("{} in the column '{}' is neither true nor false", shown(text), column));
}

std::vector<double> terms_in(std::string_view list) {
  if (list.starts_with('[') && list.ends_with(']')) list = trim(list.substr(1, list.size() - 2));
  std::vector<double> terms;
  for (const std::string& term : fields_of(list, list.find(',') != std::string_view::npos))
    terms.push_back(number_in(term, "spectralindex"));
  require_few(terms.size());
  return terms;
}

// A misspelt column would otherwise change the result unseen.
void require_known(std::string_view column) {
  if (is_one_of(column, {"name",
                         "type",
                         "patch",
                         "category",
                         "dummy",
                         "ra",
                         "dec",
                         "i",
                         "q",
                         "u",
                         "v",
                         "referencefrequency",
                         "referencewavelength",
                         "spectralindex",
                         "logarithmicsi",
                         "majoraxis",
                         "minoraxis",
                         "orientation",
                         "orientationisabsolute",
                         "rotationmeasure",
                         "polarizedfraction",
                         "polarizationangle"}))
    return;
  refuse(fmt::format(
      "the column {} is not supported; correct its name, or call it Dummy if it does not matter",
      shown(column)));
}

struct Unit {
  const char* suffix;
  double rad;
};
constexpr std::array tigger_units{Unit{"_rad", 1}, Unit{"_h", hour_rad}, Unit{"_d", degree_rad},
                                  Unit{"_m", degree_rad / 60}, Unit{"_s", arcsecond_rad}};

// The column for `quantity` in the largest unit, and that unit.
std::optional<std::pair<std::string, double>> tigger_column(const Row& row,
                                                            const std::string& quantity) {
  for (const Unit& unit : tigger_units) {
    if (row.has(quantity + unit.suffix)) return std::pair(quantity + unit.suffix, unit.rad);
  }
  if (row.has(quantity))
    refuse(fmt::format("the column '{0}' has no unit; call it {0}_d, {0}_s or {0}_rad", quantity));
  return std::nullopt;
}

double tigger_angle(const Row& row, const std::string& quantity) {
  const auto column = tigger_column(row, quantity);
  return column ? row.number(column->first) * column->second : 0;
}

double tigger_coordinate(const Row& row, const std::string& quantity) {
  const auto column = tigger_column(row, quantity);
  if (!column || column->second < degree_rad)
    refuse(fmt::format("the source has no value for {0}_h, {0}_d or {0}_rad", quantity));
  const auto& [name, unit_rad] = column.value();
  const double minutes = row.number_or_zero(quantity + "_m");
  const double seconds = row.number_or_zero(quantity + "_s");
  if (!is_sixtieth(minutes) || !is_sixtieth(seconds))
    refuse(fmt::format("{0}_m and {0}_s must lie between 0 and 60", quantity));
  const std::string& sign = row.text(row.has(quantity + "_sign") ? quantity + "_sign" : name);
  if (!is_one_of(sign, {"+", "-"})) number_in(sign, name);
  return (sign.starts_with('-') ? -unit_rad : unit_rad) *
         (std::abs(row.number(name)) + minutes / 60 + seconds / 3600);
}

std::vector<double> tigger_terms(const Row& row) {
  std::vector<double> terms;
  for (const auto& [column, text] : row.fields()) {
    if (!column.starts_with("spi") ||
        column.find_first_not_of("0123456789", 3) != std::string_view::npos)
      continue;
    const auto order =
        static_cast<std::size_t>(std::clamp(parse_number(column.substr(3)).value_or(1), 1.0, 1e3));
    require_few(order);
    terms.resize(std::max(terms.size(), order));
    terms[order - 1] = number_in(text, column);
  }
  return terms;
}

// A polarised fraction and an angle are another way to give Q and U.
void take_fraction(SkySource& source, double fraction, double angle_rad) {
  if (source.stokes_jy[1] != 0 || source.stokes_jy[2] != 0)
    refuse("the source has Q or U beside a polarised fraction; give only one of them");
  source.stokes_jy[1] = source.stokes_jy[0] * fraction * std::cos(2 * angle_rad);
  source.stokes_jy[2] = source.stokes_jy[0] * fraction * std::sin(2 * angle_rad);
}

// `columns` names those that say where Q and U hold.
void take_reference_wavelength(SkySource& source, double given_m, const char* columns) {
  if (source.rotation_rad_per_m2 == 0 || (source.stokes_jy[1] == 0 && source.stokes_jy[2] == 0))
    return;
  if (given_m <= 0 && source.reference_hz <= 0)
    refuse(fmt::format("Q and U with a rotation measure need a positive {}", columns));
  source.reference_wavelength_m =
      given_m > 0 ? given_m : PsvProblem::light_m_per_s / source.reference_hz;
}

void take_makesourcedb_rotation(const Row& row, SkySource& source) {
  source.rotation_rad_per_m2 = row.number_or_zero("rotationmeasure");
  const double fraction = row.number_or_zero("polarizedfraction");
  const double angle_rad = row.number_or_zero("polarizationangle");
  source.has_fixed_fraction = source.rotation_rad_per_m2 != 0 || fraction != 0;
  if (fraction != 0 || angle_rad != 0) return take_fraction(source, fraction, angle_rad);
  take_reference_wavelength(source, row.number_or_zero("referencewavelength"),
                            "ReferenceWavelength or ReferenceFrequency");
}

}  // namespace

std::optional<SkySource> makesourcedb_source(const Row& row) {
  if (!row.has("name")) return std::nullopt;
  const std::string type = row.has("type") ? lower_case(row.text("type")) : "point";
  if (!is_one_of(type, {"point", "gaussian"}))
    refuse(fmt::format("the type {} is not supported; use POINT or GAUSSIAN", shown(type)));
  for (const auto& field : row.fields()) require_known(field.first);

  SkySource source;
  source.position = {makesourcedb_angle(row, "ra"), makesourcedb_angle(row, "dec")};
  source.stokes_jy = row.stokes_jy();
  source.spectrum = truth(row, "logarithmicsi", true) ? Spectrum::base_10 : Spectrum::polynomial;
  source.reference_hz = row.number_or_zero("referencefrequency");
  if (row.has("spectralindex")) source.terms = terms_in(row.text("spectralindex"));
  take_makesourcedb_rotation(row, source);
  if (type == "point") return source;
  source.is_shape_local = truth(row, "orientationisabsolute", false);
  source.shape = {row.number("majoraxis") * arcsecond_rad, row.number("minoraxis") * arcsecond_rad,
                  row.number_or_zero("orientation") * degree_rad};
  return source;
}

SkySource tigger_source(const Row& row) {
  SkySource source;
  source.position = {tigger_coordinate(row, "ra"), tigger_coordinate(row, "dec")};
  source.stokes_jy = row.stokes_jy();
  source.spectrum = Spectrum::natural;
  source.reference_hz = row.number_or_zero("freq0");
  source.terms = tigger_terms(row);
  if (const double fraction = row.number_or_zero("pol_frac"); fraction != 0)
    take_fraction(source, fraction, tigger_angle(row, "pol_pa"));
  source.rotation_rad_per_m2 = row.number_or_zero("rm");
  take_reference_wavelength(source, 0, "freq0");
  source.shape = {tigger_angle(row, "emaj"), tigger_angle(row, "emin"), tigger_angle(row, "pa")};
  return source;
}

}  // namespace fringe::sky_text
