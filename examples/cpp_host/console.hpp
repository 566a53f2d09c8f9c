// A console on standard input that never makes the frame wait.

#ifndef CONSOLE_HPP
#define CONSOLE_HPP

#include <chrono>
#include <future>
#include <iostream>
#include <optional>
#include <string>
#include <tinscript.hpp>

class Console {
public:
    /// Runs a line, if one has come. False once the input has ended.
    bool poll(tin::Vm& vm) {
        if (!next_line_.valid()) next_line_ = std::async(std::launch::async, read_line);
        if (next_line_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return true;
        const std::optional<std::string> line = next_line_.get();
        if (line) code_ += *line + '\n';
        if (!line || !tin::Vm::is_unfinished(code_)) run(vm);
        return line.has_value();
    }

private:
    static std::optional<std::string> read_line() {
        std::string line;
        return std::getline(std::cin, line) ? std::optional(line) : std::nullopt;
    }

    void run(tin::Vm& vm) {
        try {
            const tin::Value value = vm.eval(code_);
            if (!value.is_void()) std::cout << vm.convert<std::string>(value) << std::endl;
        } catch (const tin::Error& error) {
            std::cerr << error.what() << '\n';
        }
        code_.clear();
    }

    std::future<std::optional<std::string>> next_line_;
    std::string code_;
};

#endif
