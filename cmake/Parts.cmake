# Each top-level folder is an OBJECT library, because the linker would drop the registrations from
# an archive. Sources are found by name, so adding a variant is adding one file.

set(FRINGE_ISAS baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND FRINGE_ISAS avx2 avx512)
endif()
set(FRINGE_FLAGS_avx2 -mavx2 -mfma)
set(FRINGE_FLAGS_avx512 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mprefer-vector-width=512)

# Most of a file's compile time goes to these headers. `make tidy` works without them.
function(fringe_precompile target)
  get_target_property(sources ${target} SOURCES)
  list(LENGTH sources count)
  if(count GREATER 8)
    target_precompile_headers(${target} PRIVATE <algorithm> <atomic> <complex> <deque> <filesystem>
      <functional> <map> <memory> <mutex> <numeric> <optional> <random> <span> <variant> <fmt/format.h> ${ARGN})
  endif()
endfunction()

# fringe_part(folder libraries...) defines fringe_<folder>. Files named *.isa.cpp are compiled once
# for each instruction set, with FRINGE_ISA as its name.
function(fringe_part folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/kernels/[^/]+/cuda/[^/]+$")
  set(per_isa ${sources})
  list(FILTER per_isa INCLUDE REGEX "\\.isa\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "\\.isa\\.cpp$")
  add_library(fringe_${folder} OBJECT ${sources})
  target_include_directories(fringe_${folder} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_definitions(fringe_${folder} PRIVATE FRINGE_BUILTIN)
  target_link_libraries(fringe_${folder} PUBLIC OpenMP::OpenMP_CXX ${ARGN})
  fringe_precompile(fringe_${folder})
  if(NOT per_isa)
    return()
  endif()
  foreach(isa ${FRINGE_ISAS})
    set(copy fringe_${folder}_${isa})
    add_library(${copy} OBJECT ${per_isa})
    target_include_directories(${copy} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
    target_compile_definitions(${copy} PRIVATE FRINGE_ISA=${isa})
    target_compile_options(${copy} PRIVATE -ffp-contract=fast ${FRINGE_FLAGS_${isa}})
    if(FRINGE_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
      # Checks by call, not inline, take a third off the compile time of unrolled loops.
      target_compile_options(${copy} PRIVATE --param=asan-instrumentation-with-call-threshold=0)
    endif()
  endforeach()
endfunction()

function(fringe_link_parts program)
  foreach(folder ${ARGN})
    target_link_libraries(${program} PRIVATE fringe_${folder})
    foreach(isa ${FRINGE_ISAS})
      if(TARGET fringe_${folder}_${isa})
        target_link_libraries(${program} PRIVATE fringe_${folder}_${isa})
      endif()
    endforeach()
  endforeach()
endfunction()
