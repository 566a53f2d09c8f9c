//! Raw access to values, for typed code.
//!
//! # Invariants
//!
//! - A [`Raw`] points to a valid [`Value`], which nothing else is borrowing.
//! - A reader is only used on a value of its type, or on one that is lent from such a value and
//!   whose original is alive. The specialiser sees to that, and debug builds check the tag.
//! - A plain write goes only where there is no counted value, so it need not drop anything.
//! - No `RefCell` of a container is borrowed while a script runs, so typed code skips the flags.
//! - A handle in a value has the index of a cell: the store never shrinks, and the API lets in no
//!   handle of another VM.
#![expect(unsafe_code)]
#![expect(unsafe_op_in_unsafe_fn, reason = "the invariants above cover every function here")]

use std::cell::RefCell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::rc::Rc;

use super::instr::{DirectSite, KeyKind, Reg, TableKey, Tag};
use super::rows::{Question, Row};
use crate::objects::{Object, ShapeId};
use crate::syntax::Symbol;
use crate::value::{Array, Cursor, Entry, Handle, Key, Record, Str, Table, Value, Vec3};
use crate::vm::Vm;

const _: () = assert!(cfg!(target_endian = "little"), "a bool is written as a whole word");

/// The slots of a frame.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Slots(pub *mut Value);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Raw(pub *mut Value);

impl Slots {
    #[inline(always)]
    pub unsafe fn at(self, reg: Reg) -> Raw {
        Raw(self.0.cast::<u64>().add(reg.0.into()).cast())
    }
}

impl Raw {
    #[inline(always)]
    unsafe fn part<T>(self, offset: usize) -> *mut T {
        self.0.byte_add(offset).cast()
    }

    #[inline(always)]
    unsafe fn payload<T>(self, tag: Tag, offset: usize) -> *mut T {
        debug_assert!(self.tag() == tag as u32 || (self.tag() == 0 && tag >= Tag::FIRST_COUNTED));
        self.part(offset)
    }

    #[inline(always)]
    pub unsafe fn tag(self) -> u32 {
        *self.part(0)
    }

    /// Whether the value has this tag and, if its type has more to it, this detail.
    #[inline(always)]
    pub unsafe fn is(self, tag: Tag, detail: u32) -> bool {
        self.tag() == tag as u32
            && (!matches!(tag, Tag::Array | Tag::Struct) || *self.part::<u32>(4) == detail)
    }

    #[inline(always)]
    pub unsafe fn int(self) -> i32 {
        *self.payload(Tag::Int, 4)
    }

    #[inline(always)]
    pub unsafe fn float(self) -> f32 {
        *self.payload(Tag::Float, 4)
    }

    #[inline(always)]
    pub unsafe fn bool(self) -> bool {
        *self.payload::<u8>(Tag::Bool, 4) != 0
    }

    /// The bits that an array keeps for an int, a float or a bool.
    #[inline(always)]
    pub unsafe fn word(self, tag: Tag) -> u32 {
        if tag == Tag::Bool { self.bool().into() } else { *self.payload(tag, 4) }
    }

    #[inline(always)]
    pub unsafe fn vector(self) -> Vec3 {
        // Three loads, so that none is wider than the store that it follows.
        Vec3::from_array([0, 1, 2].map(|axis| self.axis(axis).read_volatile()))
    }

    #[inline(always)]
    pub unsafe fn axis(self, axis: u8) -> *mut f32 {
        self.payload(Tag::Vector, 4 + 4 * usize::from(axis))
    }

    #[inline(always)]
    pub unsafe fn handle(self) -> Handle {
        *self.payload(Tag::Object, 8)
    }

    #[inline(always)]
    pub unsafe fn text<'a>(self) -> &'a Str {
        &*self.payload(Tag::String, 4)
    }

    #[inline(always)]
    unsafe fn shared<'a, T>(self, tag: Tag) -> &'a mut T {
        let shared: &Rc<RefCell<T>> = &*self.payload(tag, 8);
        debug_assert!(shared.try_borrow_mut().is_ok());
        &mut *shared.as_ptr()
    }

