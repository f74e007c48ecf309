# The X-engine's variant `blas` exists only where OpenBLAS was found. It loads the library itself.
if(OPENBLAS_LIBRARY)
  set_source_files_properties(kernels/xengine/blas.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                              COMPILE_DEFINITIONS "FRINGE_OPENBLAS=\"${OPENBLAS_LIBRARY}\"")
endif()
