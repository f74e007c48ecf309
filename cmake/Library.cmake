# The CMake package: the headers for plug-ins, and the library that programs from `plan --emit` link
# against. The build folder is laid out like an installation, so one package file serves both.
add_library(fringe STATIC)
set_target_properties(fringe PROPERTIES LINKER_LANGUAGE CXX ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
fringe_link_parts(fringe)
fringe_link_cuda(fringe)
# Both need the CUDA objects, which two targets must not make at once.
add_dependencies(fringe fringebench)

# What the Python package calls. It shows only its own functions, so that it can be loaded anywhere.
add_library(fringe_arrays MODULE python/arrays.cpp)
fringe_link_parts(fringe_arrays)
target_compile_options(fringe_arrays PRIVATE -O0)
target_link_options(fringe_arrays PRIVATE -Wl,--version-script=${PROJECT_SOURCE_DIR}/python/arrays.map)
set_target_properties(fringe_arrays PROPERTIES PREFIX "" OUTPUT_NAME arrays
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/fringebench)
install(TARGETS fringe_arrays LIBRARY DESTINATION lib/fringebench)

# The files and flags behind the parts' dependencies, so that the package need not search again.
function(fringe_collect_libraries result)
  set(found "")
  foreach(item ${ARGN})
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" item "${item}")
    if(NOT TARGET ${item})
      list(APPEND found ${item})
      continue()
    endif()
    get_target_property(type ${item} TYPE)
    if(type MATCHES "^(SHARED|STATIC|UNKNOWN)_LIBRARY$")
      list(APPEND found $<TARGET_LINKER_FILE:${item}>)
    endif()
    get_target_property(more ${item} INTERFACE_LINK_LIBRARIES)
    if(more)
      fringe_collect_libraries(below ${more})
      list(APPEND found ${below})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()
get_target_property(parts fringe LINK_LIBRARIES)
fringe_collect_libraries(libraries ${parts})
if(FRINGE_SANITIZE)
  list(APPEND libraries -fsanitize=${FRINGE_SANITIZE})
endif()

set(package lib/cmake/fringebench)
file(GENERATE OUTPUT ${package}/fringebenchConfig.cmake CONTENT "\
if(TARGET fringebench::fringebench)
  return()
endif()
get_filename_component(fringebench_PREFIX \"\${CMAKE_CURRENT_LIST_DIR}/../../..\" ABSOLUTE)
include(CMakeFindDependencyMacro)
find_dependency(OpenMP COMPONENTS CXX)
# A plug-in links nothing of the project's, because the program that loads it supplies the functions.
add_library(fringebench::plugin INTERFACE IMPORTED)
set_target_properties(fringebench::plugin PROPERTIES
  INTERFACE_COMPILE_FEATURES cxx_std_20
  INTERFACE_INCLUDE_DIRECTORIES \"\${fringebench_PREFIX}/include\"
  INTERFACE_COMPILE_OPTIONS -frecord-gcc-switches
  INTERFACE_LINK_LIBRARIES OpenMP::OpenMP_CXX)
add_library(fringebench::fringebench INTERFACE IMPORTED)
# The variants register themselves, so the linker must keep what nothing refers to.
set_target_properties(fringebench::fringebench PROPERTIES
  INTERFACE_COMPILE_FEATURES cxx_std_17
  INTERFACE_INCLUDE_DIRECTORIES \"\${fringebench_PREFIX}/include\"
  INTERFACE_LINK_LIBRARIES
  \"-Wl,--whole-archive;\${fringebench_PREFIX}/lib/libfringe.a;-Wl,--no-whole-archive;${libraries}\")
")
if(NOT PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
endif()
install(TARGETS fringe ARCHIVE DESTINATION lib)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${package}/fringebenchConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/${package}/ DESTINATION ${package})
