//! Values as text.

use super::copy::check_depth;
use super::{Context, Heap, Result, Str, Value};

/// Text being put together, which fails before it outgrows the memory limit.
pub struct TextBuffer {
    text: String,
    heap: Heap,
}

/// A value converted to a string.
pub fn text_of(value: &Value, cx: &dyn Context) -> Result<Str> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Int(number) => Str::new(itoa::Buffer::new().format(*number), cx.heap()),
        _ => {
            let mut buffer = TextBuffer::new(cx.heap());
            buffer.push_value(value, cx)?;
            buffer.to_str()
        }
    }
}

/// The text of all the values, written straight into a string. `None` unless each is a string or
/// an int, whose length is known beforehand.
#[inline]
pub fn joined_simply(values: &[&Value], heap: &Heap) -> Option<Result<Str>> {
    let mut len = 0;
    for value in values {
        len += match value {
            Value::String(text) => text.len(),
            Value::Int(number) => {
                let digits = number.unsigned_abs().checked_ilog10().unwrap_or(0) as usize + 1;
                digits + usize::from(*number < 0)
            }
            _ => return None,
        };
    }
    Some(Str::build(len, heap, |pieces| {
        for value in values {
            match value {
                Value::Int(number) => pieces.push(itoa::Buffer::new().format(*number)),
                Value::String(text) => pieces.push(text),
                _ => {}
            }
        }
    }))
}

/// A script's text in quotes, cut short if it would swamp a message.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 80;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

impl TextBuffer {
    pub fn new(heap: &Heap) -> TextBuffer {
        TextBuffer { text: String::new(), heap: heap.clone() }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn into_string(self) -> String {
        self.text
    }

    pub fn to_str(&self) -> Result<Str> {
        Str::new(&self.text, &self.heap)
    }

    /// Empties the buffer for another use, keeping its room unless that is large.
    #[inline]
    pub fn clear(&mut self) {
        self.text.clear();
        self.text.shrink_to(1 << 16);
    }

    #[inline]
    pub fn push(&mut self, text: &str) -> Result<()> {
        if self.text.capacity() - self.text.len() < text.len() {
            self.grow(text.len())?;
        }
        self.text.push_str(text);
        Ok(())
    }

    #[cold]
    fn grow(&mut self, more: usize) -> Result<()> {
        self.heap.check_stop()?;
        self.heap.check_room(self.text.len() + more)?;
        self.text.try_reserve(more.max(64)).map_err(|_| Heap::exhausted())
    }

    #[inline]
    pub fn push_int(&mut self, number: i32) -> Result<()> {
        self.push(itoa::Buffer::new().format(number))
    }

    /// Rounds to `decimals` places, ties to even.
    pub fn push_float(&mut self, number: f32, decimals: usize) -> Result<()> {
        if number.is_nan() {
            return self.push("nan");
        }
        if decimals > 8 || number.abs() >= 1e9 {
            return self.push(&format!("{number:.decimals$}"));
        }
        // A float times a small power of ten is exact as a double, so this rounds only once.
        let scale = 10u64.pow(decimals as u32);
        let scaled = (f64::from(number.abs()) * scale as f64).round_ties_even() as u64;
        self.push(if number.is_sign_negative() { "-" } else { "" })?;
        self.push(itoa::Buffer::new().format(scaled / scale))?;
        self.push(if decimals > 0 { "." } else { "" })?;
        self.push(&itoa::Buffer::new().format(scale + scaled % scale)[1..])
    }

    #[inline]
    pub fn push_value(&mut self, value: &Value, cx: &dyn Context) -> Result<()> {
        match value {
            Value::String(text) => self.push(text),
            Value::Int(number) => self.push_int(*number),
            _ => self.push_nested(value, cx, 0),
        }
    }

    fn push_nested(&mut self, value: &Value, cx: &dyn Context, depth: usize) -> Result<()> {
        match value {
            Value::Void | Value::Cursor(_) => Ok(()),
            Value::Int(number) => self.push_int(*number),
            Value::Float(number) => self.push_float(*number, 4),
            Value::Bool(truth) => self.push(if *truth { "true" } else { "false" }),
            Value::String(text) => self.push(text),
            Value::Vector(vector) => self.push_floats(&vector.to_array(), 4),
            Value::Object(object) => self.push_int(object.id()),
            Value::Function(name, _) | Value::Ripple(name, _) => self.push(&cx.symbols()[*name]),
            Value::Array(_, array) => {
                let array = array.borrow();
                self.push_parts(array.iter().map(|item| Ok((None::<&str>, item?))), cx, depth)
            }
            Value::Table(table) => {
                let table = table.borrow();
                let parts = table.iter().map(|(key, entry)| {
                    key.to_str(cx.heap()).map(|key| (Some(key), entry.value.clone()))
                });
                self.push_parts(parts, cx, depth)
            }
            Value::Struct(name, record) => {
                self.push(&cx.symbols()[*name])?;
                let record = record.borrow();
                let names =
                    record.layout.fields.iter().map(|field| Some(&cx.symbols()[field.name]));
                self.push_parts(names.zip(record.fields.iter().cloned()).map(Ok), cx, depth)
            }
        }
    }

    /// The numbers with blanks between them.
    pub fn push_floats(&mut self, numbers: &[f32], decimals: usize) -> Result<()> {
        numbers.iter().enumerate().try_for_each(|(index, &number)| {
            self.push(if index > 0 { " " } else { "" })?;
            self.push_float(number, decimals)
        })
    }

    fn push_parts<L: std::ops::Deref<Target = str>>(
        &mut self,
        parts: impl Iterator<Item = Result<(Option<L>, Value)>>,
        cx: &dyn Context,
        depth: usize,
    ) -> Result<()> {
        check_depth(depth, "print")?;
        self.push("{")?;
        for (index, part) in parts.enumerate() {
            let (label, value) = part?;
            self.heap.check_stop()?;
            self.push(if index > 0 { ", " } else { "" })?;
            if let Some(label) = label {
                self.push(&label)?;
                self.push(": ")?;
            }
            self.push_nested(&value, cx, depth + 1)?;
        }
        self.push("}")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 5000, ..Default::default()
        })]

        #[test]
        fn floats_print_as_the_standard_library_prints_them(
            digits: i32, shift in 0..40, decimals in 0..10usize
        ) {
            let number = digits as f32 / 2f32.powi(shift);
            let mut buffer = TextBuffer::new(&Heap::default());
            buffer.push_float(number, decimals).unwrap();
            prop_assert_eq!(buffer.as_str(), format!("{number:.decimals$}"));
        }
    }
}
