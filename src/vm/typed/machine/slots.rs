//! Raw access to values, for typed code.
//!
//! # Invariants
//!
//! - A [`Raw`] points to a valid [`Value`], which nothing else is borrowing.
//! - A reader is only used on a value of its type, or on one that is borrowed from such a value and
//!   whose original is alive. The specialiser sees to that, and debug builds check the tag.
//! - A plain write goes only where there is no counted value, so it need not drop anything.
//! - No `RefCell` of a container is borrowed while a script runs, so typed code skips the flags.
//! - A handle in a value has the index of a cell: the store never shrinks, and the API lets in no
//!   handle of another VM.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::rc::Rc;

use crate::objects::{Object, ShapeId};
use crate::syntax::{Symbol, Tag};
use crate::value::{Array, Cursor, Entry, Handle, Key, Record, Shared, Str, Table, Value, Vec3};
use crate::vm::Runtime;
use crate::vm::typed::caches::InlineCache;
use crate::vm::typed::instr::{KeyKind, Reg, TableKey};
use crate::vm::typed::sites::DirectSite;

const _: () = assert!(cfg!(target_endian = "little"), "a bool is written as a whole word");

/// Where a value's first payload is. The tag takes four bytes, and padding may follow it.
const fn payload_offset<T>() -> usize {
    size_of::<u32>().next_multiple_of(align_of::<T>())
}

/// Where the payload is that follows a four-byte one.
const SECOND: usize = 8;

const _: () = assert!(align_of::<Handle>() <= SECOND && align_of::<usize>() <= SECOND);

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
    unsafe fn payload<T>(self, tag: Tag) -> *mut T {
        debug_assert!(self.tag() == tag as u32 || (self.tag() == 0 && tag >= Tag::FIRST_COUNTED));
        self.part(payload_offset::<T>())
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
        *self.payload(Tag::Int)
    }

    #[inline(always)]
    pub unsafe fn float(self) -> f32 {
        *self.payload(Tag::Float)
    }

    #[inline(always)]
    pub unsafe fn bool(self) -> bool {
        *self.payload::<u8>(Tag::Bool) != 0
    }

    /// The bits that an array keeps for an int, a float or a bool.
    #[inline(always)]
    pub unsafe fn word(self, tag: Tag) -> u32 {
        if tag == Tag::Bool { self.bool().into() } else { *self.payload(tag) }
    }

    #[inline(always)]
    pub unsafe fn vector(self) -> Vec3 {
        // Three loads, so that none is wider than the store that it follows.
        Vec3::from_array([0, 1, 2].map(|axis| self.axis(axis).read_volatile()))
    }

    #[inline(always)]
    pub unsafe fn axis(self, axis: u8) -> *mut f32 {
        self.payload::<f32>(Tag::Vector).add(axis.into())
    }

    #[inline(always)]
    pub unsafe fn handle(self) -> Handle {
        *self.payload(Tag::Object)
    }

    #[inline(always)]
    pub unsafe fn text<'a>(self) -> &'a Str {
        &*self.payload(Tag::String)
    }

    #[inline(always)]
    unsafe fn shared<'a, T>(self, tag: Tag) -> &'a mut T {
        let shared = self.reference::<T>(tag);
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
        &*self.part(payload_offset::<Cursor>())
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
        *self.part(payload_offset::<Handle>()) = object;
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
        Rc::strong_count(self.reference::<Record>(Tag::Struct))
    }

    /// Moves a struct's reference out.
    #[inline(always)]
    pub unsafe fn take_record(self) -> Shared<Record> {
        *self.part(0) = Tag::Void as u32;
        self.part::<Shared<Record>>(SECOND).read()
    }

    /// The name and the object of a function, or the name and the packed scope of a ripple.
    #[inline(always)]
    pub unsafe fn named(self, tag: Tag) -> (Symbol, Handle) {
        (*self.payload(tag), *self.part(SECOND))
    }

    #[inline(always)]
    pub unsafe fn set_named(self, tag: Tag, name: Symbol, object: Handle) {
        self.set_word(tag, name.0);
        *self.part(SECOND) = object;
    }

    /// A value of its own, made from one that may be borrowed.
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
            Tag::Array => std::mem::forget(self.reference::<Array>(tag).clone()),
            Tag::Table => std::mem::forget(self.reference::<Table>(tag).clone()),
            _ => std::mem::forget(self.reference::<Record>(tag).clone()),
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

    /// A table's is its only payload. An array's and a struct's follow the rest of their type.
    #[inline(always)]
    unsafe fn reference<'a, T>(self, tag: Tag) -> &'a Shared<T> {
        debug_assert!(self.tag() == tag as u32 || self.tag() == Tag::Void as u32);
        &*self.part(if tag == Tag::Table { payload_offset::<Shared<T>>() } else { SECOND })
    }

    #[inline(always)]
    pub unsafe fn words<'a>(self) -> &'a mut Vec<u32> {
        &mut *std::ptr::from_mut(self.array()).byte_add(Array::WORDS).cast()
    }

    #[inline(always)]
    pub unsafe fn items<'a>(self) -> &'a mut Vec<Value> {
        &mut *std::ptr::from_mut(self.array()).byte_add(Array::VALUES).cast()
    }

    #[inline(always)]
    pub unsafe fn fields<'a>(self) -> &'a mut Vec<Value> {
        &mut *std::ptr::from_mut(self.record()).byte_add(Record::FIELDS).cast()
    }
}

