# Defines the library target `dsvm`, and the function `dsvm_link_script`. Enable C to use that.

set(DSVM_ROOT "${CMAKE_CURRENT_LIST_DIR}/../..")
set(DSVM_LIBRARY_DIR "${DSVM_ROOT}/target/release" CACHE PATH "Where cargo put libdsvm.a")
find_library(DSVM_LIBRARY libdsvm.a PATHS "${DSVM_LIBRARY_DIR}" NO_DEFAULT_PATH REQUIRED)
find_package(Threads REQUIRED)

add_library(dsvm INTERFACE IMPORTED)
target_include_directories(dsvm INTERFACE "${DSVM_ROOT}/capi/include")
# The archive holds Rust's own `sqrt`, `cbrt` and others. With libm first, the host keeps libm's.
target_link_libraries(dsvm INTERFACE -lm "${DSVM_LIBRARY}" Threads::Threads ${CMAKE_DL_LIBS} m)

# Compiles `script` ahead of time against the bindings in `host`, a .dsi file, and links it into
# `target` as `extern const dsvm_aot_code name;`.
function(dsvm_link_script target name script host)
    find_program(DSVM_COMMAND dsvm HINTS "${DSVM_LIBRARY_DIR}" REQUIRED)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}.c")
    add_custom_command(OUTPUT "${source}"
        COMMAND "${DSVM_COMMAND}" aot "${script}" --host "${host}" -o "${source}"
        DEPENDS "${script}" "${host}" "${DSVM_COMMAND}"
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" VERBATIM)
    set_source_files_properties("${source}" PROPERTIES
        COMPILE_DEFINITIONS "DSVM_AOT_NAME=${name}"
        COMPILE_OPTIONS "-O2;-ffp-contract=off;-fno-math-errno")
    target_sources("${target}" PRIVATE "${source}")
endfunction()
