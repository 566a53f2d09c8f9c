//! Room on the Rust stack for what recurses, whatever the thread and the build.

/// Runs one level of a recursion. Every few levels it makes sure of room for those that follow.
#[inline(always)]
pub fn with_room<T>(depth: usize, level: impl FnOnce() -> T) -> T {
    if depth % 8 == 7 { with_much_room(level) } else { level() }
}

/// Moves to a new stack if less is left than the deepest copy or comparison of a value may take.
#[inline(never)]
pub fn with_much_room<T>(work: impl FnOnce() -> T) -> T {
    let needed = if cfg!(debug_assertions) { 640 << 10 } else { 256 << 10 };
    stacker::maybe_grow(needed, 2 << 20, work)
}
