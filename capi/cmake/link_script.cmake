# Compiles `script` ahead of time against the bindings in `host`, a .dsi file, and links it into
# `target` as `extern const dsvm_aot_code name;`.
function(dsvm_link_script target name script host)
    find_program(DSVM_COMMAND dsvm HINTS "${DSVM_COMMAND_DIR}" REQUIRED)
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
