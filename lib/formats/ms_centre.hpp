// A field's phase centre, from any frame and from ephemerides. Only casacore's module includes
// this.
#pragma once

#include <casacore/tables/Tables/Table.h>
#include <casacore/tables/Tables/TableLock.h>
#include <casacore/tables/Tables/TableRecord.h>

#include "model/observation_info.hpp"

namespace fringe::ms {

// It writes no lock file, so the set may be read-only.
inline casacore::TableLock without_lock() { return {casacore::TableLock::NoLocking}; }

inline casacore::Table subtable(const casacore::Table& main, const char* name) {
  return main.keywordSet().asTable(name, without_lock());
}

// Sets the centre and its frame, or else why there is none. Returns as MeasurementSet::describe().
double find_centre(const casacore::Table& main, int field, double time_s, ObservationInfo& info);

}  // namespace fringe::ms
