//! Where machine code finds things. Rust does not promise the layout of `Vec` or `Rc`, so those
//! are measured.

use std::cell::RefCell;
use std::mem::offset_of;
use std::rc::Rc;

use super::{Gates, Native, Refusal};
use crate::objects::{Links, Object};
use crate::syntax::Type;
use crate::value::{Array, Heap, Table, Value};
use crate::vm::fiber::Fiber;
use crate::vm::{Function, Vm};

pub const WORD: i32 = 4;
pub const WIDE: i32 = 8;
pub const VALUE: i32 = size_of::<Value>() as i32;

pub const FIBER: i32 = offset_of!(Vm, fiber) as i32;
pub const SLOTS_END: i32 = offset_of!(Fiber, slots_end) as i32;
pub const FRAME_LIMIT: i32 = (offset_of!(Vm, fast.native) + offset_of!(Native, frame_limit)) as i32;
pub const FRAME_BYTES: i32 = offset_of!(Function, profile.frame_bytes) as i32;
pub const ENTRY: i32 = (offset_of!(Function, profile.native) + offset_of!(Gates, entry)) as i32;

pub const ID: i32 = offset_of!(Object, id) as i32;
pub const SHAPE: i32 = offset_of!(Object, shape) as i32;
pub const LINKS: i32 = offset_of!(Object, links) as i32;
pub const IS_DYING: i32 = offset_of!(Object, is_dying) as i32;
pub const VIEW_CLASS: i32 = offset_of!(Links, view.class) as i32;
pub const VIEW_ADDRESS: i32 = offset_of!(Links, view.address) as i32;

/// The offsets of the three parts of a `Vec`.
#[derive(Clone, Copy)]
pub struct VecLayout {
    pub start: i32,
    pub len: i32,
    pub capacity: i32,
}

impl VecLayout {
    /// That of a `Vec<T>` which lies at `offset`.
    fn of<T: Default>(offset: usize) -> Option<VecLayout> {
        let mut sample = Vec::with_capacity(2);
        sample.push(T::default());
        // SAFETY: a `Vec` is three words, as is checked below.
        let words: [usize; 3] = unsafe { std::mem::transmute_copy(&sample) };
        const { assert!(size_of::<Vec<T>>() == size_of::<[usize; 3]>()) };
        let find = |word| Some((offset + 8 * words.iter().position(|&it| it == word)?) as i32);
        let (start, capacity) = (find(sample.as_ptr().addr())?, find(sample.capacity())?);
        Some(VecLayout { start, len: find(sample.len())?, capacity })
    }
}

pub struct Layout {
    /// From the VM.
    pub cells: VecLayout,
    pub globals: VecLayout,
    /// From an object's cell.
    pub members: VecLayout,
    /// From the pointer in an array value.
    pub array: i32,
    pub words: VecLayout,
    pub items: VecLayout,
    /// From the pointer in a table value.
    pub table: i32,
    /// From a row's answers.
    pub answers: VecLayout,
}

impl Layout {
    pub fn measure() -> Result<Layout, Refusal> {
        let measure = || {
            let heap = Heap::default();
            let array = offset_when_shared(Array::new(Type::Int, &heap).ok()?)?;
            Some(Layout {
                cells: VecLayout::of::<Object>(offset_of!(Vm, store.cells))?,
                globals: VecLayout::of::<Value>(offset_of!(Vm, globals.values))?,
                members: VecLayout::of::<Value>(offset_of!(Object, members))?,
                array: array as i32,
                words: VecLayout::of::<u32>(array + offset_of!(Array, words))?,
                items: VecLayout::of::<Value>(array + offset_of!(Array, values))?,
                table: offset_when_shared(Table::new(&heap).ok()?)? as i32,
                answers: VecLayout::of::<usize>(0)?,
            })
        };
        measure().ok_or_else(|| Refusal::of("the standard library's layout is unknown"))
    }
}

/// How far a container is from where its `Rc` points. `None` unless the count is right there, as
/// it is for a string.
fn offset_when_shared<T>(container: T) -> Option<usize> {
    let shared = Rc::new(RefCell::new(container));
    let others = [shared.clone(), shared.clone()];
    // SAFETY: an `Rc` is a pointer to an allocation that starts with at least one word.
    let (pointer, count) = unsafe {
        let pointer: *const usize = std::mem::transmute_copy(&shared);
        (pointer, *pointer)
    };
    (count == others.len() + 1).then(|| RefCell::as_ptr(&shared).addr() - pointer.addr())
}
