cmake_minimum_required(VERSION 3.18)
project(dsvm_examples C CXX)
set(CMAKE_CXX_STANDARD 17)

include(../../capi/cmake/dsvm.cmake)

add_executable(ranking_service ranking_service.cpp)
target_link_libraries(ranking_service PRIVATE dsvm)

add_executable(ahead_of_time ahead_of_time.cpp)
target_link_libraries(ahead_of_time PRIVATE dsvm)
dsvm_link_script(ahead_of_time rules rules/rules.ds rules/host.dsi)

add_executable(entities entities/main.cpp)
target_link_libraries(entities PRIVATE dsvm)
