# Files in a folder named cuda are found by name. fringe_cuda_variants is the host side of the variants,
# which the tests link too. fringe_link_cuda() gives a program the back end, if the build has it.
file(GLOB FRINGE_CUDA_KERNELS CONFIGURE_DEPENDS kernels/*/cuda/*.cu)
file(GLOB variants CONFIGURE_DEPENDS kernels/*/cuda/*.cpp)
add_library(fringe_cuda_variants OBJECT EXCLUDE_FROM_ALL ${variants})
target_compile_definitions(fringe_cuda_variants PRIVATE FRINGE_BUILTIN)
target_link_libraries(fringe_cuda_variants PUBLIC fringe_model)

if(FRINGE_CUDA)
  find_package(CUDAToolkit 12)
endif()
if(NOT FRINGE_CUDA OR FRINGE_DEFER_CUDA OR NOT CUDAToolkit_FOUND)
  message(STATUS "CUDA toolkit not found, switched off or deferred: the program will have no variants cuda-*")
  function(fringe_link_cuda program)
  endfunction()
  return()
endif()
set(FRINGE_CUDA_ENTRY ",cuda=${CUDAToolkit_VERSION}")

file(GLOB calls CONFIGURE_DEPENDS lib/device/cuda/*.cpp)
add_library(fringe_cuda OBJECT ${calls})
fringe_unify(fringe_cuda)
target_compile_definitions(fringe_cuda PRIVATE FRINGE_CUDA_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
target_link_libraries(fringe_cuda PUBLIC fringe_support CUDA::cudart_static)

# nvcc would otherwise take the gcc on the PATH, which may not be this build's.
set(host_compiler ${CMAKE_CXX_COMPILER})
if(DEFINED ENV{CUDAHOSTCXX})
  set(host_compiler $ENV{CUDAHOSTCXX})
endif()
set(flags -ccbin ${host_compiler} -std=c++20 -O3 -lineinfo --expt-relaxed-constexpr -Xcompiler=-fPIC -Xptxas=-warn-spills)
# Some versions of toolkit 12 spill a few registers, which must not stop a build.
if(FRINGE_WERROR AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
  list(APPEND flags -Xptxas=-Werror)
endif()
# Machine code for each architecture, and for later devices the last one's PTX.
foreach(architecture ${FRINGE_CUDA_ARCHITECTURES})
  list(APPEND flags -gencode=arch=compute_${architecture},code=sm_${architecture})
  set(last ${architecture})
endforeach()
list(APPEND flags -gencode=arch=compute_${last},code=compute_${last})
foreach(source ${FRINGE_CUDA_KERNELS} ${PROJECT_SOURCE_DIR}/lib/device/cuda/rates.cu)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
  string(MAKE_C_IDENTIFIER ${name} object)
  set(object ${PROJECT_BINARY_DIR}/${object}.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} ${flags} -I${PROJECT_SOURCE_DIR}
            -I${PROJECT_SOURCE_DIR}/lib -I${PROJECT_SOURCE_DIR}/include -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMENT "Building CUDA object ${name}"
    VERBATIM)
  list(APPEND FRINGE_CUDA_OBJECTS ${object})
endforeach()

function(fringe_link_cuda program)
  target_sources(${program} PRIVATE ${FRINGE_CUDA_OBJECTS})
  target_link_libraries(${program} PRIVATE fringe_cuda fringe_cuda_variants)
endfunction()
