// What every contender does, and how it is timed.

#ifndef TIMING_HPP
#define TIMING_HPP

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>

/// The member in use is not the first, so a look-up by name has some work to do.
struct Actor {
    float x = 0, y = 0;
    int health = 1, armor = 0;
};

inline int add(int a, int b) { return a + b; }

inline constexpr std::array jobs = {"script calls host", "host calls script", "read a member",
                                    "write a member", "make and drop a VM"};

/// Nanoseconds for each job, with the loop around it.
using Timings = std::array<double, jobs.size()>;

inline void require(bool holds, const char* what) {
    if (holds) return;
    std::fprintf(stderr, "failed: %s\n", what);
    std::exit(1);
}

/// The best of several runs. `run(count)` does its job so many times, and gives `count` as proof.
template <class Run> double nanoseconds_each(Run run) {
    auto time = [&](int count) {
        const auto start = std::chrono::steady_clock::now();
        require(run(count) == count, "a job's result");
        return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
            .count();
    };
    constexpr double long_enough = 40e6;
    int count = 16;
    while (count < 1 << 30 && time(count) < long_enough) count *= 2;
    double best = time(count);
    for (int round = 1; round < 7; ++round) best = std::min(best, time(count));
    return best / count;
}

/// A host has `Add` and one `Actor` registered, and a script with the same four functions.
template <class Host, class... Options> Timings measure(Options... options) {
    Host host(options...);
    auto host_calls_script = [&](int count) {
        int sum = 0;
        for (int i = 0; i < count; ++i) sum = host.script_add(sum, 1);
        return sum;
    };
    auto make_and_drop = [&](int count) {
        for (int i = 0; i < count; ++i) Host::make_and_drop(options...);
        return count;
    };
    return {nanoseconds_each([&](int count) { return host.loop("CallHost", count); }),
            nanoseconds_each(host_calls_script),
            nanoseconds_each([&](int count) { return host.loop("Read", count); }),
            nanoseconds_each([&](int count) { return host.loop("Write", count); }),
            nanoseconds_each(make_and_drop)};
}

#endif
