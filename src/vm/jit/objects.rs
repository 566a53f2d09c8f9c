//! Machine code for objects. One check of an object's shape serves until something may change it.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use smallvec::SmallVec;

use super::layout::{self, VALUE};
use super::registers::Place;
use super::runtime::Cause;
use super::translate::{Region, Translator};
use crate::objects::{Object, ShapeId};
use crate::syntax::Tag;
use crate::vm::stack::Site;
use crate::vm::typed::{self, DirectSite, InlineCache, Reg};

/// Up to this many shapes are told apart by comparing, and more by looking in the inline cache.
pub const MOST_SHAPES: usize = 4;

const _: () = assert!(ShapeId::DEAD.0 == 0);

/// An object whose id has been checked.
#[derive(Clone, PartialEq, Eq)]
pub struct Known {
    pub handle: ir::Value,
    pub cell: ir::Value,
    pub shape: ir::Value,
    /// The shapes that it may have. Empty if that is not known.
    pub among: SmallVec<[ShapeId; MOST_SHAPES]>,
}

/// What an inline cache says about an object.
#[derive(Clone, Copy)]
pub enum CacheEntry {
    Fixed(usize),
    LookedUp(ir::Value),
}

pub fn in_cell(pointer: ir::Value, offset: i32) -> Place {
    Place { pointer, offset, region: Region::Structure }
}

