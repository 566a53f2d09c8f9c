// Checks for the C and C++ hosts. They go on after a failure, and `finish` gives the status.

#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <string.h>
#include <tinscript.h>

static int failures;

static inline void check_at(bool holds, const char* what, const char* file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
    ++failures;
}

static inline void check_contains_at(const char* text, const char* part, const char* file,
                                     int line) {
    if (strstr(text, part)) return;
    fprintf(stderr, "%s:%d: expected \"%s\" in \"%s\"\n", file, line, part, text);
    ++failures;
}

static inline const char* last_message(TinVm* vm) {
    const TinError* error = tin_last_error(vm);
    return error ? error->message : "(no error)";
}

static inline int finish(void) { return failures == 0 ? 0 : 1; }

#define CHECK(...) check_at((bool)(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_CONTAINS(text, part) check_contains_at(text, part, __FILE__, __LINE__)

#ifdef __cplusplus

#include <tinscript.hpp>

#if TIN_HAS_EXCEPTIONS
template <class Body> tin::Error error_of(Body body) {
    try {
        body();
    } catch (const tin::Error& error) {
        return error;
    }
    return tin::Error("(no error)");
}

#define ERROR_OF(...) error_of([&] { __VA_ARGS__; })
#define CHECK_THROWS(part, ...) CHECK_CONTAINS(ERROR_OF(__VA_ARGS__).message().c_str(), part)
#endif

#else

// These two use the `vm` in scope.
#define CHECK_WORKS(call) \
    check_at((call) || (puts(last_message(vm)), false), #call, __FILE__, __LINE__)
#define CHECK_FAILS(part, call) \
    (tin_fail(vm, "(no error)"), CHECK(!(call)), CHECK_CONTAINS(last_message(vm), part))

#define INT(number) ((TinValue){TIN_INT, {.integer = (number)}})
#define FLOAT(number) ((TinValue){TIN_FLOAT, {.real = (number)}})
#define OBJECT(handle) ((TinValue){TIN_OBJECT, {.object = (handle)}})
#define STRING(literal) ((TinValue){TIN_STRING, {.text = {literal, sizeof(literal) - 1}}})

static inline TinValue eval(TinVm* vm, const char* code, TinType kind) {
    TinValue value = STRING("");
    if (!tin_eval(vm, code, kind, &value)) check_at(false, last_message(vm), code, 1);
    return value;
}

static inline int eval_int(TinVm* vm, const char* code) {
    return eval(vm, code, TIN_INT).data.integer;
}

static inline bool shows(TinVm* vm, const char* code, const char* text) {
    return strcmp(eval(vm, code, TIN_STRING).data.text.data, text) == 0;
}

#endif
#endif
