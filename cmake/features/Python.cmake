# Variants in Python. The module finds the interpreter's library at run time, so the build needs none.
add_library(fringe_python MODULE kernels/python/interpreter.module.cpp kernels/python/variants.module.cpp)
target_include_directories(fringe_python PRIVATE ${FRINGE_INCLUDE_ROOTS})
target_compile_options(fringe_python PRIVATE -O0)
target_link_libraries(fringe_python PRIVATE nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
set_target_properties(fringe_python PROPERTIES PREFIX "" OUTPUT_NAME python UNITY_BUILD ${FRINGE_UNITY}
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/fringebench)
install(TARGETS fringe_python LIBRARY DESTINATION lib/fringebench)
