# Every library comes from the system or from CMAKE_PREFIX_PATH. Nothing is downloaded.
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(HDF5 REQUIRED COMPONENTS C)
foreach(package benchmark CLI11 fmt nlohmann_json tomlplusplus)
  find_package(${package} CONFIG REQUIRED)
  message(STATUS "Found ${package} ${${package}_VERSION}")
endforeach()

# For libraries that ship no CMake package. Takes the first of the library names that exists.
function(fringe_find_library target header)
  string(MAKE_C_IDENTIFIER ${target} id)
  find_path(${id}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${id}_LIBRARY NAMES ${ARGN} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${${id}_LIBRARY}
                                             INTERFACE_INCLUDE_DIRECTORIES ${${id}_INCLUDE_DIR})
  message(STATUS "Found ${${id}_LIBRARY}")
endfunction()

fringe_find_library(FFTW::fftw3 fftw3.h fftw3)
fringe_find_library(FFTW::threads fftw3.h fftw3_omp fftw3_threads)
fringe_find_library(FFTW::float fftw3.h fftw3f)
fringe_find_library(FFTW::float_threads fftw3.h fftw3f_omp fftw3f_threads)
fringe_find_library(HWLOC::hwloc hwloc.h hwloc)
fringe_find_library(XXHASH::xxhash xxhash.h xxhash)

# Loaded at run time, and only by the process that times dgemm, because it starts threads of its own.
option(FRINGE_OPENBLAS "Use OpenBLAS if it is found" ${FRINGE_OPTIONAL})
if(FRINGE_OPENBLAS)
  find_library(OPENBLAS_LIBRARY openblas)
else()
  set(OPENBLAS_LIBRARY "")
endif()
if(OPENBLAS_LIBRARY)
  message(STATUS "Found ${OPENBLAS_LIBRARY}")
else()
  message(STATUS "OpenBLAS not found, or switched off: the FMA ceiling will not be checked against dgemm")
endif()
