//! `Format`.

use crate::bind::Rest;
use crate::value::{Result, Str, TextBuffer, Value, error, fail, quoted};
use crate::vm::Runtime;

/// What stands between a placeholder's colon and its brace.
#[derive(Default)]
struct Style {
    is_left_aligned: bool,
    pads_with_zeros: bool,
    width: usize,
    decimals: Option<usize>,
}

pub fn format(vm: &mut Runtime, pattern: &str, values: Rest) -> Result<Str> {
    vm.with_buffer(|vm, buffer| {
        let (mut rest, mut unused) = (pattern, values.0.iter());
        while let Some(at) = rest.find(['{', '}']) {
            buffer.push(&rest[..at])?;
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                buffer.push(&rest[..1])?;
                rest = &rest[2..];
                continue;
            }
            let placeholder = rest.strip_prefix('{').and_then(|it| it.split_once('}'));
            let Some((style, after)) =
                placeholder.and_then(|(it, after)| Some((parse(it)?, after)))
            else {
                fail!(
                    "expected {{}}, {{:.2}} or the like, or a doubled brace, at {}",
                    quoted(rest)
                );
            };
            let value = unused.next().ok_or_else(|| {
                error!("{} has more placeholders than arguments", quoted(pattern))
            })?;
            push_styled(buffer, value, &style, vm)?;
            rest = after;
        }
        if unused.next().is_some() {
            fail!("{} has fewer placeholders than arguments", quoted(pattern));
        }
        buffer.push(rest).and_then(|()| buffer.to_str())
    })
}

fn parse(inside: &str) -> Option<Style> {
    if inside.is_empty() {
        return Some(Style::default());
    }
    let aligned = inside.strip_prefix(':')?;
    let rest = aligned.strip_prefix(['<', '>']).unwrap_or(aligned);
    let number = |digits: &str| digits.parse::<u8>().ok().map(usize::from);
    let (width, decimals) = match rest.split_once('.') {
        Some((width, decimals)) => (width, Some(number(decimals)?)),
        None => (rest, None),
    };
    Some(Style {
        is_left_aligned: aligned.starts_with('<'),
        pads_with_zeros: width.starts_with('0'),
        width: if width.is_empty() { 0 } else { number(width)? },
        decimals,
    })
}

fn push_styled(buffer: &mut TextBuffer, value: &Value, style: &Style, vm: &Runtime) -> Result<()> {
    if style.width == 0 {
        return push_rounded(buffer, value, style.decimals, vm);
    }
    let mut own = TextBuffer::new(&vm.heap);
    push_rounded(&mut own, value, style.decimals, vm)?;
    let (text, missing) = (own.as_str(), style.width.saturating_sub(own.as_str().chars().count()));
    let (at, filler) = match style {
        Style { is_left_aligned: true, .. } => (text.len(), " "),
        Style { pads_with_zeros: true, .. } => (usize::from(text.starts_with('-')), "0"),
        _ => (0, " "),
    };
    [&text[..at], &filler.repeat(missing), &text[at..]]
        .into_iter()
        .try_for_each(|part| buffer.push(part))
}

fn push_rounded(
    buffer: &mut TextBuffer,
    value: &Value,
    decimals: Option<usize>,
    vm: &Runtime,
) -> Result<()> {
    match (value, decimals) {
        (_, None) => buffer.push_value(value, vm),
        (Value::Float(number), Some(decimals)) => buffer.push_float(*number, decimals),
        (Value::Int(number), Some(decimals)) => {
            buffer.push(&format!("{:.decimals$}", f64::from(*number)))
        }
        (Value::Vector(vector), Some(decimals)) => buffer.push_floats(&vector.to_array(), decimals),
        (other, Some(_)) => {
            fail!("only numbers have decimals, and this is {}", other.ty().described(&vm.symbols))
        }
    }
}
