# Defines the targets `dsvm::dsvm` (shared) and `dsvm::static`, and the function `dsvm_link_script`.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
get_filename_component(DSVM_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET dsvm::dsvm)
    add_library(dsvm::dsvm SHARED IMPORTED)
    set_target_properties(dsvm::dsvm PROPERTIES
        IMPORTED_LOCATION "${DSVM_PREFIX}/lib/libdsvm.so.@VERSION@"
        IMPORTED_SONAME "libdsvm.so.@SERIES@")

    add_library(dsvm::static INTERFACE IMPORTED)
    # The archive holds Rust's own `sqrt`, `cbrt` and others. With libm first, the host keeps libm's.
    target_link_libraries(dsvm::static INTERFACE
        -lm "${DSVM_PREFIX}/lib/libdsvm.a" Threads::Threads ${CMAKE_DL_LIBS} m)

    set_target_properties(dsvm::dsvm dsvm::static PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${DSVM_PREFIX}/include")
endif()

set(DSVM_COMMAND_DIR "${DSVM_PREFIX}/bin")
include("${CMAKE_CURRENT_LIST_DIR}/link_script.cmake")
