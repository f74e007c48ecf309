cmake_minimum_required(VERSION 3.20)
project(fringebench VERSION 0.1.0 LANGUAGES C CXX)

option(FRINGE_TESTS "Build the tests (needs GoogleTest and RapidCheck)" OFF)
option(FRINGE_OPTIONAL "The first value of each option for an optional library" ON)
option(FRINGE_MPI "Use Open MPI if it is found" ${FRINGE_OPTIONAL})
option(FRINGE_CUDA "Use the CUDA toolkit if it is found" ${FRINGE_OPTIONAL})
set(FRINGE_CUDA_ARCHITECTURES "80;90" CACHE STRING "Compute capabilities to compile for, ascending")
option(FRINGE_UNITY "Compile each folder as one file, except the kernels that are timed" ON)
option(FRINGE_WERROR "Treat warnings as errors" OFF)
set(FRINGE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 raises these falsely inside std::string and fmt.
  add_compile_options(-Wno-restrict -Wno-stringop-overflow)
endif()
if(FRINGE_WERROR)
  add_compile_options(-Werror)
endif()
if(FRINGE_SANITIZE)
  add_compile_options(-fsanitize=${FRINGE_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${FRINGE_SANITIZE})
endif()

include(cmake/Dependencies.cmake)
include(cmake/Parts.cmake)

fringe_part(support fmt::fmt FFTW::fftw3 XXHASH::xxhash ${CMAKE_DL_LIBS})
fringe_part(model fringe_support)
fringe_part(formats fringe_model HDF5::HDF5)
fringe_part(kernels fringe_model FFTW::threads FFTW::float_threads FFTW::float)
fringe_part(harness fringe_support benchmark::benchmark HWLOC::hwloc nlohmann_json::nlohmann_json
            tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})
fringe_part(cli fringe_formats fringe_kernels fringe_harness CLI11::CLI11)
if(FRINGE_SANITIZE)
  # These compile slowly and compute little.
  foreach(part formats harness cli)
    target_compile_options(fringe_${part} PRIVATE -O0)
  endforeach()
endif()
# Line numbers for the hottest code, in the version of DWARF that valgrind 3.19 reads.
foreach(isa "" ${FRINGE_ISAS})
  string(JOIN _ target fringe_kernels ${isa})
  target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:-gdwarf-4;-g1>")
endforeach()
# Cell positions must round as the SOW's reference code rounds them.
set_source_files_properties(kernels/gridding/positions.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off
                            SKIP_PRECOMPILE_HEADERS ON)
include(cmake/Mpi.cmake)
include(cmake/Cuda.cmake)
# Each of these finds its libraries, and may add folders to FRINGE_PARTS.
set(FRINGE_PARTS support model formats kernels harness)
file(GLOB features CONFIGURE_DEPENDS cmake/features/*.cmake)
foreach(feature ${features})
  include(${feature})
endforeach()
include(cmake/BuildInfo.cmake)

add_executable(fringebench)
fringe_link_parts(fringebench ${FRINGE_PARTS} cli)
fringe_link_cuda(fringebench)
if(TARGET fringe_mpi)
  add_dependencies(fringebench fringe_mpi)
endif()
# Plug-ins call the functions of include/fringe in the program that loads them.
set_target_properties(fringebench PROPERTIES ENABLE_EXPORTS ON)

include(cmake/Library.cmake)
include(cmake/Install.cmake)

if(FRINGE_TESTS)
  add_subdirectory(tests)
endif()
