# cmake -B build -DCMAKE_C_COMPILER=clang-22 -DCMAKE_PREFIX_PATH=PREFIX [-DDEVICERTL_SIMULATOR=ON]
# cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.20)
project(saxpy C)

find_package(devicertl 0.1 REQUIRED)

add_executable(saxpy saxpy.c)
target_link_libraries(saxpy PRIVATE devicertl::devicertl)

enable_testing()
if(DEVICERTL_SIMULATOR)
  add_test(NAME saxpy COMMAND devicertl::ptxsim $<TARGET_FILE:saxpy>)
else()
  add_test(NAME saxpy COMMAND saxpy)
endif()
set_tests_properties(saxpy PROPERTIES ENVIRONMENT OMP_TARGET_OFFLOAD=mandatory)
