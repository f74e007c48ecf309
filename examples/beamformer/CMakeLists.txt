# Builds libbeamformer.so against an installed fringebench, or against its build folder.
cmake_minimum_required(VERSION 3.20)
project(beamformer LANGUAGES CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(fringebench 0.1 REQUIRED)
add_library(beamformer MODULE beamformer.cpp)
target_link_libraries(beamformer PRIVATE fringebench::plugin)
# With line numbers, `explain` can name the hottest lines.
target_compile_options(beamformer PRIVATE -gdwarf-4 -g1)
