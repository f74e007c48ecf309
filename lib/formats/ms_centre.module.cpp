#include "formats/ms_centre.hpp"

#include <casacore/casa/Arrays/Vector.h>
#include <casacore/casa/Logging/LogSink.h>
#include <casacore/casa/Logging/NullLogSink.h>
#include <casacore/measures/Measures/MCDirection.h>
#include <casacore/measures/Measures/MDirection.h>
#include <casacore/measures/Measures/MEpoch.h>
#include <casacore/measures/Measures/MeasComet.h>
#include <casacore/measures/Measures/MeasConvert.h>
#include <casacore/measures/Measures/MeasFrame.h>
#include <casacore/tables/Tables/ArrayColumn.h>
#include <casacore/tables/Tables/ScalarColumn.h>
#include <casacore/tables/Tables/TableDesc.h>

#include <cmath>
#include <filesystem>
#include <set>
#include <stdexcept>

namespace fringe::ms {
namespace {

using casacore::MDirection;
using casacore::MVDirection;

constexpr double day_s = 86'400;

// A column's frame is either fixed, or a code in another column.
std::string frame_of(const casacore::Table& table, const char* column, std::uint64_t row) {
  const casacore::TableRecord& keywords = table.tableDesc().columnDesc(column).keywordSet();
  if (!keywords.isDefined("MEASINFO")) return "";
  const casacore::TableRecord& info = keywords.asRecord("MEASINFO");
  if (!info.isDefined("VarRefCol")) return info.isDefined("Ref") ? info.asString("Ref") : "";
  const casacore::TableColumn frames(table, info.asString("VarRefCol"));
  if (frames.columnDesc().dataType() == casacore::TpString) return frames.asString(row);
  const int code = frames.asInt(row);
  if (info.isDefined("TabRefCodes")) {
    const auto codes = info.toArrayInt("TabRefCodes").tovector();
    for (std::size_t i = 0; i < codes.size(); ++i) {
      if (codes[i] == code) return info.asArrayString("TabRefTypes").tovector().at(i);
    }
  }
  return MDirection::showType(static_cast<casacore::uInt>(code));
}

MDirection::Types type_named(const std::string& name) {
  MDirection::Types type = MDirection::J2000;
  if (!name.empty() && !MDirection::getType(type, name))
    throw std::runtime_error("its frame " + name + " is unknown");
  return type;
}

bool turns_with_earth(MDirection::Types type) {
  return std::set{MDirection::HADEC,   MDirection::AZEL,      MDirection::AZELSW,
                  MDirection::AZELGEO, MDirection::AZELSWGEO, MDirection::ITRF}
             .count(type) > 0;
}

bool is_fixed(MDirection::Types type) {
  return std::set{MDirection::J2000,     MDirection::ICRS,     MDirection::B1950,
                  MDirection::B1950_VLA, MDirection::GALACTIC, MDirection::SUPERGAL,
                  MDirection::ECLIPTIC}
             .count(type) > 0;
}

// PHASE_DIR is a polynomial in the time since the field's own TIME.
MVDirection stored_direction(const casacore::Table& fields, int field, double time_s) {
  const std::vector<double> terms =
      casacore::ArrayColumn<double>(fields, "PHASE_DIR")(field).tovector();
  std::array<double, 2> angles{terms.at(0), terms.at(1)};
  const double since_s = time_s - casacore::ScalarColumn<double>(fields, "TIME")(field);
  const std::size_t order = casacore::ScalarColumn<int>(fields, "NUM_POLY")(field);
  for (std::size_t n = 2; n < terms.size() && n / 2 <= order; ++n)
    angles.at(n % 2) += terms[n] * std::pow(since_s, n / 2);
  return {angles[0], angles[1]};
}

// With an ephemeris, PHASE_DIR is the offset from the body.
MDirection on_ephemeris(const casacore::Table& fields, int id, double time_s,
                        const MVDirection& offset) {
  const std::string start = "EPHEM" + std::to_string(id) + "_";
  for (const auto& entry : std::filesystem::directory_iterator(std::string(fields.tableName()))) {
    if (entry.path().filename().string().rfind(start, 0) != 0) continue;
    const casacore::MeasComet body(casacore::Table(entry.path().string(), without_lock()),
                                   entry.path().string());
    casacore::MVPosition position;
    if (!body.ok() || !body.get(position, time_s / day_s))
      throw std::runtime_error("its ephemeris does not cover the observation");
    MVDirection direction(position.getAngle());
    direction.shift(offset.getAngle(), true);
    return {direction, body.getType()};
  }
  throw std::runtime_error("its ephemeris FIELD/" + start + "*.tab is missing");
}

MDirection centre_of(const casacore::Table& fields, int field, double time_s) {
  const MVDirection stored = stored_direction(fields, field, time_s);
  if (fields.tableDesc().isColumn("EPHEMERIS_ID")) {
    const int id = casacore::ScalarColumn<int>(fields, "EPHEMERIS_ID")(field);
    if (id >= 0) return on_ephemeris(fields, id, time_s, stored);
  }
  return {stored, type_named(frame_of(fields, "PHASE_DIR", field))};
}

double convert_centre(const casacore::Table& main, int field, double time_s,
                      ObservationInfo& info) {
  const MDirection centre = centre_of(subtable(main, "FIELD"), field, time_s);
  const auto own = static_cast<MDirection::Types>(centre.getRef().getType());
  if (turns_with_earth(own))
    throw std::runtime_error("its frame " + std::string(centre.getRefString()) +
                             " turns with the Earth");
  // Given an epoch, casacore needs its tables of time scales, so only frames that move get one.
  casacore::MeasFrame epoch;
  if (!is_fixed(own))
    epoch.set(casacore::MEpoch(casacore::MVEpoch(time_s / day_s), casacore::MEpoch::TDB));
  const auto converted = [&](const MVDirection& direction, MDirection::Types from,
                             MDirection::Types to) {
    if (from == to) return direction;
    return MDirection::Convert(MDirection::Ref(from, epoch), MDirection::Ref(to, epoch))(direction)
        .getValue();
  };
  const MDirection::Types wanted = own == MDirection::ICRS ? own : MDirection::J2000;
  const MVDirection found = converted(centre.getValue(), own, wanted);
  const double degrees = 180 / M_PI, ra = found.getLong() * degrees;
  if (!std::isfinite(ra + found.getLat())) throw std::runtime_error("it is not finite");

  // The label that new sets get, ITRF, means that nobody has set one.
  const std::string label = frame_of(main, "UVW", 0);
  MDirection::Types of_uvw = own < MDirection::N_Types ? own : wanted;
  if (!label.empty() && !turns_with_earth(type_named(label))) of_uvw = type_named(label);
  MVDirection northwards = converted(found, wanted, of_uvw);
  northwards.shift(0, 1e-5, true);
  const bool is_alike = of_uvw == MDirection::J2000 || of_uvw == MDirection::ICRS;
  const double angle = is_alike ? 0 : found.positionAngle(converted(northwards, of_uvw, wanted));
  info.frame = wanted == MDirection::ICRS ? "ICRS" : "FK5";
  info.centre_deg = {ra < 0 ? ra + 360 : ra, found.getLat() * degrees};
  return angle;
}

}  // namespace

double find_centre(const casacore::Table& main, int field, double time_s, ObservationInfo& info) {
  // casacore would print what it also throws.
  casacore::LogSinkInterface* silent = new casacore::NullLogSink;
  casacore::LogSink::globalSink(silent);
  try {
    return convert_centre(main, field, time_s, info);
  } catch (const std::exception& error) {
    // casacore's messages start with the time and the place in its code, between tabs.
    const std::string text = error.what();
    info.why_no_centre = text.substr(text.rfind('\t') + 1);
    return 0;
  }
}

}  // namespace fringe::ms
