//! Typed instructions for globals, members, elements and entries.

use std::rc::Rc;

use super::instr::{Instr, KeyKind, Reg, TableKey, Tag};
use super::lower::{Input, Lowerer};
use super::lower_accessors::Use;
use super::rows::Question;
use crate::compile::{Access, Op, Operand, Operands, Slot, Step, Trail};
use crate::syntax::{Symbol, Type};
use crate::value::{EditMode, Layout, Value};
use crate::vm::members::axis_of;

impl Lowerer<'_> {
    pub fn part_operation(&mut self, op: Op) -> Option<()> {
        match op {
            Op::GetGlobal { dst, global } => self.get_global(dst, global),
            Op::SetGlobal { global, src } if matches!(self.type_of(src), Type::Struct(_)) => {
                self.store_record(Step::Global(global), src)
            }
            Op::SetMember { holder, name, src, access, trail }
                if matches!(self.type_of(src), Type::Struct(_)) =>
            {
                self.store_record(Step::Member { holder, name, access, trail }, src)
            }
            Op::SetIndex { holder, keys, src, trail }
                if matches!(self.type_of(src), Type::Struct(_)) =>
            {
                self.store_record(Step::Index { holder, keys, trail }, src)
            }
            Op::SetGlobal { global, src } => {
                let value = self.input_as(src, self.vm.globals.info(global).global.ty)?;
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
            Op::SetMember { holder, name, src, access, trail } => {
                let ty = match self.type_of(holder) {
                    Type::Vector => Type::Float,
                    Type::Struct(owner) => self.field(owner, name, access)?.1,
                    _ => self.note().ty?,
                };
                let value = self.input_as(src, ty)?;
                self.set_member(holder, name, value, access, trail, true)
            }
            Op::DeclareMember { holder, name, src, .. } => {
                let (value, object) = (self.storable(src)?, self.input_of(holder, Type::Object)?);
                let row = self
                    .vm
                    .row(Question::Declare { name, ty: value.ty }, Some(self.note().shape))?;
                self.effect(Instr::DeclareField {
                    tag: Tag::of(value.ty),
                    src: value.reg,
                    object,
                    row,
                })
            }
            Op::Initialize { name, src } => {
                let value = self.storable(src)?;
                self.set_member(Operand::Slot(0), name, value, Access::Inside, None, false)
            }
            Op::GetIndex { dst, holder, keys } => self.get_index(dst, holder, keys),
            Op::SetIndex { holder, keys, src, trail } => {
                let value = self
                    .input_as(src, self.type_of(holder).element().unwrap_or(self.type_of(src)))?;
                self.set_index(holder, keys, value, trail, false)
            }
            Op::DeclareEntry { holder, keys, src, trail, keep: false }
                if self.type_of(holder) == Type::Table =>
            {
                let value = self.input(src)?;
                self.set_index(holder, keys, value, trail, true)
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

    /// Lends out the struct in a place that may be written with no more ado.
    pub fn fetch_to_write(&mut self, place: Step, ty: Type) -> Option<Reg> {
        let (tag, dst) = (Tag::Void, self.scratch());
        let fetch = match place {
            Step::Global(global) => {
                let info = self.vm.globals.info(global);
                (info.global.ty == ty && info.accessor.is_none() && !info.global.is_const)
                    .then_some(())?;
                Instr::GetGlobal { tag, dst, global }
            }
            Step::Member { holder, name, access, trail }
                if let Type::Struct(owner) = self.type_of(holder) =>
            {
                let (position, _, layout) =
                    self.field(owner, name, access).filter(|it| it.1 == ty)?;
                self.check_trail(trail)?;
                Instr::GetPart { tag, position, dst, record: self.input(holder)?.reg, layout }
            }
            Step::Member { holder, name, access, .. } => {
                let question = Question::Field { name, ty, access, is_write: true };
                let row = self.vm.row(question, Some(self.note().shape))?;
                Instr::GetField { tag, dst, object: self.input_of(holder, Type::Object)?, row }
            }
            Step::Index { holder, keys, trail } => {
                self.check_trail(trail)?;
                let array = self.input_of(holder, ty.array())?;
                Instr::GetItem { tag, dst, array, index: self.array_index(keys)? }
            }
            Step::Local(_) | Step::Const(_) => return None,
        };
        self.emit(fetch);
        Some(dst)
    }

    /// A value that a store need not copy.
    fn storable(&mut self, operand: Operand) -> Option<Input> {
        self.input(operand).filter(|input| is_storable(input.ty))
    }

    fn get_global(&mut self, dst: Slot, global: u32) -> Option<()> {
        let info = Some(self.vm.globals.info_mut(global)).filter(|info| info.accessor.is_none())?;
        let ty = info.global.ty;
        if info.global.is_const && ty.is_word() {
            info.is_inlined = true;
            self.load(Reg::of(dst), &self.vm.globals.values[global as usize].clone());
            self.define(dst, ty);
            return Some(());
        }
        self.result(dst, ty, |dst| Instr::GetGlobal { tag: Tag::fetched(ty), dst, global })
    }

    fn set_global(&mut self, global: u32, value: Input) -> Option<()> {
        let info = self.vm.globals.info(global);
        (info.accessor.is_none() && !info.global.is_const && is_storable(value.ty)).then_some(())?;
        self.effect(Instr::SetGlobal { tag: Tag::of(value.ty), src: value.reg, global })
    }

    /// The position, type and layout of a struct's field that any access may use.
    fn field(
        &mut self,
        owner: Symbol,
        name: Symbol,
        access: Access,
    ) -> Option<(u8, Type, *const Layout)> {
        let layout = self.vm.classes.layout(owner)?.clone();
        let position = layout.position(name)?;
        let field = Some(layout.fields[position])
            .filter(|it| access == Access::Inside || it.mode == EditMode::Open)?;
        let address = Rc::as_ptr(&layout);
        self.keep(layout);
        Some((position.try_into().ok()?, field.ty, address))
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
                let (tag, record) = (Tag::fetched(ty), holder.reg);
                self.result(dst, ty, |dst| Instr::GetPart { tag, position, dst, record, layout })?;
                self.within_locals.extend(is_private.then_some(dst));
                Some(())
            }
            Type::Object => {
                let (ty, shape) = (self.note().ty?, self.note().shape);
                if let Some(row) = self.vm.row(Question::Bound { name, ty, access }, Some(shape)) {
                    let (tag, object) = (Tag::of(ty), holder.reg);
                    self.emit(Instr::CheckRow { object, row });
                    return self.result(dst, ty, |dst| Instr::Bind { tag, dst, object, name });
                }
                if let Some(row) = self.vm.row(Question::Getter { name, ty, access }, Some(shape)) {
                    self.emit(Instr::CallMethod { base: Reg::of(dst), object: holder.reg, row });
                    return self.called(dst, &[], ty);
                }
                let row = self
                    .vm
                    .row(Question::Field { name, ty, access, is_write: false }, Some(shape))?;
                self.result(dst, ty, |dst| Instr::GetField {
                    tag: Tag::fetched(ty),
                    dst,
                    object: holder.reg,
                    row,
                })
            }
            _ => None,
        }
    }

    /// `has_shape` is whether this operation's note is about this very holder.
    fn set_member(
        &mut self,
        holder: Operand,
        name: Symbol,
        value: Input,
        access: Access,
        trail: Trail,
        has_shape: bool,
    ) -> Option<()> {
        let (tag, src) = (Tag::of(value.ty), Some(value.reg).filter(|_| is_storable(value.ty))?);
        let holder = self.input(holder)?;
        match holder.ty {
            Type::Vector => {
                let step = self.code.steps[trail? as usize];
                self.emit(Instr::SetAxis { axis: axis_of(name)? as u8, vector: holder.reg, src });
                self.store_back(step, holder)
            }
            Type::Struct(owner) => {
                let (position, _, layout) = self.field(owner, name, access)?;
                self.check_trail(trail)?;
                self.effect(Instr::SetPart { tag, position, src, record: holder.reg, layout })
            }
            Type::Object => {
                let question = Question::Field { name, ty: value.ty, access, is_write: true };
                let row = self.vm.row(question, has_shape.then(|| self.note().shape))?;
                self.effect(Instr::SetField { tag, src, object: holder.reg, row })
            }
            _ => None,
        }
    }

    /// Setting an axis twice does no harm, so this may still miss after that has been done.
    fn store_back(&mut self, step: Step, vector: Input) -> Option<()> {
        match step {
            Step::Local(_) => Some(()),
            Step::Const(_) => None,
            Step::Global(global) => self.set_global(global, vector),
            Step::Member { holder, name, access, trail } => {
                self.set_member(holder, name, vector, access, trail, false)
            }
            Step::Index { holder, keys, trail } => {
                self.set_index(holder, keys, vector, trail, false)
            }
        }
    }

    /// Guards that the member which a container belongs to may be written with no more ado.
    pub fn check_trail(&mut self, mut trail: Trail) -> Option<()> {
        while let Some(step) = trail {
            trail = match self.code.steps[step as usize] {
                Step::Local(_) | Step::Global(_) => None,
                Step::Const(_) => return None,
                Step::Index { trail, .. } => trail,
                Step::Member { holder, name, access, trail } => match self.type_of(holder) {
                    Type::Struct(owner) => self.field(owner, name, access).map(|_| trail)?,
                    _ => {
                        let object = self.input_of(holder, Type::Object)?;
                        let row = self.vm.row(Question::Writable { name, access }, None)?;
                        self.emit(Instr::CheckRow { object, row });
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
            let ty = self.note().ty.filter(|&ty| ty != Type::Any)?;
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
        let tag = Tag::fetched(ty);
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
        trail: Trail,
        declares: bool,
    ) -> Option<()> {
        let (tag, src) = (Tag::of(value.ty), Some(value.reg).filter(|_| is_storable(value.ty))?);
        self.check_trail(trail)?;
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

    pub fn push(&mut self, array: Operand, item: Operand, trail: Trail) -> Option<()> {
        let ty = self.type_of(array).element().filter(|&ty| is_storable(ty))?;
        self.check_trail(trail)?;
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
            // Until it has met an entry, it expects a void, and so misses on the first.
            let ty = Some(self.note().ty.unwrap_or(Type::Void)).filter(|&ty| ty != Type::Any)?;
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
            tag: Tag::fetched(ty),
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
