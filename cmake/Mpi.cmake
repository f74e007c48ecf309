# Builds the module that calls MPI, which the program loads from ../lib/fringebench. Sets FRINGE_MPIRUN
# and FRINGE_MPI_ENTRY for the build's description.
set(module ${PROJECT_BINARY_DIR}/lib/fringebench/mpi.so)
set(launcher_version "")
if(FRINGE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
  if(MPI_CXX_FOUND AND MPIEXEC_EXECUTABLE)
    execute_process(COMMAND ${MPIEXEC_EXECUTABLE} --version OUTPUT_VARIABLE launcher_version ERROR_QUIET)
  endif()
endif()

# The options for mpirun, and the variables that tell a rank its place, are Open MPI's.
if(NOT launcher_version MATCHES "\\((Open MPI|OpenRTE)\\) ([0-9.]+)")
  message(STATUS "Open MPI not found, or switched off: the variants mpi-* will run only as one rank")
  file(REMOVE ${module})
  return()
endif()
message(STATUS "Found Open MPI ${CMAKE_MATCH_2}")
set(FRINGE_MPIRUN ${MPIEXEC_EXECUTABLE})
set(FRINGE_MPI_ENTRY ",openmpi=${CMAKE_MATCH_2}")

add_library(fringe_mpi_module MODULE lib/mpi/transport.module.cpp)
target_include_directories(fringe_mpi_module PRIVATE ${FRINGE_INCLUDE_ROOTS})
target_link_libraries(fringe_mpi_module PRIVATE MPI::MPI_CXX)
set_target_properties(fringe_mpi_module PROPERTIES PREFIX "" OUTPUT_NAME mpi
                                            LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/fringebench)
install(TARGETS fringe_mpi_module LIBRARY DESTINATION lib/fringebench)