    #[inline(always)]
    pub unsafe fn array<'a>(self) -> &'a mut Array {
        self.shared(Tag::Array)
    }

    #[inline(always)]
    pub unsafe fn table<'a>(self) -> &'a mut Table {
        self.shared(Tag::Table)
    }

    #[inline(always)]
    pub unsafe fn record<'a>(self) -> &'a mut Record {
        self.shared(Tag::Struct)
    }

    #[inline(always)]
    pub unsafe fn cursor<'a>(self) -> &'a Cursor {
        debug_assert!(matches!(*self.0, Value::Cursor(_)));
        &*self.part(8)
    }

    #[inline(always)]
    unsafe fn set_tag(self, tag: Tag) {
        debug_assert!(
            self.tag() < Tag::FIRST_COUNTED as u32,
            "a plain write would leak a reference"
        );
        *self.part(0) = tag as u32;
    }

    #[inline(always)]
    pub unsafe fn set_word(self, tag: Tag, bits: u32) {
        self.set_tag(tag);
        *self.part(4) = bits;
    }

    #[inline(always)]
    pub unsafe fn set_int(self, number: i32) {
        self.set_word(Tag::Int, number.cast_unsigned());
    }

    #[inline(always)]
    pub unsafe fn set_float(self, number: f32) {
        self.set_tag(Tag::Float);
        *self.part(4) = number;
    }

    #[inline(always)]
    pub unsafe fn set_bool(self, truth: bool) {
        self.set_word(Tag::Bool, truth.into());
    }

    #[inline(always)]
    pub unsafe fn set_vector(self, vector: Vec3) {
        self.set_tag(Tag::Vector);
        *self.part(4) = vector.x;
        // In one piece, as `copy_from` reads it.
        let [y, z] = [vector.y, vector.z].map(|axis| u64::from(axis.to_bits()));
        self.part::<u64>(8).write_volatile(z << 32 | y);
    }

    #[inline(always)]
    pub unsafe fn set_handle(self, object: Handle) {
        self.set_tag(Tag::Object);
        *self.part(8) = object;
    }

    #[inline(always)]
    pub unsafe fn copy_word_from(self, src: Raw, tag: Tag) {
        let word = *src.part::<MaybeUninit<u32>>(4);
        self.set_tag(tag);
        *self.part(4) = word;
    }

    /// Copies a payload under a tag, with no change to any count.
    #[inline(always)]
    pub unsafe fn copy_from(self, src: Raw, tag: Tag) {
        // One wide load would stall on the narrow stores that have just written the value.
        let word = src.part::<MaybeUninit<u32>>(4).read_volatile();
        let rest = src.part::<MaybeUninit<u64>>(8).read_volatile();
        *self.part(0) = tag as u32;
        *self.part(4) = word;
        *self.part(8) = rest;
    }

    /// Writes over a plain value of the same type.
    #[inline(always)]
    pub unsafe fn copy_payload_from(self, src: Raw) {
        *self.part(4) = src.part::<MaybeUninit<u32>>(4).read_volatile();
        *self.part(8) = src.part::<MaybeUninit<u64>>(8).read_volatile();
    }

    /// How many references there are to a struct.
    #[inline(always)]
    pub unsafe fn holders(self) -> usize {
        Rc::strong_count(&*self.payload::<Rc<RefCell<Record>>>(Tag::Struct, 8))
    }

    /// Moves a container's reference out.
    #[inline(always)]
    pub unsafe fn take_shared<T>(self) -> Rc<T> {
        *self.part(0) = Tag::Void as u32;
        self.part::<Rc<T>>(8).read()
    }

    /// The name and the object of a function, or the name and the packed scope of a ripple.
    #[inline(always)]
    pub unsafe fn named(self, tag: Tag) -> (Symbol, Handle) {
        (*self.payload(tag, 4), *self.payload(tag, 8))
    }

    #[inline(always)]
    pub unsafe fn set_named(self, tag: Tag, name: Symbol, object: Handle) {
        self.set_word(tag, name.0);
        *self.part(8) = object;
    }

