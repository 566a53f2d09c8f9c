//! Where machine code finds things. Rust does not promise the layout of `Vec` or `Rc`, so those
//! are measured.
#![expect(unsafe_code)]

use std::cell::RefCell;
use std::mem::{ManuallyDrop, offset_of};
use std::rc::Rc;
use std::sync::OnceLock;

use super::Refusal;
use crate::objects::{Links, Object, ObjectSet, SetPlace, Store};
use crate::syntax::Type;
use crate::value::{self, Array, Cursor, Entry, Handle, Heap, Key, Record, Result, Table, Value};
use crate::vm::Runtime;
use crate::vm::program::Program;
use crate::vm::stack::{Fiber, Function, Stack};
use crate::vm::typed::Profile;

pub const WORD: i32 = 4;
pub const WIDE: i32 = 8;
pub const VALUE: i32 = size_of::<Value>() as i32;

pub const FIBER: i32 = (offset_of!(Runtime, stack) + Stack::RUNNING) as i32;
pub const SLOTS_END: i32 = Fiber::SLOTS_END as i32;
pub const FRAME_LIMIT: i32 = offset_of!(Runtime, jit.frame_limit) as i32;
pub const FRAME_BYTES: i32 = (offset_of!(Function, tiers.typed) + Profile::FRAME_BYTES) as i32;
pub const ENTRY: i32 = offset_of!(Function, tiers.jit.entry) as i32;

pub const ID: i32 = offset_of!(Object, id) as i32;
pub const SHAPE: i32 = offset_of!(Object, shape) as i32;
pub const LINKS: i32 = offset_of!(Object, links) as i32;
pub const IS_DYING: i32 = offset_of!(Object, is_dying) as i32;
pub const VIEW_CLASS: i32 = offset_of!(Links, view.class) as i32;
pub const VIEW_ADDRESS: i32 = offset_of!(Links, view.address) as i32;

pub const IS_GROUP: i32 = offset_of!(Links, is_group) as i32;
pub const CHILDREN: i32 = offset_of!(Links, children) as i32;
pub const CONTENTS: i32 = offset_of!(Links, contents) as i32;
pub const SET_FIRST: i32 = offset_of!(ObjectSet, objects.first) as i32;
pub const OWN_CURSOR: i32 = offset_of!(ObjectSet, cursor) as i32;
const _: () = assert!(size_of::<Option<Cursor>>() == size_of::<usize>());

/// A position in a set. It is a hole if its place is zero.
pub const SET_ITEM: i32 = size_of::<Option<(Handle, SetPlace)>>() as i32;
pub const SET_ITEM_OBJECT: i32 = offset_of!((Handle, SetPlace), 0) as i32;
pub const SET_ITEM_PLACE: i32 = offset_of!((Handle, SetPlace), 1) as i32;
const _: () = assert!(word_of_none::<(Handle, SetPlace)>(SET_ITEM_PLACE) == 0);

/// A position in a table. It has a text key if the key's tag is zero, which a hole's is not.
pub const TABLE_ITEM: i32 = size_of::<Option<(Key, Entry)>>() as i32;
pub const TABLE_ITEM_KEY: i32 = offset_of!((Key, Entry), 0) as i32;
pub const TABLE_ITEM_ENTRY: i32 = offset_of!((Key, Entry), 1) as i32;
const _: () = assert!(word_of_none::<(Key, Entry)>(TABLE_ITEM_KEY) != 0);

/// The 32 bits at an offset in `None`. The build fails unless those are what marks it.
const fn word_of_none<T>(offset: i32) -> u32 {
    assert!(size_of::<Option<T>>() == size_of::<T>());
    let none = ManuallyDrop::new(None::<T>);
    // SAFETY: this only runs in the compiler, which refuses to read what is not initialised.
    unsafe { (&raw const none).byte_offset(offset as isize).cast::<u32>().read() }
}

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

#[derive(Clone, Copy)]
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
    pub table_items: VecLayout,
    /// From the pointer in a struct value.
    pub record_layout: i32,
    pub fields: VecLayout,
    /// From the pointer in an `Rc` of a struct's layout, or of a cursor, to what it holds.
    pub in_rc: i32,
    /// From an [`ObjectSet`].
    pub set_items: VecLayout,
    /// From an inline cache's entries, or any other `Vec` of words.
    pub pointers: VecLayout,
}

impl Layout {
    pub fn get() -> Result<Layout, Refusal> {
        static LAYOUT: OnceLock<Option<Layout>> = OnceLock::new();
        let layout = LAYOUT.get_or_init(Layout::measure);
        layout.ok_or_else(|| Refusal::of("the standard library's layout is unknown"))
    }

    fn measure() -> Option<Layout> {
        let heap = Heap::default();
        let array = offset_in_cell(Array::new(Type::Int, &heap).ok()?)?;
        let table = offset_in_cell(Table::new(&heap).ok()?)?;
        let empty = Rc::new(value::Layout::empty(Default::default()));
        let in_rc = offset_when_shared(&empty, Rc::as_ptr(&empty))?;
        let word = Rc::new(0usize);
        (offset_when_shared(&word, Rc::as_ptr(&word))? == in_rc).then_some(())?;
        let Value::Struct(_, record) = Record::of(&empty, Vec::new(), &heap).ok()? else {
            return None;
        };
        let record = offset_when_shared(&record, RefCell::as_ptr(&record))?;
        Some(Layout {
            cells: VecLayout::of::<Object>(offset_of!(Runtime, store) + Store::CELLS)?,
            globals: VecLayout::of::<Value>(offset_of!(Runtime, program) + Program::GLOBALS)?,
            members: VecLayout::of::<Value>(offset_of!(Object, members))?,
            array: array as i32,
            words: VecLayout::of::<u32>(array + Array::WORDS)?,
            items: VecLayout::of::<Value>(array + Array::VALUES)?,
            table: table as i32,
            table_items: VecLayout::of::<Option<(Key, Entry)>>(
                table + offset_of!(Table, 0.entries),
            )?,
            record_layout: (record + Record::LAYOUT) as i32,
            fields: VecLayout::of::<Value>(record + Record::FIELDS)?,
            in_rc: in_rc as i32,
            set_items: VecLayout::of::<Option<(Handle, SetPlace)>>(offset_of!(
                ObjectSet,
                objects.entries
            ))?,
            pointers: VecLayout::of::<usize>(0)?,
        })
    }
}

fn offset_in_cell<T>(container: T) -> Option<usize> {
    let shared = Rc::new(RefCell::new(container));
    offset_when_shared(&shared, RefCell::as_ptr(&shared))
}

/// How far `part` is from where its `Rc`, the only one, points. `None` unless the count is right
/// there, as it is for a string.
fn offset_when_shared<T, Part>(shared: &Rc<T>, part: *const Part) -> Option<usize> {
    let others = [shared.clone(), shared.clone()];
    // SAFETY: an `Rc` is a pointer to an allocation that starts with at least one word.
    let (pointer, count) = unsafe {
        let pointer: *const usize = std::mem::transmute_copy(shared);
        (pointer, *pointer)
    };
    (count == others.len() + 1).then(|| part.addr() - pointer.addr())
}
