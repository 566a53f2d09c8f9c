//! Printing, and putting text together.

use super::format::format;
use crate::bind::Rest;
use crate::value::{Result, Str, Value, fail, joined_simply};
use crate::vm::Runtime;
use crate::vm::program::Library;
use crate::vm::schedule::{self, hash_of};
use crate::vm::stack::Intrinsic;

pub fn register(library: &mut Library) {
    library.add_leaf(
        "Print(...) // Prints its arguments as one line, with nothing between them.",
        print,
    );
    library.add_leaf("StringCat(...) // Joins its arguments into one string.", concatenate);
    library.add_leaf(
        "Format(pattern, ...) // Replaces each {} with the next argument. {:.2} sets the decimals, {:8}, {:<8} and {:08} the width, and {{ and }} are braces.",
        format,
    );
    library.add_intrinsic(
        "StringLen(text) // The number of characters.",
        Intrinsic::CharCount,
        |text: &Str| text.char_count(),
    );
    library.add_leaf(
        "StringCmp(a, b) // -1, 0 or 1, as a comes before, equals or comes after b.",
        |a: &str, b: &str| a.cmp(b) as i32,
    );
    library.add_leaf(
        "IntToChar(code) // The character with this Unicode code point.",
        |code: i32| match char::from_u32(code.cast_unsigned()) {
            Some(character) => Ok(character.to_string()),
            None => fail!("{code} is not the code point of a character"),
        },
    );
    library.add_leaf(
        "CharToInt(text) // The code point of the first character, or 0 if there is none.",
        |text: &str| text.chars().next().map_or(0, u32::from),
    );
    library.add_leaf(
        "Hash(...) // The hash of its joined arguments, which can name a function.",
        hash,
    );
    library.add_leaf("hash(...) // The same as Hash.", hash);
    library.add(
        "Unhash(hash) // The name of the function or method with this hash, or \"\".",
        |vm: &mut Runtime, hash: i32| {
            schedule::name_with_hash(vm, hash).map(Option::unwrap_or_default)
        },
    );
}

/// Lends out the text of all the values, with nothing between them.
#[inline]
pub fn with_joined<T>(
    vm: &mut Runtime,
    values: &[&Value],
    use_it: impl FnOnce(&mut Runtime, &str) -> Result<T>,
) -> Result<T> {
    vm.with_buffer(|vm, buffer| {
        values.iter().try_for_each(|value| buffer.push_value(value, vm))?;
        use_it(vm, buffer.as_str())
    })
}

fn print(vm: &mut Runtime, values: Rest) -> Result<()> {
    with_joined(vm, values.0, Runtime::print_line)
}

fn hash(vm: &mut Runtime, values: Rest) -> Result<i32> {
    with_joined(vm, values.0, |_, text| Ok(hash_of(text)))
}

fn concatenate(vm: &mut Runtime, values: Rest) -> Result<Str> {
    match values.0 {
        // Appending does not copy a long string that is being built up.
        [Value::String(head), rest @ ..] if head.len() >= 64 => {
            with_joined(vm, rest, |vm, tail| head.append(tail, &vm.heap))
        }
        all => joined_simply(all, &vm.heap)
            .unwrap_or_else(|| with_joined(vm, all, |vm, text| Str::new(text, &vm.heap))),
    }
}
