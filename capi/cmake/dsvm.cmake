# For a checkout: defines the library target `dsvm`, and the function `dsvm_link_script`. Enable C to use that.

set(DSVM_ROOT "${CMAKE_CURRENT_LIST_DIR}/../..")
set(DSVM_LIBRARY_DIR "${DSVM_ROOT}/target/release" CACHE PATH "Where cargo put libdsvm.a")
find_library(DSVM_LIBRARY libdsvm.a PATHS "${DSVM_LIBRARY_DIR}" NO_DEFAULT_PATH REQUIRED)
find_package(Threads REQUIRED)

add_library(dsvm INTERFACE IMPORTED)
target_include_directories(dsvm INTERFACE "${DSVM_ROOT}/capi/include")
# The archive holds Rust's own `sqrt`, `cbrt` and others. With libm first, the host keeps libm's.
target_link_libraries(dsvm INTERFACE -lm "${DSVM_LIBRARY}" Threads::Threads ${CMAKE_DL_LIBS} m)

set(DSVM_COMMAND_DIR "${DSVM_LIBRARY_DIR}")
include("${CMAKE_CURRENT_LIST_DIR}/link_script.cmake")
