cmake_minimum_required(VERSION 3.21)

file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(tinscript VERSION ${version} LANGUAGES C
        DESCRIPTION "A fast, embeddable, live-editable scripting language for games")

option(TINSCRIPT_SHARED "Build a shared library in place of a static one" OFF)
option(TINSCRIPT_JIT "Include the tier that compiles hot scripts to machine code" ON)
option(TINSCRIPT_INSTALL "Install Tin with this project" ${PROJECT_IS_TOP_LEVEL})
set(TINSCRIPT_LIBRARY "" CACHE FILEPATH "A library that is built already, so that cargo is not run")
set(TINSCRIPT_RUST_TARGET "" CACHE STRING "The Rust target triple, when cross-compiling")

include(cmake/platform.cmake)
include(cmake/target.cmake)

if(TINSCRIPT_LIBRARY)
    if(NOT EXISTS "${TINSCRIPT_LIBRARY}")
        message(FATAL_ERROR "TINSCRIPT_LIBRARY is ${TINSCRIPT_LIBRARY}, which does not exist")
    endif()
    set(library "${TINSCRIPT_LIBRARY}")
else()
    include(cmake/cargo.cmake)
endif()

tinscript_add_target(${library_kind} "${library}" "${PROJECT_SOURCE_DIR}/include" ${system_libraries})
if(NOT TINSCRIPT_LIBRARY)
    add_dependencies(tinscript::tinscript tinscript_cargo)
endif()

if(TINSCRIPT_INSTALL)
    include(cmake/install.cmake)
endif()
