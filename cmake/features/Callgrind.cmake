# Only a header is needed here. The program looks for valgrind itself when it runs.
option(FRINGE_CALLGRIND "Use valgrind's callgrind if it is found" ${FRINGE_OPTIONAL})
if(FRINGE_CALLGRIND)
  find_file(CALLGRIND_HEADER valgrind/callgrind.h)
endif()
# valgrind cannot run a sanitized program.
if(FRINGE_SANITIZE OR NOT (FRINGE_CALLGRIND AND CALLGRIND_HEADER))
  message(STATUS "valgrind not found, or switched off: records will have no simulated traffic")
  return()
endif()
message(STATUS "Found ${CALLGRIND_HEADER}")
set_source_files_properties(harness/counters/callgrind.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_DEFINITIONS FRINGE_CALLGRIND_HEADER="${CALLGRIND_HEADER}")
