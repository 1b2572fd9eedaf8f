cmake_minimum_required(VERSION 3.20)
project(mixed C CXX Fortran)

add_library(physics STATIC physics/kinds.f90 physics/radiation.f90 physics/moisture.F90)
add_library(support SHARED support/settle.c support/mix.cpp)
target_include_directories(support SYSTEM PRIVATE support)
target_precompile_headers(support PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_SOURCE_DIR}/support/blend.h>")

add_executable(model model.f90)
target_link_libraries(model physics support)
