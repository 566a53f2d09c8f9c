//! Hashtables.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use super::ordered_map::{MapKey, spread};
use super::{Context, Heap, OrderedMap, Result, Str, TextBuffer, Value, fail, text_of};

/// Keys are text, but one that spells an int is kept as that int, and so costs no allocation.
/// Its layout is fixed, so that machine code can tell a text key.
#[derive(Clone, PartialEq)]
#[repr(u32)]
pub enum Key {
    Text(Str) = 0,
    Int(i32),
    /// Two parts that both spell ints, as in `grid[x, y]`.
    Pair(i32, i32),
    /// Any other key of several parts: each is its length in bytes, a colon and its text.
    Parts(Str),
}

#[derive(Clone)]
pub struct Entry {
    pub value: Value,
    /// A declared entry converts what it is given to the type that it holds.
    pub is_declared: bool,
}

pub struct Table(pub(crate) OrderedMap<Key, Entry>);

impl Key {
    #[inline]
    pub fn new(parts: &[Value], cx: &dyn Context) -> Result<Key> {
        match parts {
            [Value::Int(number)] => Ok(Key::Int(*number)),
            [Value::String(text)] => Ok(Key::from_text(text)),
            [Value::Int(x), Value::Int(y)] => Ok(Key::Pair(*x, *y)),
            _ => Key::from_any(parts, cx),
        }
    }

    #[inline]
    pub fn from_text(text: &Str) -> Key {
        spelled_int(text).map_or_else(|| Key::Text(text.clone()), Key::Int)
    }

    fn from_any(parts: &[Value], cx: &dyn Context) -> Result<Key> {
        let texts = parts.iter().map(|part| text_of(part, cx)).collect::<Result<Vec<Str>>>()?;
        match &texts[..] {
            [] => fail!("a key needs at least one part"),
            [text] => Ok(Key::from_text(text)),
            [x, y] if let (Some(x), Some(y)) = (spelled_int(x), spelled_int(y)) => {
                Ok(Key::Pair(x, y))
            }
            _ => {
                let mut joined = TextBuffer::new(cx.heap());
                for text in &texts {
                    joined.push_int(text.len() as i32)?;
                    joined.push(":")?;
                    joined.push(text)?;
                }
                Ok(Key::Parts(joined.to_str()?))
            }
        }
    }

    /// The text of each part.
    pub fn parts(&self) -> Vec<String> {
        match self {
            Key::Int(number) => vec![number.to_string()],
            Key::Text(text) => vec![text.to_string()],
            Key::Pair(x, y) => vec![x.to_string(), y.to_string()],
            Key::Parts(joined) => {
                let mut rest = &**joined;
                let next = || {
                    let (length, after) = rest.split_once(':')?;
                    let part;
                    (part, rest) = after.split_at_checked(length.parse().ok()?)?;
                    Some(part.to_owned())
                };
                std::iter::from_fn(next).collect()
            }
        }
    }

    /// The key as a script sees it, with commas between its parts.
    pub fn text(&self) -> String {
        self.parts().join(",")
    }

    /// The same, as a value.
    pub fn to_str(&self, heap: &Heap) -> Result<Str> {
        match self {
            Key::Text(text) => Ok(text.clone()),
            Key::Int(number) => Str::new(itoa::Buffer::new().format(*number), heap),
            _ => Str::new(&self.text(), heap),
        }
    }
}

/// The int that prints exactly as `text`.
#[inline]
fn spelled_int(text: &str) -> Option<i32> {
    match text.as_bytes() {
        b"0" | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] => text.parse().ok(),
        _ => None,
    }
}

impl MapKey for Key {
    #[inline]
    fn hash_code(&self) -> u64 {
        spread(match self {
            Key::Int(number) => *number as u64,
            Key::Pair(x, y) => u64::from(*x as u32) << 32 | u64::from(*y as u32),
            Key::Text(text) | Key::Parts(text) => text.hash().into(),
        })
    }
}

impl Table {
    pub fn new(heap: &Heap) -> Result<Table> {
        OrderedMap::new(heap).map(Table)
    }

    /// Finds a one-part text key, looking first where this very string was last found.
    #[inline(always)]
    pub fn position_of_text(&self, text: &Str) -> Option<usize> {
        let hinted = text.hint().map_or(0, |hint| hint.get() as usize);
        match self.at(hinted) {
            Some((Key::Text(key), _)) if key.is_identical(text) => Some(hinted),
            _ => self.search_text(text, hinted),
        }
    }

    #[inline(always)]
    pub fn entry_of_text(&mut self, text: &Str) -> Option<&mut Entry> {
        let position = self.position_of_text(text)?;
        self.0.value_at_mut(position)
    }

    /// The entry where this very string was last found, if it is still there.
    #[inline(always)]
    pub fn hinted_entry(&mut self, text: &Str) -> Option<&mut Entry> {
        match self.0.entry_at_mut(text.hint()?.get() as usize)? {
            (Key::Text(key), entry) if key.is_identical(text) => Some(entry),
            _ => None,
        }
    }

    #[inline(never)]
    fn search_text(&self, text: &Str, hinted: usize) -> Option<usize> {
        if let Some(number) = spelled_int(text) {
            return self.position(&Key::Int(number));
        }
        let is_key = |key: &Key| matches!(key, Key::Text(key) if key == text);
        if hinted != 0 && self.at(hinted).is_some_and(|(key, _)| is_key(key)) {
            return Some(hinted);
        }
        let position = self.position_where(|| spread(text.hash().into()), is_key)?;
        text.hint().inspect(|hint| hint.set(position as u32));
        Some(position)
    }

    pub fn clear(&mut self) {
        let entries = self.0.drain();
        self.heap().drop_flat(entries.map(|(_, entry)| entry.value));
    }
}

impl Deref for Table {
    type Target = OrderedMap<Key, Entry>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Table {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        self.clear();
    }
}

impl From<Table> for Value {
    fn from(table: Table) -> Value {
        Value::Table(Rc::new(RefCell::new(table)))
    }
}
