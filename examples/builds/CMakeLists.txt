# cmake -B build -Ddiaggen_DIR="$(diaggen path cmake)" [-DDEVICEEMU=ON] [-DDEBUGOUTPUT=ON -DIDEBUG=3]
cmake_minimum_required(VERSION 3.20)
project(cooling CXX)
find_package(diaggen REQUIRED)

add_executable(cooling src/main.cpp)
diaggen_target_sources(cooling src/kernel.cu.j2 src/physics.cu.j2)

if(NOT DEVICEEMU)
  enable_language(CUDA)
  set_target_properties(cooling PROPERTIES CUDA_SEPARABLE_COMPILATION ON
                                           CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
  target_include_directories(cooling PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
endif()
