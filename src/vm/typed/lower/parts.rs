//! Typed instructions for globals, members, elements and entries.

use super::accessors::Use;
use super::{Input, Lowerer};
use crate::compile::{Access, Op, Operand, Operands, PlaceId, Projection, Slot};
use crate::syntax::{Symbol, Tag, Type};
use crate::value::{Layout, Value};
use crate::vm::bytecode::axis_of;
use crate::vm::typed::caches::{Query, may_use};
use crate::vm::typed::instr::{Instr, KeyKind, Reg, TableKey, fetched_tag};

impl Lowerer<'_> {
    pub fn part_operation(&mut self, op: Op) -> Option<()> {
        match op {
            Op::SetGlobal { global, src } if matches!(self.type_of(src), Type::Struct(_)) => {
                self.store_record(Projection::Global(global), src)
            }
            Op::SetMember { holder, name, src, access, origin }
                if matches!(self.type_of(src), Type::Struct(_)) =>
            {
                self.store_record(Projection::Member { holder, name, access, origin }, src)
            }
            Op::SetIndex { holder, keys, src, origin }
                if matches!(self.type_of(src), Type::Struct(_)) =>
            {
                self.store_record(Projection::Index { holder, keys, origin }, src)
            }
            Op::SetGlobal { global, src } => {
                let value = self.input_as(src, self.vm.program.globals().info(global).global.ty)?;
                self.set_global(global, value)
            }
            Op::GetMember { dst, holder, name, access }
                if let Some(member) = self.native_member(holder, name) =>
            {
                self.access_native(member, holder, access, Use::Read(dst))
            }
            Op::SetMember { holder, name, src, access, .. }
                if let Some(member) = self.native_member(holder, name) =>
            {
                self.access_native(member, holder, access, Use::Write(src))
            }
            Op::GetMember { dst, holder, name, access } => {
                self.get_member(dst, holder, name, access)
            }
            Op::SetMember { holder, name, src, access, origin } => {
                let ty = match self.type_of(holder) {
                    Type::Vector => Type::Float,
                    Type::Struct(owner) => self.field(owner, name, access)?.1,
                    _ => self.feedback().ty?,
                };
                let value = self.input_as(src, ty)?;
                self.set_member(holder, name, value, access, origin, true)
            }
            Op::DeclareMember { holder, name, src, .. } => {
                let (value, object) = (self.storable(src)?, self.input_of(holder, Type::Object)?);
                let cache = self.inline_cache(
                    Query::Declare { name, ty: value.ty },
                    Some(self.feedback().shape),
                )?;
                self.effect(Instr::DeclareField {
                    tag: Tag::of(value.ty),
                    src: value.reg,
                    object,
                    cache,
                })
            }
            Op::Initialize { name, src } => {
                let value = self.storable(src)?;
                self.set_member(Operand::Slot(0), name, value, Access::Inside, None, false)
            }
            Op::GetIndex { dst, holder, keys } => self.get_index(dst, holder, keys),
            Op::SetIndex { holder, keys, src, origin } => {
                let value = self
                    .input_as(src, self.type_of(holder).element().unwrap_or(self.type_of(src)))?;
                self.set_index(holder, keys, value, origin, false)
            }
            Op::DeclareEntry { holder, keys, src, origin, keep: false }
                if self.type_of(holder) == Type::Table =>
            {
                let value = self.input(src)?;
                self.set_index(holder, keys, value, origin, true)
            }
            Op::Append { array, src } => self.push(Operand::Slot(array), src, None),
            Op::Walk { state, src } => {
                let array = self.input(src).filter(|it| it.ty.element().is_some())?;
                self.place(Reg::of(state), array);
                self.load(Reg::of(state + 1), &Value::Int(0));
                self.define(state, array.ty);
                self.define(state + 1, Type::Int);
                Some(())
            }
            Op::Next { state, with_key, exit } => self.next(state, with_key, exit as i32),
            _ => None,
        }
    }

    pub fn input_of(&mut self, operand: Operand, ty: Type) -> Option<Reg> {
        self.input(operand).filter(|input| input.ty == ty).map(|input| input.reg)
    }

    /// Lends out the struct in a place that may be written without firing anything.
    pub fn fetch_to_write(&mut self, target: Projection, ty: Type) -> Option<Reg> {
        let (tag, dst) = (Tag::Void, self.scratch());
        let fetch = match target {
            Projection::Global(global) => {
                let info = self.vm.program.globals().info(global);
                (info.global.ty == ty && info.accessor.is_none() && !info.global.is_const)
                    .then_some(())?;
                Instr::GetGlobal { tag, dst, global }
            }
            Projection::Member { holder, name, access, origin }
                if let Type::Struct(owner) = self.type_of(holder) =>
            {
                let (position, _, layout) =
                    self.field(owner, name, access).filter(|it| it.1 == ty)?;
                self.check_place(origin)?;
                Instr::GetPart { tag, position, dst, record: self.input(holder)?.reg, layout }
            }
            Projection::Member { holder, name, access, .. } => {
                let query = Query::Field { name, ty, access, is_write: true };
                let cache = self.inline_cache(query, Some(self.feedback().shape))?;
                Instr::GetField { tag, dst, object: self.input_of(holder, Type::Object)?, cache }
            }
            Projection::Index { holder, keys, origin } => {
                self.check_place(origin)?;
                let array = self.input_of(holder, ty.array())?;
                Instr::GetItem { tag, dst, array, index: self.array_index(keys)? }
            }
            Projection::Local(_) | Projection::Const(_) => return None,
        };
        self.emit(fetch);
        Some(dst)
    }

    /// A value that a store need not copy.
    fn storable(&mut self, operand: Operand) -> Option<Input> {
        self.input(operand).filter(|input| is_storable(input.ty))
    }

    pub fn get_global(&mut self, dst: Slot, global: u32) -> Option<()> {
        let info =
            Some(self.vm.program.globals().info(global)).filter(|info| info.accessor.is_none())?;
        let ty = info.global.ty;
        if info.global.is_const && ty.is_word() {
            let value = self.vm.program.globals_mut().inline(global);
            self.load(Reg::of(dst), &value);
            self.define(dst, ty);
            return Some(());
        }
        self.result(dst, ty, |dst| Instr::GetGlobal { tag: fetched_tag(ty), dst, global })
    }

    fn set_global(&mut self, global: u32, value: Input) -> Option<()> {
        let info = self.vm.program.globals().info(global);
        (info.accessor.is_none() && !info.global.is_const && is_storable(value.ty)).then_some(())?;
        self.effect(Instr::SetGlobal { tag: Tag::of(value.ty), src: value.reg, global })
    }

    /// The position, type and layout of a struct's field that this access may both read and write.
    fn field(
        &mut self,
        owner: Symbol,
        name: Symbol,
        access: Access,
    ) -> Option<(u8, Type, *const Layout)> {
        let layout = self.vm.program.classes().layout(owner)?.clone();
        let position = layout.position(name)?;
        let field =
            Some(layout.fields[position]).filter(|it| may_use(access, it.mode, it.ty, true))?;
        Some((position.try_into().ok()?, field.ty, self.out.pins.pin(layout)))
    }

    fn get_member(
        &mut self,
        dst: Slot,
        holder: Operand,
        name: Symbol,
        access: Access,
    ) -> Option<()> {
        let (is_private, holder) = (self.is_private(holder), self.input(holder)?);
        match holder.ty {
            Type::Vector => {
                let axis = axis_of(name)? as u8;
                self.result(dst, Type::Float, |dst| Instr::GetAxis {
                    axis,
                    dst,
                    vector: holder.reg,
                })
            }
            Type::Struct(owner) => {
                let (position, ty, layout) = self.field(owner, name, access)?;
                let (tag, record) = (fetched_tag(ty), holder.reg);
                self.result(dst, ty, |dst| Instr::GetPart { tag, position, dst, record, layout })?;
                self.within_locals.extend(is_private.then_some(dst));
                Some(())
            }
            Type::Object => {
                let (ty, shape) = (self.feedback().ty?, self.feedback().shape);
                if let Some(cache) =
                    self.inline_cache(Query::Bound { name, ty, access }, Some(shape))
                {
                    let (tag, object) = (Tag::of(ty), holder.reg);
                    self.emit(Instr::CheckCache { object, cache });
                    return self.result(dst, ty, |dst| Instr::Bind { tag, dst, object, name });
                }
                if let Some(cache) =
                    self.inline_cache(Query::Getter { name, ty, access }, Some(shape))
                {
                    self.emit(Instr::CallMethod { base: Reg::of(dst), object: holder.reg, cache });
                    return self.called(dst, &[], ty);
                }
                let cache = self.inline_cache(
                    Query::Field { name, ty, access, is_write: false },
                    Some(shape),
                )?;
                self.result(dst, ty, |dst| Instr::GetField {
                    tag: fetched_tag(ty),
                    dst,
                    object: holder.reg,
                    cache,
                })
            }
            _ => None,
        }
    }

    /// `has_shape` is whether this operation's feedback is about this very holder.
    fn set_member(
        &mut self,
        holder: Operand,
        name: Symbol,
        value: Input,
        access: Access,
        origin: PlaceId,
        has_shape: bool,
    ) -> Option<()> {
        let (tag, src) = (Tag::of(value.ty), Some(value.reg).filter(|_| is_storable(value.ty))?);
        let holder = self.input(holder)?;
        match holder.ty {
            Type::Vector => {
                let projection = self.code.projections[origin? as usize];
                self.emit(Instr::SetAxis { axis: axis_of(name)? as u8, vector: holder.reg, src });
                self.store_back(projection, holder)
            }
            Type::Struct(owner) => {
                let (position, _, layout) = self.field(owner, name, access)?;
                self.check_place(origin)?;
                self.effect(Instr::SetPart { tag, position, src, record: holder.reg, layout })
            }
            Type::Object => {
                let query = Query::Field { name, ty: value.ty, access, is_write: true };
                let cache = self.inline_cache(query, has_shape.then(|| self.feedback().shape))?;
                self.effect(Instr::SetField { tag, src, object: holder.reg, cache })
            }
            _ => None,
        }
    }

    /// Setting an axis twice does no harm, so this may still exit after that has been done.
    fn store_back(&mut self, projection: Projection, vector: Input) -> Option<()> {
        match projection {
            Projection::Local(_) => Some(()),
            Projection::Const(_) => None,
            Projection::Global(global) => self.set_global(global, vector),
            Projection::Member { holder, name, access, origin } => {
                self.set_member(holder, name, vector, access, origin, false)
            }
            Projection::Index { holder, keys, origin } => {
                self.set_index(holder, keys, vector, origin, false)
            }
        }
    }

    /// Guards that the member which a container belongs to may be written without firing anything.
    pub fn check_place(&mut self, mut origin: PlaceId) -> Option<()> {
        while let Some(projection) = origin {
            origin = match self.code.projections[projection as usize] {
                Projection::Local(_) | Projection::Global(_) => None,
                Projection::Const(_) => return None,
                Projection::Index { origin, .. } => origin,
                Projection::Member { holder, name, access, origin } => match self.type_of(holder) {
                    Type::Struct(owner) => self.field(owner, name, access).map(|_| origin)?,
                    _ => {
                        let object = self.input_of(holder, Type::Object)?;
                        let cache = self.inline_cache(Query::Writable { name, access }, None)?;
                        self.emit(Instr::CheckCache { object, cache });
                        None
                    }
                },
            };
        }
        Some(())
    }

    pub fn table_key(&mut self, keys: &[Operand]) -> Option<TableKey> {
        Some(match *keys {
            [key] => {
                let Input { reg, ty } = self.input(key)?;
                let kind = [(Type::String, KeyKind::Text), (Type::Int, KeyKind::Int)]
                    .into_iter()
                    .find(|it| it.0 == ty)?
                    .1;
                TableKey { first: reg, second: reg, kind }
            }
            [x, y] => TableKey {
                first: self.input_of(x, Type::Int)?,
                second: self.input_of(y, Type::Int)?,
                kind: KeyKind::Pair,
            },
            _ => return None,
        })
    }

    fn array_index(&mut self, keys: Operands) -> Option<Reg> {
        let &[key] = self.code.operands(keys) else { return None };
        Some(self.input_as(key, Type::Int)?.reg)
    }

    fn get_index(&mut self, dst: Slot, holder: Operand, keys: Operands) -> Option<()> {
        let Input { reg: array, ty: holder } = self.input(holder)?;
        if holder == Type::Table {
            let ty = self.feedback().ty.filter(|&ty| ty != Type::Any)?;
            let (key, detail) =
                (self.table_key(self.code.operands(keys))?, Tag::detail(ty).try_into().ok()?);
            return self.result(dst, ty, |dst| Instr::GetEntry {
                tag: Tag::of(ty),
                dst,
                table: array,
                key,
                detail,
            });
        }
        let (ty, index) =
            (holder.element().filter(|&ty| ty != Type::Any)?, self.array_index(keys)?);
        let tag = fetched_tag(ty);
        self.result(dst, ty, |dst| match ty.is_word() {
            true => Instr::GetWord { tag, dst, array, index },
            false => Instr::GetItem { tag, dst, array, index },
        })
    }

    fn set_index(
        &mut self,
        holder: Operand,
        keys: Operands,
        value: Input,
        origin: PlaceId,
        declares: bool,
    ) -> Option<()> {
        let (tag, src) = (Tag::of(value.ty), Some(value.reg).filter(|_| is_storable(value.ty))?);
        self.check_place(origin)?;
        let Input { reg: array, ty: holder } = self.input(holder)?;
        if holder == Type::Table {
            let key = self.table_key(self.code.operands(keys))?;
            return self.effect(Instr::SetEntry { tag, declares, src, table: array, key });
        }
        let index = self.array_index(keys).filter(|_| holder.element() == Some(value.ty))?;
        self.effect(match value.ty.is_word() {
            true => Instr::SetWord { tag, src, array, index },
            false => Instr::SetItem { tag, src, array, index },
        })
    }

    pub fn push(&mut self, array: Operand, item: Operand, origin: PlaceId) -> Option<()> {
        let ty = self.type_of(array).element().filter(|&ty| is_storable(ty))?;
        self.check_place(origin)?;
        let (array, src) = (self.input(array)?.reg, self.input_as(item, ty)?.reg);
        self.effect(Instr::Push { tag: Tag::of(ty), src, array })
    }

    fn next(&mut self, slot: Slot, with_key: bool, exit: i32) -> Option<()> {
        let (state, collection) = (Reg::of(slot), self.type_of(Operand::Slot(slot)));
        if collection == Type::Object && !with_key {
            return self.result(slot + 2, collection, |dst| Instr::NextObject {
                dst,
                state,
                to: 0,
                exit,
            });
        }
        if collection == Type::Table {
            // Until it has met an entry, it expects a void, and so exits on the first.
            let ty =
                Some(self.feedback().ty.unwrap_or(Type::Void)).filter(|&ty| ty != Type::Any)?;
            let (tag, detail, reg) = (Tag::of(ty), Tag::detail(ty), self.scratch());
            self.emit(Instr::NextEntry { tag, with_key, dst: reg, state, detail });
            self.emit(Instr::JumpBool { when: false, reg, to: exit });
            self.define(slot + 2, ty);
            with_key.then(|| self.define(slot + 3, Type::String));
            return Some(());
        }
        let ty = collection.element().filter(|&ty| ty != Type::Any)?;
        if with_key {
            self.emit(Instr::Move { tag: Tag::Int, dst: state.plus(3), src: state.plus(1) });
            self.define(slot + 3, Type::Int);
        }
        self.result(slot + 2, ty, |dst| Instr::NextElement {
            tag: fetched_tag(ty),
            dst,
            state,
            to: 0,
            exit,
        })
    }
}

fn is_storable(ty: Type) -> bool {
    !ty.is_container() && !matches!(ty, Type::Any | Type::Void)
}
