# Defines what harness/machine/build_info.hpp declares. Included, it adds a step to every build; that
# step runs this file as a script, so the commit and the diff are those of the code being compiled.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  string(TOUPPER ${CMAKE_BUILD_TYPE} type)
  string(STRIP "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}" flags)
  if(FRINGE_SANITIZE)
    string(APPEND flags " -fsanitize=${FRINGE_SANITIZE}")
  endif()
  set(output ${PROJECT_BINARY_DIR}/generated/build_info.cpp)
  add_custom_target(
    fringe_build_info
    COMMAND ${CMAKE_COMMAND} -Doutput=${output} -Dversion=${PROJECT_VERSION} "-Dflags=${flags}"
            "-Dcompiler=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
            "-Dlibraries=benchmark=${benchmark_VERSION},fmt=${fmt_VERSION},hdf5=${HDF5_VERSION}${FRINGE_MPI_ENTRY}${FRINGE_CUDA_ENTRY}"
            "-Dmpirun=${FRINGE_MPIRUN}"
            "-Dopenblas=$<$<BOOL:${OPENBLAS_LIBRARY}>:${OPENBLAS_LIBRARY}>"
            -P ${CMAKE_CURRENT_LIST_FILE}
    BYPRODUCTS ${output}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    VERBATIM)
  target_sources(fringe_harness PRIVATE ${output})
  add_dependencies(fringe_harness fringe_build_info)
  return()
endif()

if(EXISTS .git)
  set(code CMakeLists.txt cli cmake harness include kernels lib python/arrays.cpp)
  execute_process(COMMAND git rev-parse HEAD OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE
                  ERROR_QUIET)
  execute_process(COMMAND git diff --no-color --no-ext-diff HEAD -- ${code} OUTPUT_VARIABLE diff ERROR_QUIET)
  # A new variant is a new file, which git does not track yet.
  execute_process(COMMAND git ls-files --others --exclude-standard -- ${code} OUTPUT_VARIABLE untracked
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  string(REPLACE "\n" ";" untracked "${untracked}")
  list(FILTER untracked INCLUDE REGEX "\\.(cpp|hpp|cu|cuh|cmake)$")
  foreach(file ${untracked})
    execute_process(COMMAND git diff --no-color --no-ext-diff --no-index /dev/null ${file}
                    OUTPUT_VARIABLE added ERROR_QUIET)
    string(APPEND diff "${added}")
  endforeach()
endif()

set(text "#include \"harness/machine/build_info.hpp\"\nconst fringe::BuildInfo fringe::build_info{\n")
foreach(field version compiler flags libraries openblas mpirun commit diff)
  # Escaped byte by byte, because a diff can hold anything.
  string(HEX "${${field}}" bytes)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND text "    .${field} = \"${bytes}\",\n")
endforeach()
file(WRITE ${output}.new "${text}};\n")
configure_file(${output}.new ${output} COPYONLY)
