//! The methods of strings. Positions and lengths count characters.

use memchr::memmem;

use crate::bind::ScriptType;
use crate::syntax::{Type, parse_number};
use crate::value::{Array, Result, Str, Value, fail};
use crate::vm::Runtime;
use crate::vm::program::Library;
use crate::vm::stack::Intrinsic;

pub fn register(library: &mut Library) {
    library.add_intrinsic(
        "string::length() // The number of characters.",
        Intrinsic::CharCount,
        |text: &Str| text.char_count(),
    );
    library.add_leaf(
        "string::substring(start, count) // Up to count characters from start on, or all the rest.",
        substring,
    );
    library.add_leaf(
        "string::indexof(part) // Where part first occurs, or -1.",
        |text: &str, part: &str| {
            memmem::find(text.as_bytes(), part.as_bytes())
                .map_or(-1, |at| text[..at].chars().count() as i32)
        },
    );
    library.add_leaf(
        "string::startswith(part) // Whether it begins with part.",
        |text: &str, part: &str| text.starts_with(part),
    );
    library.add_leaf(
        "string::endswith(part) // Whether it ends with part.",
        |text: &str, part: &str| text.ends_with(part),
    );
    library.add_leaf("string::replace(old, new) // A copy with new for every old.", replace);
    library.add_leaf(
        "string::split(separator) // The parts between separators, empty ones too. With \"\", the characters.",
        split,
    );
    library.add_leaf(
        "string::trim() // A copy without blanks at either end.",
        |vm: &mut Runtime, text: &str| Str::new(text.trim(), &vm.heap),
    );
    library.add_leaf("string::upper() // A copy in upper case.", |vm: &mut Runtime, text: &str| {
        recase(vm, text, str::to_uppercase)
    });
    library.add_leaf("string::lower() // A copy in lower case.", |vm: &mut Runtime, text: &str| {
        recase(vm, text, str::to_lowercase)
    });
    library.add_leaf("string::isnumber() // Whether it spells a number.", |text: &str| {
        parse_number(text).is_some()
    });
}

fn substring(vm: &mut Runtime, text: &Str, start: i32, count: Option<i32>) -> Result<Str> {
    let length = text.char_count();
    let Some(start) = usize::try_from(start).ok().filter(|&start| start <= length) else {
        fail!("start {start} is out of range for a string of length {length}");
    };
    let Ok(count) = usize::try_from(count.unwrap_or(i32::MAX)) else {
        fail!("a substring's count cannot be negative")
    };
    Str::new(text.char_slice(start..length.min(start + count)), &vm.heap)
}

fn replace(vm: &mut Runtime, text: &str, old: &str, new: &str) -> Result<Str> {
    if old.is_empty() {
        fail!("cannot replace an empty string");
    }
    vm.with_buffer(|vm, buffer| {
        for (position, part) in parts_between(text, old).enumerate() {
            vm.heap.check_stop()?;
            buffer.push(if position > 0 { new } else { "" })?;
            buffer.push(part)?;
        }
        buffer.to_str()
    })
}

/// An array of strings that is in the VM already.
pub struct Strings(pub Array);

impl ScriptType for Strings {
    fn script_type() -> Type {
        Type::String.array()
    }
}

impl crate::bind::IntoScript for Strings {
    fn into_script(self, _: &mut Runtime) -> Result<Value> {
        Ok(self.0.into())
    }
}

fn split(vm: &mut Runtime, text: &str, separator: &str) -> Result<Strings> {
    let mut parts = Array::new(Type::String, &vm.heap)?;
    let add = |part: &str| {
        vm.heap.check_stop()?;
        parts.push(vm.text(part)?)
    };
    match separator {
        "" => text.split_inclusive(|_| true).try_for_each(add)?,
        _ => parts_between(text, separator).try_for_each(add)?,
    }
    Ok(Strings(parts))
}

/// `str::split`, which takes longer to set up than a short text takes to search.
fn parts_between<'a>(text: &'a str, separator: &'a str) -> impl Iterator<Item = &'a str> {
    let (ends, mut start) = (memmem::find_iter(text.as_bytes(), separator), 0);
    ends.chain([text.len()])
        .map(move |end| &text[std::mem::replace(&mut start, end + separator.len())..end])
}

/// Works through a long text in pieces, so that the limits are kept.
fn recase(vm: &mut Runtime, mut text: &str, change: fn(&str) -> String) -> Result<Str> {
    vm.with_buffer(|vm, buffer| {
        while !text.is_empty() {
            vm.heap.check_stop()?;
            let piece;
            (piece, text) = text.split_at(text.floor_char_boundary(1 << 20));
            buffer.push(&change(piece))?;
        }
        buffer.to_str()
    })
}
