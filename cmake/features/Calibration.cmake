# The plug-in whose kernels have known limiters. It sees only the public headers.
add_library(calibration MODULE tools/calibration.cpp)
target_include_directories(calibration PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(calibration PRIVATE -ffp-contract=fast -gdwarf-4 -g1)
target_link_libraries(calibration PRIVATE OpenMP::OpenMP_CXX)
install(TARGETS calibration LIBRARY DESTINATION lib/fringebench)
