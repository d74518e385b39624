cmake_minimum_required(VERSION 3.18)
project(ranking_service CXX)

set(DSVM_ROOT "${CMAKE_CURRENT_SOURCE_DIR}/../..")
set(DSVM_LIBRARY_DIR "${DSVM_ROOT}/target/release" CACHE PATH "Where cargo put libdsvm.a")
find_library(DSVM_LIBRARY libdsvm.a PATHS "${DSVM_LIBRARY_DIR}" NO_DEFAULT_PATH REQUIRED)
find_package(Threads REQUIRED)

add_library(dsvm STATIC IMPORTED)
set_target_properties(dsvm PROPERTIES IMPORTED_LOCATION "${DSVM_LIBRARY}")
target_include_directories(dsvm INTERFACE "${DSVM_ROOT}/capi/include")
target_compile_features(dsvm INTERFACE cxx_std_17)
target_link_libraries(dsvm INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)

add_executable(ranking_service ranking_service.cpp)
target_link_libraries(ranking_service PRIVATE dsvm)
