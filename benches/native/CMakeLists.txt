cmake_minimum_required(VERSION 3.18)
project(dsvm_native_calls C CXX)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-O2 -fno-math-errno -Wall -Werror)

include(../../capi/cmake/dsvm.cmake)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LUAJIT REQUIRED IMPORTED_TARGET luajit)

add_executable(calls main.cpp calls.cpp frames.cpp plain.c)
target_compile_definitions(calls PRIVATE "HERE=\"${CMAKE_CURRENT_SOURCE_DIR}\"")
target_link_libraries(calls PRIVATE dsvm PkgConfig::LUAJIT)
dsvm_link_script(calls calls_aot calls.ds host.dsi)