impl Translator<'_> {
    pub fn id_of(&mut self, handle: ir::Value) -> ir::Value {
        let id = self.builder.ins().ushr_imm_u(handle, 32);
        self.builder.ins().ireduce(I32, id)
    }

    pub fn cell_of(&mut self, handle: ir::Value) -> ir::Value {
        let index = self.builder.ins().ireduce(I32, handle);
        let index = self.builder.ins().uextend(I64, index);
        let bytes = self.builder.ins().imul_imm_u(index, size_of::<Object>() as i64);
        let cells = self.field(self.machine, self.layout.cells.start);
        self.builder.ins().iadd(cells, bytes)
    }

    pub fn has_id(&mut self, cell: ir::Value, handle: ir::Value) -> ir::Value {
        let (found, id) = (self.load(I32, in_cell(cell, layout::ID)), self.id_of(handle));
        self.builder.ins().icmp(IntCC::Equal, found, id)
    }

    pub fn is_alive(&mut self, handle: ir::Value) -> ir::Value {
        let cell = self.cell_of(handle);
        let (has_id, shape) =
            (self.has_id(cell, handle), self.load(I32, in_cell(cell, layout::SHAPE)));
        let has_shape = self.builder.ins().icmp_imm_u(IntCC::NotEqual, shape, 0);
        let is_alive = self.builder.ins().band(has_id, has_shape);
        self.truth(is_alive)
    }

    /// A dead object equals null, though not another dead one.
    pub fn is_same_object(&mut self, a: ir::Value, b: ir::Value) -> ir::Value {
        let mut as_compared = |handle, other| {
            let is_alive = self.is_alive(handle);
            let (null, is_other_real) =
                (self.wide(0), self.builder.ins().icmp_imm_u(IntCC::NotEqual, other, 0));
            let is_other_real = self.truth(is_other_real);
            let stays = self.builder.ins().bor(is_alive, is_other_real);
            self.builder.ins().select(stays, handle, null)
        };
        let (a, b) = (as_compared(a, b), as_compared(b, a));
        let is_same = self.builder.ins().icmp(IntCC::Equal, a, b);
        self.truth(is_same)
    }

    /// Exits unless the object's cell still has its id. It may yet have the dead shape.
    pub fn known(&mut self, object: Reg) -> Known {
        let handle = self.read(object, Tag::Object);
        if let Some(known) = self.state.objects.iter().find(|it| it.handle == handle) {
            return known.clone();
        }
        let cell = self.cell_of(handle);
        let has_id = self.has_id(cell, handle);
        self.guard(has_id, Cause::Guard);
        let shape = self.load(I32, in_cell(cell, layout::SHAPE));
        let known = Known { handle, cell, shape, among: SmallVec::new() };
        self.learn(known.clone());
        known
    }

    fn learn(&mut self, known: Known) {
        self.state.objects.retain(|it| it.handle != known.handle);
        self.state.objects.push(known);
    }

    pub fn learn_shape(&mut self, handle: ir::Value, cell: ir::Value, id: ShapeId) {
        let shape = self.int(id.0.cast_signed());
        self.learn(Known { handle, cell, shape, among: [id].into_iter().collect() });
    }

    /// The shapes that an object is expected to have here, each with the inline cache's entry.
    pub fn cases(&mut self, known: &Known, cache: &InlineCache) -> Vec<(ShapeId, usize)> {
        let mut shapes = known.among.to_vec();
        if shapes.is_empty() {
            shapes = cache.shapes();
        }
        if shapes.is_empty() {
            let call = self.call();
            shapes.push(Site { function: &call.function, pc: call.line.last }.feedback().shape);
        }
        shapes
            .into_iter()
            .filter_map(|it| Some((it, typed::resolve_query(self.vm, cache.query(), it)?)))
            .collect()
    }

    pub fn has_shape(&mut self, known: &Known, shape: ShapeId) -> ir::Value {
        self.builder.ins().icmp_imm_u(IntCC::Equal, known.shape, i64::from(shape.0))
    }

    /// Whether these are all the shapes that the object may have.
    pub fn covers(known: &Known, cases: &[(ShapeId, usize)]) -> bool {
        !cases.is_empty() && known.among.len() == cases.len()
    }

    pub fn probe_cache(&mut self, object: Reg, cache: &InlineCache) -> (Known, CacheEntry) {
        let mut known = self.known(object);
        let cases = self.cases(&known, cache);
        let is_covered = Self::covers(&known, &cases);
        let is_fixed = (is_covered
            || (self.speculates && (1..=MOST_SHAPES).contains(&cases.len())))
            && cases.iter().all(|case| case.1 == cases[0].1);
        if !is_fixed {
            let cached = self.look_up(&known, cache);
            return (known, CacheEntry::LookedUp(cached));
        }
        if !is_covered {
            let mut is_among = self.has_shape(&known, cases[0].0);
            for &(shape, _) in &cases[1..] {
                let has_shape = self.has_shape(&known, shape);
                is_among = self.builder.ins().bor(is_among, has_shape);
            }
            self.guard(is_among, Cause::OtherShape);
            known.among = cases.iter().map(|case| case.0).collect();
            self.learn(known.clone());
        }
        (known, CacheEntry::Fixed(cases[0].1))
    }

    /// Reads the inline cache as the interpreter does.
    pub fn look_up(&mut self, known: &Known, cache: &InlineCache) -> ir::Value {
        let entries = self.pointer(cache.entries_pointer());
        let shape = self.builder.ins().uextend(I64, known.shape);
        let len = self.field(entries, self.layout.pointers.len);
        let is_within = self.builder.ins().icmp(IntCC::UnsignedLessThan, shape, len);
        self.guard(is_within, Cause::Guard);
        let start = self.field(entries, self.layout.pointers.start);
        let bytes = self.builder.ins().ishl_imm_u(shape, 3);
        let entry = self.builder.ins().iadd(start, bytes);
        let cached = self.field(entry, 0);
        self.guard(cached, Cause::Guard);
        cached
    }

    pub fn member(&mut self, object: Reg, cache: &InlineCache) -> Place {
        let (known, end) = self.probe_cache(object, cache);
        let members = self.field(known.cell, self.layout.members.start);
        let (pointer, end) = match end {
            CacheEntry::Fixed(end) => (members, end as i32),
            CacheEntry::LookedUp(end) => (self.builder.ins().iadd(members, end), 0),
        };
        Place { pointer, offset: end - VALUE, region: Region::Values }
    }

    /// Uses a native member where the object's view has it, and otherwise as the interpreter does.
    pub fn at_fixed_place(
        &mut self,
        object: Reg,
        site: &DirectSite,
        writes: Option<(Reg, Tag)>,
        use_it: impl FnOnce(&mut Self, Place),
    ) {
        let DirectSite { class, offset, .. } = *site;
        let cell = self.known(object).cell;
        let (slow, state) = (self.builder.create_block(), self.state.clone());
        let links = self.field(cell, layout::LINKS);
        self.branch(links, false, slow);
        let (found, class) = (self.field(links, layout::VIEW_CLASS), self.wide(class as i64));
        let is_of_class = self.builder.ins().icmp(IntCC::Equal, found, class);
        self.branch(is_of_class, false, slow);
        let (address, offset) = (self.field(links, layout::VIEW_ADDRESS), self.wide(offset as i64));
        let pointer = self.builder.ins().iadd(address, offset);
        use_it(self, Place { pointer, offset: 0, region: Region::Words });
        let direct = self.edge();

        self.go_on_in(slow, state);
        self.step();
        writes.inspect(|&(dst, tag)| _ = self.held(dst, tag));
        let through_accessor = self.edge();
        self.merge(vec![direct, through_accessor]);
    }

    pub fn declare(&mut self, tag: Tag, src: Reg, object: Reg, cache: &InlineCache) {
        let (known, longer) = self.probe_cache(object, cache);
        let (slow, done, members) =
            (self.cold_block(), self.builder.create_block(), self.layout.members);
        let (len, capacity) =
            (self.field(known.cell, members.len), self.field(known.cell, members.capacity));
        let has_room = self.builder.ins().icmp(IntCC::UnsignedLessThan, len, capacity);
        if tag != Tag::String {
            self.held(src, tag);
        }
        self.branch(has_room, false, slow);
        let state = self.state.clone();

        let held = if tag == Tag::String { self.retained(src, tag) } else { self.held(src, tag) };
        let start = self.field(known.cell, members.start);
        let bytes = self.builder.ins().imul_imm_u(len, i64::from(VALUE));
        let pointer = self.builder.ins().iadd(start, bytes);
        self.store_value(&held, Place { pointer, offset: 0, region: Region::Values });
        let len = self.builder.ins().iadd_imm_s(len, 1);
        self.store(len, in_cell(known.cell, members.len));
        let shape = match longer {
            CacheEntry::Fixed(shape) => self.int(shape as i32),
            CacheEntry::LookedUp(shape) => self.builder.ins().ireduce(I32, shape),
        };
        self.store(shape, in_cell(known.cell, layout::SHAPE));
        self.builder.ins().jump(done, &[]);

        self.go_on_in(slow, state.clone());
        // The interpreter reads the inline cache, which may lack an entry that was fixed above.

        known.among.iter().for_each(|&shape| _ = cache.fill(self.vm, shape));
        self.step();
        self.builder.ins().jump(done, &[]);

        self.go_on_in(done, state);
        // Any other handle may be of this very object.
        self.state.objects.clear();
        if let CacheEntry::Fixed(shape) = longer {
            self.learn_shape(known.handle, known.cell, ShapeId(shape as u32));
        }
    }
}