    /// A value of its own, made from one that may be lent.
    #[inline(always)]
    pub unsafe fn cloned(self, tag: Tag) -> Value {
        let mut view = ManuallyDrop::new(Value::Void);
        Raw(&raw mut *view).copy_from(self, tag);
        if tag >= Tag::FIRST_COUNTED {
            Raw(&raw mut *view).retain(tag);
        }
        ManuallyDrop::into_inner(view)
    }

    #[inline(always)]
    unsafe fn retain(self, tag: Tag) {
        match tag {
            Tag::String => std::mem::forget(self.text().clone()),
            Tag::Array => std::mem::forget((*self.part::<Rc<RefCell<Array>>>(8)).clone()),
            Tag::Table => std::mem::forget((*self.part::<Rc<RefCell<Table>>>(8)).clone()),
            _ => std::mem::forget((*self.part::<Rc<RefCell<Record>>>(8)).clone()),
        }
    }

    /// Makes this another reference to what `src` refers to, and ends the one that was here.
    #[inline(always)]
    pub unsafe fn share_from(self, src: Raw, tag: Tag) {
        src.retain(tag);
        self.release();
        self.copy_from(src, tag);
    }

    /// [`Raw::share_from`], unless that would free something.
    #[inline(always)]
    pub unsafe fn share_quickly(self, src: Raw, tag: Tag) -> bool {
        self.release_quickly() && {
            src.retain(tag);
            self.copy_from(src, tag);
            true
        }
    }

    /// [`Raw::release`] of a string or an array, unless that would free it.
    #[inline(always)]
    pub unsafe fn release_quickly(self) -> bool {
        match &mut *self.0 {
            _ if self.tag() < Tag::FIRST_COUNTED as u32 => return true,
            Value::String(text) if text.is_shared() => std::ptr::drop_in_place(text),
            Value::Array(_, array) if Rc::strong_count(array) > 1 => std::ptr::drop_in_place(array),
            _ => return false,
        }
        *self.part(0) = Tag::Void as u32;
        true
    }

    /// Stores a plain value or a string.
    #[inline(always)]
    pub unsafe fn store_from(self, src: Raw, tag: Tag) {
        if tag == Tag::String { self.share_text_from(src) } else { self.copy_from(src, tag) }
    }

    #[inline(never)]
    unsafe fn share_text_from(self, src: Raw) {
        self.share_from(src, Tag::String);
    }

    /// Ends a reference, if this is one. The payload stays, so a value can be shared with itself.
    #[inline(always)]
    pub unsafe fn release(self) {
        if self.tag() >= Tag::FIRST_COUNTED as u32 {
            self.release_counted();
        }
    }

    #[inline(never)]
    unsafe fn release_counted(self) {
        match &mut *self.0 {
            Value::String(text) => std::ptr::drop_in_place(text),
            other => std::ptr::drop_in_place(other),
        }
        *self.part(0) = Tag::Void as u32;
    }

    /// Moves any value here.
    #[inline(always)]
    pub unsafe fn take_from(self, src: Raw) {
        let tag = src.tag();
        *src.part(0) = Tag::Void as u32;
        self.release();
        self.copy_from(src, Tag::Void);
        *self.part(0) = tag;
    }
}

impl Row {
    #[inline(always)]
    pub unsafe fn answer(&self, shape: ShapeId) -> usize {
        (&*self.answers.get()).get(shape.0 as usize).copied().unwrap_or(0)
    }

    /// Whether two rows of live typed code are about the same member.
    pub fn are_of_one_field(one: *const Row, other: *const Row) -> bool {
        // SAFETY: rows live as long as any typed code.
        match unsafe { (&(*one).question, &(*other).question) } {
            (Question::Field { name, ty, .. }, Question::Field { name: same, ty: also, .. }) => {
                (name, ty) == (same, also)
            }
            _ => false,
        }
    }
}

