cmake_minimum_required(VERSION 3.21)
project(cpp_host LANGUAGES CXX)

add_subdirectory(../.. tinscript)
find_package(Threads REQUIRED)

add_executable(cpp_host main.cpp)
target_link_libraries(cpp_host PRIVATE tinscript::tinscript Threads::Threads)
