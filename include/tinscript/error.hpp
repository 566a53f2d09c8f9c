// Errors, thrown or returned.

#ifndef TINSCRIPT_ERROR_HPP
#define TINSCRIPT_ERROR_HPP

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "../tinscript.h"

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define TIN_HAS_EXCEPTIONS 1
#else
#define TIN_HAS_EXCEPTIONS 0
#endif

// Keeps the building of error messages out of callers' fast paths.
#if defined(__GNUC__)
#define TIN_COLD [[gnu::cold, gnu::noinline]]
#else
#define TIN_COLD
#endif

namespace tin {

enum class ErrorKind : TinErrorKind {
    Runtime = TIN_ERROR_RUNTIME,
    Compile = TIN_ERROR_COMPILE,
    DepthLimit = TIN_ERROR_DEPTH_LIMIT,
    MemoryLimit = TIN_ERROR_MEMORY_LIMIT,
    TimeLimit = TIN_ERROR_TIME_LIMIT,
    Interrupted = TIN_ERROR_INTERRUPTED,
    Warning = TIN_WARNING,
    Note = TIN_NOTE,
};

/// An error or a warning. It owns its strings, so it may outlive its VM.
class Error : public std::exception {
public:
    /// For a native to throw or to return.
    explicit Error(const std::string& message)
        : Error(TinError{TIN_ERROR_RUNTIME, 0, 0, "", message.c_str(), "", message.c_str()}) {}

    explicit Error(const TinError& error)
        : details_(std::make_shared<Details>(Details{ErrorKind{error.kind}, error.line,
                                                     error.column, error.file, error.message,
                                                     error.stack, error.text})) {}

    // Declared so that a move copies, and leaves no error without details.
    Error(const Error&) = default;
    Error& operator=(const Error&) = default;

    ErrorKind kind() const noexcept { return details_->kind; }
    const std::string& message() const noexcept { return details_->message; }
    const std::string& file() const noexcept { return details_->file; }
    /// Counted from 1, or 0 if it has no place.
    std::uint32_t line() const noexcept { return details_->line; }
    std::uint32_t column() const noexcept { return details_->column; }
    /// The script calls that were in progress, one a line, innermost first.
    const std::string& stack() const noexcept { return details_->stack; }
    /// All of it for a log, with the source underlined.
    const char* what() const noexcept override { return details_->text.c_str(); }

    /// Throws it. A build without exceptions prints it and aborts.
    [[noreturn]] TIN_COLD void raise() const {
#if TIN_HAS_EXCEPTIONS
        throw Error(*this);
#else
        std::fprintf(stderr, "%s\n", what());
        std::abort();
#endif
    }

private:
    struct Details {
        ErrorKind kind;
        std::uint32_t line, column;
        std::string file, message, stack, text;
    };

    std::shared_ptr<const Details> details_;
};

template <class T = void> class Result;

/// Success or an error: what a `try_` form returns, and what a native may.
template <> class [[nodiscard]] Result<void> {
public:
    Result() = default;
    Result(const Error& error) : error_(error) {}

    explicit operator bool() const noexcept { return !error_; }

    const Error& error() const {
        if (!error_) Error("this result is not an error").raise();
        return *error_;
    }

    /// Raises the error, if there is one.
    void value() const {
        if (error_) error_->raise();
    }

private:
    std::optional<Error> error_;
};

/// A value or an error.
template <class T> class [[nodiscard]] Result {
public:
    template <class U = T, class = std::enable_if_t<std::is_convertible_v<U&&, T> &&
                                                    !std::is_same_v<std::decay_t<U>, Error>>>
    Result(U&& value) : value_(std::in_place, std::forward<U>(value)) {}
    Result(const Error& error) : outcome_(error) {}

    explicit operator bool() const noexcept { return value_.has_value(); }
    const Error& error() const { return outcome_.error(); }

    /// The value. Raises the error, if there is one.
    const T& value() const& {
        if (!value_) error().raise();
        return *value_;
    }

    T value() && {
        if (!value_) error().raise();
        return std::move(*value_);
    }

    T value_or(T fallback) const { return value_ ? static_cast<T>(*value_) : fallback; }

private:
    using Stored = std::conditional_t<std::is_reference_v<T>,
                                      std::reference_wrapper<std::remove_reference_t<T>>, T>;

    std::optional<Stored> value_;
    Result<void> outcome_;
};

}  // namespace tin

#endif