impl Vm {
    #[inline(always)]
    pub(super) unsafe fn cell(&mut self, object: Handle) -> *mut Object {
        debug_assert!(object.index() < self.store.cells.len());
        self.store.cells.as_mut_ptr().add(object.index())
    }

    #[inline(always)]
    pub(super) unsafe fn is_live(&mut self, object: Handle) -> bool {
        let cell = &*self.cell(object);
        cell.id as i32 == object.id() && cell.shape != ShapeId::DEAD
    }

    /// A live object's cell, and the row's answer for it.
    #[inline(always)]
    pub(super) unsafe fn ask(
        &mut self,
        object: Raw,
        row: *const Row,
    ) -> Option<(*mut Object, usize)> {
        let object = object.handle();
        let cell = self.cell(object);
        let answer = (*row).answer((*cell).shape);
        ((*cell).id as i32 == object.id() && answer != 0).then_some((cell, answer))
    }

    #[inline(always)]
    pub(super) unsafe fn field(&mut self, object: Raw, row: *const Row) -> Option<Raw> {
        let (cell, end) = self.ask(object, row)?;
        debug_assert!(end <= size_of_val(&(&(*cell).members)[..]));
        Some(Raw((*cell).members.as_mut_ptr().byte_add(end).sub(1)))
    }

    /// Where a live object has a native member, if that is known.
    #[inline(always)]
    pub(super) unsafe fn fixed_place(
        &mut self,
        object: Raw,
        site: *const DirectSite,
    ) -> Option<*mut u32> {
        let view = (*self.cell(object.handle())).links.as_ref()?.view;
        (view.class == (*site).class)
            .then(|| std::ptr::with_exposed_provenance_mut(view.address + (*site).offset))
    }

    /// Gives a row the entry that an object has just missed. False if there is none to give.
    #[cold]
    pub(crate) unsafe fn fill_row(&mut self, object: Handle, row: *const Row) -> bool {
        self.store.get(object).map(|cell| cell.shape).is_some_and(|it| self.fill_row_for(it, row))
    }

    pub(super) unsafe fn fill_row_for(&mut self, shape: ShapeId, row: *const Row) -> bool {
        if (*row).answer(shape) != 0 {
            return false;
        }

        let Some(answer) = self.answer(&(*row).question, shape) else { return false };
        let answers = &mut *(*row).answers.get();
        answers.resize(answers.len().max(shape.0 as usize + 1), 0);
        answers[shape.0 as usize] = answer;
        true
    }
}

impl TableKey {
    #[inline(never)]
    unsafe fn position_of_number(&self, table: &Table, slots: Slots) -> Option<usize> {
        table.position(&ManuallyDrop::new(self.key(slots)))
    }

    #[inline(always)]
    unsafe fn key(&self, slots: Slots) -> Key {
        match self.kind {
            KeyKind::Text => Key::from_text(slots.at(self.first).text()),
            KeyKind::Int => Key::Int(slots.at(self.first).int()),
            KeyKind::Pair => Key::Pair(slots.at(self.first).int(), slots.at(self.second).int()),
        }
    }

    #[inline(always)]
    pub unsafe fn hinted_entry_in<'a>(
        &self,
        table: &'a mut Table,
        slots: Slots,
    ) -> Option<&'a mut Entry> {
        (self.kind == KeyKind::Text).then(|| table.hinted_entry(slots.at(self.first).text()))?
    }

    #[inline(always)]
    pub unsafe fn entry_in<'a>(&self, table: &'a mut Table, slots: Slots) -> Option<&'a mut Entry> {
        if self.kind == KeyKind::Text {
            return table.entry_of_text(slots.at(self.first).text());
        }
        let position = self.position_of_number(table, slots)?;
        table.value_at_mut(position)
    }

    #[inline(never)]
    pub unsafe fn add_to(
        &self,
        table: &mut Table,
        slots: Slots,
        src: Raw,
        tag: Tag,
        is_declared: bool,
    ) -> Option<()> {
        table.push(self.key(slots), Entry { value: src.cloned(tag), is_declared }).ok()
    }
}
