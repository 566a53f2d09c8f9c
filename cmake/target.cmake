# Defines `tinscript::tinscript`, in the same way for a build tree and for an installed copy.

# Sets `out` to the file that Windows links against for a DLL. Cargo puts it beside the DLL.
function(tinscript_import_library out dll)
    get_filename_component(folder "${dll}" DIRECTORY)
    if(MSVC)
        set(${out} "${folder}/tinscript.dll.lib" PARENT_SCOPE)
    else()
        set(${out} "${folder}/libtinscript.dll.a" PARENT_SCOPE)
    endif()
endfunction()

# Any further arguments are system libraries.
function(tinscript_add_target kind library headers)
    add_library(tinscript::tinscript ${kind} IMPORTED GLOBAL)
    set_target_properties(tinscript::tinscript PROPERTIES
        IMPORTED_LOCATION "${library}"
        INTERFACE_COMPILE_FEATURES cxx_std_17
        INTERFACE_INCLUDE_DIRECTORIES "${headers}"
        INTERFACE_LINK_LIBRARIES "${ARGN}")
    if(kind STREQUAL "SHARED" AND WIN32)
        tinscript_import_library(import_library "${library}")
        set_target_properties(tinscript::tinscript PROPERTIES IMPORTED_IMPLIB "${import_library}")
    elseif(kind STREQUAL "SHARED" AND NOT APPLE)
        # Cargo gives it no soname, so a program would otherwise record its full path.
        set_target_properties(tinscript::tinscript PROPERTIES IMPORTED_NO_SONAME TRUE)
    endif()
endfunction()