impl InlineCache {
    #[inline(always)]
    pub unsafe fn entry(&self, shape: ShapeId) -> usize {
        (&*self.entries_pointer()).get(shape.0 as usize).copied().unwrap_or(0)
    }
}

#[inline(always)]
pub unsafe fn cell_at(vm: &mut Runtime, object: Handle) -> *mut Object {
    debug_assert!(vm.store.has_cell(object));
    vm.store.cells_pointer().add(object.index())
}

#[inline(always)]
pub unsafe fn is_live(vm: &mut Runtime, object: Handle) -> bool {
    let cell = &*cell_at(vm, object);
    cell.id as i32 == object.id() && cell.shape != ShapeId::DEAD
}

/// A live object's cell, and the inline cache's entry for it.
#[inline(always)]
pub unsafe fn look_up_cache(
    vm: &mut Runtime,
    object: Raw,
    cache: *const InlineCache,
) -> Option<(*mut Object, usize)> {
    let object = object.handle();
    let cell = cell_at(vm, object);
    let cached = (*cache).entry((*cell).shape);
    ((*cell).id as i32 == object.id() && cached != 0).then_some((cell, cached))
}

#[inline(always)]
pub unsafe fn cached_field(
    vm: &mut Runtime,
    object: Raw,
    cache: *const InlineCache,
) -> Option<Raw> {
    let (cell, end) = look_up_cache(vm, object, cache)?;
    debug_assert!(end <= size_of_val(&(&(*cell).members)[..]));
    Some(Raw((*cell).members.as_mut_ptr().byte_add(end).sub(1)))
}

/// Where a live object has a native member, if that is known.
#[inline(always)]
pub unsafe fn fixed_place(
    vm: &mut Runtime,
    object: Raw,
    site: *const DirectSite,
) -> Option<*mut u32> {
    let view = (*cell_at(vm, object.handle())).links.as_ref()?.view;
    (view.class == (*site).class)
        .then(|| std::ptr::with_exposed_provenance_mut(view.address + (*site).offset))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Type;
    use crate::value::{Heap, Layout};

    /// Where a payload lies depends on the size and the alignment of a pointer.
    #[test]
    fn each_payload_is_where_it_is_read() {
        let (heap, object) = (Heap::default(), Handle::new(3, 7));
        let mut table = Value::from(Table::new(&heap).unwrap());
        let Value::Table(shared) = table.clone() else { unreachable!() };
        let (cursor, layout) = (shared.borrow_mut().cursor(), Rc::new(Layout::empty(Symbol(5))));
        let mut record = Record::of(&layout, Vec::new(), &heap).unwrap();
        let mut array = Value::from(Array::collect(Type::Int, &heap, [Ok(Value::Int(9))]).unwrap());
        let mut text = Value::String(Str::new("tin", &heap).unwrap());
        shared
            .borrow_mut()
            .push(Key::Int(1), Entry { value: Value::Int(2), is_declared: false })
            .unwrap();
        // SAFETY: each reader is used on a value of its type.
        unsafe {
            assert_eq!(Raw(&mut Value::Object(object)).handle(), object);
            assert_eq!(
                Raw(&mut Value::Function(Symbol(5), object)).named(Tag::Function),
                (Symbol(5), object)
            );
            assert_eq!(
                Raw(&mut Value::Vector(Vec3::X + Vec3::Z)).vector(),
                Vec3::new(1.0, 0.0, 1.0)
            );
            assert_eq!(&**Raw(&mut text).text(), "tin");
            assert_eq!(Raw(&mut array).words(), &[9]);
            assert!(Rc::ptr_eq(Raw(&mut record).record().layout(), &layout));
            assert!(std::ptr::eq(Raw(&mut table).table(), shared.as_ptr()));
            assert!(shared.borrow().next(Raw(&mut Value::Cursor(cursor)).cursor()).is_some());
        }
    }
}
