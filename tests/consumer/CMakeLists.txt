# A project that uses Tin from outside: from a checkout if TIN_SOURCE names one, else as installed.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C CXX)

if(TIN_SOURCE)
    add_subdirectory("${TIN_SOURCE}" tinscript)
else()
    find_package(tinscript 0.1 REQUIRED)
endif()

add_executable(consumer_c main.c)
add_executable(consumer_cpp main.cpp)
target_link_libraries(consumer_c PRIVATE tinscript::tinscript)
target_link_libraries(consumer_cpp PRIVATE tinscript::tinscript)

# Linking to Tin must raise this.
set_target_properties(consumer_cpp PROPERTIES CXX_STANDARD 11)
