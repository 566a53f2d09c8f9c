# Adds the target `tinscript_cargo`, and sets `library` to the file that it builds.

find_program(TINSCRIPT_CARGO cargo HINTS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin")
if(NOT TINSCRIPT_CARGO)
    message(FATAL_ERROR "Tin is built by cargo. Install Rust, or set TINSCRIPT_LIBRARY to a built library.")
endif()

# Always optimised: a game's debug build still wants its scripts to be fast.
set(folder "${PROJECT_BINARY_DIR}/cargo")
set(arguments rustc --lib --release --locked --no-default-features --target-dir "${folder}")
if(TINSCRIPT_JIT)
    list(APPEND arguments --features jit)
endif()
if(TINSCRIPT_RUST_TARGET)
    list(APPEND arguments --target ${TINSCRIPT_RUST_TARGET})
    string(APPEND folder "/${TINSCRIPT_RUST_TARGET}")
endif()

set(library "${folder}/release/${library_name}")
set(products "${library}")
if(library_kind STREQUAL "STATIC")
    list(APPEND arguments --crate-type staticlib)
else()
    list(APPEND arguments --crate-type cdylib)
    if(APPLE)
        list(APPEND arguments -- -C link-arg=-Wl,-install_name,@rpath/${library_name})
    elseif(WIN32)
        tinscript_import_library(import_library "${library}")
        list(APPEND products "${import_library}")
    endif()
endif()

# It runs on every build, since only cargo knows whether anything has changed.
add_custom_target(tinscript_cargo ALL
    COMMAND "${TINSCRIPT_CARGO}" ${arguments}
    BYPRODUCTS ${products}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMENT "Building Tin with cargo"
    USES_TERMINAL VERBATIM)
