# Installs the headers, the library, and relocatable files for find_package and pkg-config.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/tinscript")
set(library_folder "${CMAKE_INSTALL_LIBDIR}")
if(library_kind STREQUAL "SHARED" AND WIN32)
    set(library_folder "${CMAKE_INSTALL_BINDIR}")
    tinscript_import_library(import_library "${library}")
    install(FILES "${import_library}" DESTINATION "${library_folder}")
endif()

install(DIRECTORY include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES "${library}" DESTINATION "${library_folder}" RENAME ${library_name})

configure_package_config_file(cmake/tinscript-config.cmake.in tinscript-config.cmake
    INSTALL_DESTINATION "${package_folder}"
    PATH_VARS library_folder CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(tinscript-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/target.cmake
              "${PROJECT_BINARY_DIR}/tinscript-config.cmake"
              "${PROJECT_BINARY_DIR}/tinscript-config-version.cmake"
        DESTINATION "${package_folder}")

set(pkgconfig_folder "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig")
cmake_path(ABSOLUTE_PATH library_folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
file(RELATIVE_PATH to_headers "${pkgconfig_folder}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(RELATIVE_PATH to_library "${pkgconfig_folder}" "${library_folder}")
list(TRANSFORM system_libraries PREPEND " -l" OUTPUT_VARIABLE system_flags)
list(JOIN system_flags "" system_flags)
configure_file(cmake/tinscript.pc.in tinscript.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/tinscript.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
