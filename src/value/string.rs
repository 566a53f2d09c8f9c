//! Immutable, counted strings.
//!
//! A string is a length and a buffer, and several strings may be prefixes of one buffer. Appending
//! to the longest of them writes into the buffer's spare room, which leaves the others as they
//! were. So building a text piece by piece takes linear time, however the script spells it.
//!
//! # Invariants
//!
//! - A buffer is one allocation: a [`Header`], then `capacity` bytes.
//! - The first `used` bytes are UTF-8 and never change. Only bytes past them are ever written.
//! - Each [`Str`] that points to a buffer is counted once in `count`, and its length is at most
//!   `used` and on a character boundary. The empty string has no buffer.
#![expect(unsafe_code)]

use std::cell::Cell;
use std::hash::BuildHasher;
use std::ops::{Deref, Range};
use std::ptr::NonNull;

use super::{Heap, Result, fail};

/// Shorter strings are cheaper to copy than to keep spare room for.
const SHORTEST_GROWING: usize = 64;

/// A script string. It dereferences to `str`.
#[repr(C, packed(4))]
pub struct Str {
    len: u32,
    buffer: Option<NonNull<Header>>,
}

#[repr(C)]
struct Header {
    count: Cell<usize>,
    heap: Heap,
    capacity: u32,
    used: Cell<u32>,
    /// Of all the used bytes, or 0 until it is needed.
    hash: Cell<u32>,
    /// Where a table last found this string among its keys.
    hint: Cell<u32>,
    /// How far characters have been counted.
    counted: Cell<Mark>,
    /// The last character looked up by number, so that walking a string is linear.
    visited: Cell<Mark>,
}

/// One place in a text, as both offsets.
#[derive(Clone, Copy, Default)]
struct Mark {
    bytes: u32,
    chars: u32,
}

impl Str {
    pub const EMPTY: Str = Str { len: 0, buffer: None };
    /// Where machine code finds a buffer's hint.
    #[cfg(feature = "jit")]
    pub(crate) const HINT: usize = std::mem::offset_of!(Header, hint);

    #[inline]
    pub(crate) fn new(text: &str, heap: &Heap) -> Result<Str> {
        Str::build(text.len(), heap, |pieces| pieces.push(text))
    }

    /// This string followed by `tail`.
    #[inline]
    pub(crate) fn append(&self, tail: &str, heap: &Heap) -> Result<Str> {
        if tail.is_empty() {
            return Ok(self.clone());
        }
        let has_room = |header: &Header| {
            header.used.get() == self.len && tail.len() <= (header.capacity - self.len) as usize
        };
        let mut joined = if self.header().is_some_and(has_room) {
            self.clone()
        } else {
            let needed = self.len() + tail.len();
            let spare = if self.len() >= SHORTEST_GROWING { self.len() / 2 } else { 0 };
            let mut fresh = Str::allocate(needed + spare, heap)?;
            // SAFETY: the buffer is new, and has room for both parts.
            unsafe { fresh.push(self) };
            fresh
        };
        // SAFETY: `joined` ends where its buffer's used bytes do, and there is room for `tail`.
        unsafe { joined.push(tail) };
        Ok(joined)
    }

    /// A string of `len` bytes, which `write` gives piece by piece.
    #[inline]
    pub(crate) fn build(len: usize, heap: &Heap, write: impl FnOnce(&mut Pieces)) -> Result<Str> {
        if len == 0 {
            return Ok(Str::EMPTY);
        }
        let mut pieces = Pieces { text: Str::allocate(len, heap)?, room: len };
        write(&mut pieces);
        Ok(pieces.text)
    }

    #[inline]
    fn allocate(capacity: usize, heap: &Heap) -> Result<Str> {
        if capacity > i32::MAX as usize / 8 * 7 {
            heap.check_room(capacity)?;
            fail!("a string cannot be as long as {capacity} bytes");
        }
        let buffer = heap.allocate(size_of::<Header>() + capacity)?.cast::<Header>();
        let header = Header {
            count: Cell::new(1),
            heap: heap.clone(),
            capacity: capacity as u32,
            used: Cell::new(0),
            hash: Cell::new(0),
            hint: Cell::new(0),
            counted: Cell::default(),
            visited: Cell::default(),
        };
        // SAFETY: the allocation starts with aligned room for a header.
        unsafe { buffer.write(header) };
        Ok(Str { len: 0, buffer: Some(buffer) })
    }

    /// # Safety
    /// This string must end where its buffer's used bytes do, with room for `text` after them.
    #[inline(always)]
    unsafe fn push(&mut self, text: &str) {
        if let Some(buffer) = self.buffer
            && !text.is_empty()
        {
            // SAFETY: the bytes written are unused, so `text` cannot overlap them.
            unsafe {
                let end = buffer.add(1).cast::<u8>().add(self.len as usize);
                copy_bytes(text.as_bytes(), end.as_ptr());
                self.len += text.len() as u32;
                buffer.as_ref().used.set(self.len);
                buffer.as_ref().hash.set(0);
            }
        }
    }

    #[inline]
    fn header(&self) -> Option<&Header> {
        // SAFETY: this string's count keeps the buffer alive.
        { self.buffer }.map(|buffer| unsafe { buffer.as_ref() })
    }

    /// Whether dropping this string would leave its buffer to another.
    #[inline]
    pub(crate) fn is_shared(&self) -> bool {
        self.header().is_some_and(|header| header.count.get() > 1)
    }

    /// Whether both are the very same string, which is quicker to tell than equality.
    #[inline]
    pub(crate) fn is_identical(&self, other: &Str) -> bool {
        ({ self.buffer }) == { other.buffer } && self.len == other.len
    }

