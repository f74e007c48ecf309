# Tests are found by name: *_test.cpp joins unit_tests, and each file in plugins/ becomes a plug-in.
find_package(GTest CONFIG REQUIRED)
fringe_find_library(RAPIDCHECK::rapidcheck rapidcheck.h rapidcheck)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests ${sources})
fringe_link_parts(unit_tests support model formats kernels harness)
target_link_libraries(unit_tests PRIVATE GTest::gmock RAPIDCHECK::rapidcheck)
# Optimising the tests would take far longer than running them.
target_compile_options(unit_tests PRIVATE -O0)

# Built as a user would build it: against the public headers alone.
function(fringe_plugin name source)
  add_library(${name} MODULE ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
endfunction()

file(GLOB plugins CONFIGURE_DEPENDS plugins/*.cpp)
foreach(source ${plugins})
  get_filename_component(name ${source} NAME_WE)
  fringe_plugin(${name} ${source})
endforeach()
