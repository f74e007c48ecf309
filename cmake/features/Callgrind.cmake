# Only a header is needed here. The program looks for valgrind itself when it runs.
option(FRINGE_CALLGRIND "Use valgrind's callgrind if it is found" ${FRINGE_OPTIONAL})
if(FRINGE_CALLGRIND)
  find_path(CALLGRIND_INCLUDE_DIR valgrind/callgrind.h)
endif()
# valgrind cannot run a sanitized program.
if(FRINGE_SANITIZE OR NOT (FRINGE_CALLGRIND AND CALLGRIND_INCLUDE_DIR))
  message(STATUS "valgrind not found, or switched off: records will have no simulated traffic")
  return()
endif()
message(STATUS "Found valgrind")
set_source_files_properties(harness/counters/callgrind.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_DEFINITIONS FRINGE_CALLGRIND)
if(NOT CALLGRIND_INCLUDE_DIR IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  set_source_files_properties(harness/counters/callgrind.cpp PROPERTIES COMPILE_OPTIONS
                              -idirafter${CALLGRIND_INCLUDE_DIR})
endif()
