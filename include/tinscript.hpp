// Tin's C++17 interface, a header-only layer over tinscript.h. docs/embedding-cpp.md is its manual.

#ifndef TINSCRIPT_HPP
#define TINSCRIPT_HPP

#include "tinscript/vm.hpp"

#endif