    #[inline]
    pub(crate) fn hash_of(text: &str) -> u32 {
        foldhash::fast::FixedState::default().hash_one(text) as u32
    }

    #[inline]
    pub(crate) fn hash(&self) -> u32 {
        let whole = self.header().filter(|header| header.used.get() == self.len);
        match whole.map(|header| header.hash.get()) {
            None | Some(0) => {
                let hash = Str::hash_of(self);
                whole.inspect(|header| header.hash.set(hash));
                hash
            }
            Some(hash) => hash,
        }
    }

    #[inline]
    pub(crate) fn hint(&self) -> Option<&Cell<u32>> {
        self.header().map(|header| &header.hint)
    }

    /// The length in characters.
    #[inline]
    pub fn char_count(&self) -> usize {
        let Some(header) = self.header() else { return 0 };
        let counted = header.counted.get();
        match self.get(counted.bytes as usize..) {
            Some(rest) => {
                let more = if rest.is_ascii() { rest.len() } else { rest.chars().count() };
                let chars = counted.chars + more as u32;
                header.counted.set(Mark { bytes: self.len, chars });
                chars as usize
            }
            None if counted.bytes == counted.chars => self.len(),
            None => self.chars().count(),
        }
    }

    /// The characters in a range, which must lie within [`Str::char_count`].
    pub(crate) fn char_slice(&self, chars: Range<usize>) -> &str {
        let start = self.byte_offset(chars.start);
        &self[start..self.byte_offset(chars.end)]
    }

    fn byte_offset(&self, chars: usize) -> usize {
        let Some(header) = self.header().filter(|_| self.char_count() != self.len()) else {
            return chars;
        };
        let from = Some(header.visited.get()).filter(|mark| mark.bytes <= self.len);
        let from = from.filter(|mark| chars * 2 > mark.chars as usize).unwrap_or_default();
        let (before, after) = self.split_at(from.bytes as usize);
        let bytes = match chars.checked_sub(from.chars as usize) {
            Some(ahead) => {
                before.len() + after.char_indices().nth(ahead).map_or(after.len(), |(at, _)| at)
            }
            None => {
                let behind = from.chars as usize - chars - 1;
                before.char_indices().nth_back(behind).map_or(0, |(at, _)| at)
            }
        };
        header.visited.set(Mark { bytes: bytes as u32, chars: chars as u32 });
        bytes
    }

    /// # Safety
    /// No string may point to the buffer any more.
    #[inline(never)]
    unsafe fn free(buffer: NonNull<Header>) {
        // SAFETY: nothing else can reach the buffer, and its heap allocated it with this size.
        unsafe {
            let Header { heap, capacity, .. } = buffer.read();
            heap.deallocate(buffer.cast(), size_of::<Header>() + capacity as usize);
        }
    }
}

/// A string that [`Str::build`] is filling.
pub struct Pieces {
    text: Str,
    room: usize,
}

impl Pieces {
    #[inline(always)]
    pub fn push(&mut self, piece: &str) {
        self.room = self.room.checked_sub(piece.len()).expect("the pieces were measured");
        // SAFETY: nothing else points to the buffer, and it has room.
        unsafe { self.text.push(piece) }
    }
}

/// Most pieces are a few bytes, which take less time to copy than a call of `memcpy` does.
///
/// # Safety
/// `to` must have room for the bytes, apart from them.
#[inline(always)]
unsafe fn copy_bytes(from: &[u8], to: *mut u8) {
    #[inline(always)]
    unsafe fn copy_ends<const SIZE: usize>(from: &[u8], to: *mut u8) {
        for start in [0, from.len() - SIZE] {
            // SAFETY: both ends lie within the bytes.
            unsafe { to.add(start).copy_from_nonoverlapping(from.as_ptr().add(start), SIZE) }
        }
    }
    // SAFETY: as the caller says, and each size is at most the length.
    unsafe {
        match from.len() {
            32.. => to.copy_from_nonoverlapping(from.as_ptr(), from.len()),
            16.. => copy_ends::<16>(from, to),
            8.. => copy_ends::<8>(from, to),
            4.. => copy_ends::<4>(from, to),
            2.. => copy_ends::<2>(from, to),
            1 => copy_ends::<1>(from, to),
            0 => {}
        }
    }
}

impl Deref for Str {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        let Some(buffer) = self.buffer else { return "" };
        // SAFETY: the first `len` bytes are UTF-8 and never change.
        unsafe {
            let bytes = buffer.add(1).cast::<u8>().as_ptr();
            std::str::from_utf8_unchecked(std::slice::from_raw_parts(bytes, self.len as usize))
        }
    }
}

impl Clone for Str {
    #[inline]
    fn clone(&self) -> Str {
        self.header().inspect(|header| header.count.set(header.count.get() + 1));
        Str { len: self.len, buffer: self.buffer }
    }
}

impl Drop for Str {
    #[inline]
    fn drop(&mut self) {
        let (Some(buffer), Some(header)) = (self.buffer, self.header()) else { return };
        header.count.set(header.count.get() - 1);
        if header.count.get() == 0 {
            // SAFETY: this was the last string to point to it.
            unsafe { Str::free(buffer) }
        }
    }
}

impl Default for Str {
    fn default() -> Str {
        Str::EMPTY
    }
}

impl PartialEq for Str {
    #[inline]
    fn eq(&self, other: &Str) -> bool {
        self.is_identical(other) || **self == **other
    }
}

impl Eq for Str {}

impl std::hash::Hash for Str {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl std::borrow::Borrow<str> for Str {
    fn borrow(&self) -> &str {
        self
    }
}

impl std::fmt::Display for Str {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self)
    }
}
