//! Which slots are in registers, and reading and writing values either there or in memory.

use std::collections::BTreeMap;

use cranelift_codegen::ir::types::{F32, F32X4, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use smallvec::SmallVec;

use super::layout::{VALUE, WIDE, WORD};
use super::objects::Known;
use super::tables::Found;
use super::translate::{Region, Translator};
use crate::compile::Slot;
use crate::syntax::Tag;
use crate::vm::typed::Reg;

/// A value that holds no reference, in registers. A borrowed one has the void tag.
#[derive(Clone, PartialEq, Eq)]
pub struct SsaValue {
    pub tag: Tag,
    /// One for a number, a bool, a vector or an object, none for void, else both payloads.
    /// A vector lies as it does in a value, with anything in the tag's lane.
    pub parts: SmallVec<[ir::Value; 2]>,
}

impl SsaValue {
    pub fn of(tag: Tag, value: ir::Value) -> SsaValue {
        SsaValue { tag, parts: [value].into_iter().collect() }
    }

    pub fn void() -> SsaValue {
        SsaValue { tag: Tag::Void, parts: SmallVec::new() }
    }

    pub fn is_like(&self, other: &SsaValue) -> bool {
        (self.tag, self.parts.len()) == (other.tag, other.parts.len())
    }
}

/// What is known at one place in a unit. Slots count from the unit's base.
#[derive(Clone, Default)]
pub struct State {
    /// A slot that is here has no reference in memory. It is dirty if memory is out of date.
    pub slots: BTreeMap<Slot, (SsaValue, bool)>,
    pub objects: Vec<Known>,
    pub entries: Vec<Found>,
}

impl State {
    pub fn dirty(&self) -> impl Iterator<Item = (Slot, &SsaValue)> {
        self.slots.iter().filter(|(_, (_, is_dirty))| *is_dirty).map(|(&at, (held, _))| (at, held))
    }

    pub fn forget_from(&mut self, first: Slot) {
        self.slots.split_off(&first);
        self.entries.retain(|found| found.slots.iter().all(|&slot| slot < first));
    }

    pub fn note_write(&mut self, slot: Slot) {
        self.entries.retain(|found| !found.slots.contains(&slot));
    }
}

/// Where a value is in memory.
#[derive(Clone, Copy)]
pub struct Place {
    pub pointer: ir::Value,
    pub offset: i32,
    pub region: Region,
}

impl Place {
    pub fn plus(self, bytes: i32) -> Place {
        Place { offset: self.offset + bytes, ..self }
    }
}

pub fn fits_a_register(tag: Tag) -> bool {
    (Tag::Int..=Tag::Object).contains(&tag)
}

impl Translator<'_> {
    pub fn slot(&self, reg: Reg) -> Slot {
        self.call().offset + reg.slot()
    }

    pub fn place_of(&self, slot: Slot) -> Place {
        Place { pointer: self.base, offset: slot as i32 * VALUE, region: Region::Slots }
    }

    pub fn place(&self, reg: Reg) -> Place {
        self.place_of(self.slot(reg))
    }

    pub fn load(&mut self, ty: ir::Type, place: Place) -> ir::Value {
        let flags = self.flags(place.region);
        self.builder.ins().load(ty, flags, place.pointer, place.offset)
    }

    pub fn store(&mut self, value: ir::Value, place: Place) {
        let flags = self.flags(place.region);
        self.builder.ins().store(flags, value, place.pointer, place.offset);
    }

    pub fn address(&mut self, place: Place) -> ir::Value {
        self.builder.ins().iadd_imm_s(place.pointer, i64::from(place.offset))
    }

    /// The payload of a value in memory. One that holds a reference comes out borrowed.
    pub fn load_value(&mut self, tag: Tag, place: Place) -> SsaValue {
        let value = match tag {
            Tag::Int => self.load(I32, place.plus(WORD)),
            Tag::Float => self.load(F32, place.plus(WORD)),
            Tag::Bool => {
                let flags = self.flags(place.region);
                self.builder.ins().uload8(I32, flags, place.pointer, place.offset + WORD)
            }
            Tag::Object => self.load(I64, place.plus(WIDE)),
            Tag::Vector => {
                // As a float the tag is subnormal, which would slow arithmetic down.
                let (whole, mask) = (self.load(F32X4, place), self.lanes([0, !0, !0, !0]));
                self.builder.ins().band(whole, mask)
            }
            _ => {
                let parts = [self.load(I32, place.plus(WORD)), self.load(I64, place.plus(WIDE))];
                let tag = if tag < Tag::FIRST_COUNTED { tag } else { Tag::Void };
                return SsaValue { tag, parts: parts.into() };
            }
        };
        SsaValue::of(tag, value)
    }

    pub fn lanes(&mut self, bits: [u32; 4]) -> ir::Value {
        let bytes: Vec<u8> = bits.into_iter().flat_map(u32::to_le_bytes).collect();
        let constant = self.builder.func.dfg.constants.insert(bytes.into());
        self.builder.ins().vconst(F32X4, constant)
    }

    /// Writes over a value that has the same tag.
    pub fn store_payload(&mut self, held: &SsaValue, place: Place) {
        match (held.tag, &held.parts[..]) {
            (Tag::Vector, &[vector]) => {
                let tag = self.builder.ins().f32const(f32::from_bits(Tag::Vector as u32));
                let whole = self.builder.ins().insertlane(vector, tag, 0);
                self.store(whole, place);
            }
            (Tag::Object, &[handle]) => self.store(handle, place.plus(WIDE)),
            (_, parts) => {
                parts.iter().zip([WORD, WIDE]).for_each(|(&it, at)| self.store(it, place.plus(at)))
            }
        }
    }

    pub fn store_tag(&mut self, tag: Tag, place: Place) {
        let tag = self.int(tag as i32);
        self.store(tag, place);
    }

    pub fn store_value(&mut self, held: &SsaValue, place: Place) {
        if held.tag != Tag::Vector {
            self.store_tag(held.tag, place);
        }
        self.store_payload(held, place);
    }

    /// What a slot holds, which has this tag or is borrowed.
    pub fn held_in(&mut self, slot: Slot, tag: Tag) -> SsaValue {
        if let Some((held, _)) = self.state.slots.get(&slot)
            && (held.tag == tag || !fits_a_register(tag))
        {
            return held.clone();
        }
        let held = self.load_value(tag, self.place_of(slot));
        if fits_a_register(tag) {
            self.state.slots.insert(slot, (held.clone(), false));
        }
        held
    }

    pub fn held(&mut self, reg: Reg, tag: Tag) -> SsaValue {
        self.held_in(self.slot(reg), tag)
    }

    /// A number, a bool, a vector or an object.
    pub fn read(&mut self, reg: Reg, tag: Tag) -> ir::Value {
        self.held(reg, tag).parts[0]
    }

    /// Where a string or a container points.
    pub fn pointer_in(&mut self, reg: Reg) -> ir::Value {
        match self.state.slots.get(&self.slot(reg)) {
            Some((held, _)) => held.parts[1],
            None => self.load(I64, self.place(reg).plus(WIDE)),
        }
    }

    pub fn hold(&mut self, reg: Reg, held: SsaValue) {
        self.state.note_write(self.slot(reg));
        self.state.slots.insert(self.slot(reg), (held, true));
    }

    pub fn write(&mut self, reg: Reg, tag: Tag, value: ir::Value) {
        self.hold(reg, SsaValue::of(tag, value));
    }

    /// Says that a slot is about to be written in memory.
    pub fn forget(&mut self, reg: Reg) {
        self.state.note_write(self.slot(reg));
        self.state.slots.remove(&self.slot(reg));
    }

    /// Brings memory up to date with a slot.
    pub fn flush_slot(&mut self, slot: Slot) {
        if let Some((held, is_dirty @ true)) = self.state.slots.get_mut(&slot) {
            *is_dirty = false;
            let held = held.clone();
            self.store_value(&held, self.place_of(slot));
        }
    }

    pub fn flush(&mut self, reg: Reg) {
        self.flush_slot(self.slot(reg));
    }

    pub fn flush_unless(&mut self, stays: impl Fn(Slot) -> bool) {
        let dirty: Vec<Slot> = self.state.dirty().map(|(slot, _)| slot).collect();
        dirty.into_iter().filter(|&slot| !stays(slot)).for_each(|slot| self.flush_slot(slot));
    }

    /// Before something that may look at or change anything.
    pub fn flush_and_forget_all(&mut self) {
        self.flush_unless(|_| false);
        self.state = State::default();
    }
}
