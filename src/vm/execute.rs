//! Runs bytecode. This is where each operation's meaning is written down.

use smallvec::SmallVec;

use super::destruction::Destruction;
use super::{Function, Occasion, Vm};
use crate::compile::{Code, Op, Operand, Operands, Pc, Slot};
use crate::syntax::Type;
use crate::value::{self, Result, Value, Vec3, fail};

/// An operation in a function: where the VM notes what it sees, for the specialiser.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub function: &'a Function,
    pub pc: Pc,
}

impl Vm {
    /// Runs the top frame until it calls, returns or moves to typed code.
    pub(super) fn run_bytecode(&mut self) -> Result<()> {
        let Some(function) = self.fiber.function() else { return Ok(()) };
        let (frame, mut pc) = (self.fiber.top_id(), self.fiber.pc());
        loop {
            self.fiber.go_to(pc + 1);
            if matches!(function.code.ops[pc as usize], Op::Enter | Op::Loop) {
                if self.heap.signals().is_any_raised() {
                    self.attend()?;
                    self.answer_debugger()?;
                }
                if self.try_typed_code(&function, pc) {
                    return Ok(());
                }
            }
            if self.is_debugged {
                self.tell_debugger(Occasion::Operation)?;
            }
            let jump = self.execute(Site { function: &function, pc })?;
            if self.fiber.top_id() != frame {
                return Ok(());
            }
            pc = jump.unwrap_or(pc + 1);
        }
    }

    /// Runs one operation of the top frame, and returns where it jumps to, if it does.
    pub(super) fn execute(&mut self, site: Site) -> Result<Option<Pc>> {
        let code = &site.function.code;
        match code.ops[site.pc as usize] {
            Op::Loop => {}
            Op::Jump { to } => return Ok(Some(to)),
            Op::JumpIf { condition, when, to } => {
                let condition = self.fetch(code, condition);
                return Ok((value::is_true(&condition, self)? == when).then_some(to));
            }
            Op::JumpCompare { op, left, right, when, to } => {
                let (left, right) = (self.fetch(code, left), self.fetch(code, right));
                return Ok((value::compare(op, &left, &right, self)? == when).then_some(to));
            }
            Op::Next { state, with_key, exit } => {
                return Ok((!self.walk_on(site, state, with_key)?).then_some(exit));
            }
            Op::Move { dst, src } => *self.fiber.slot_mut(dst) = self.fetch(code, src),
            Op::Release { slot } => *self.fiber.slot_mut(slot) = Value::Void,
            Op::Call { .. }
            | Op::CallValue { .. }
            | Op::CallHandler { .. }
            | Op::CallMethod { .. }
            | Op::CallScoped { .. }
            | Op::CallPart { .. } => self.execute_call(site)?,
            Op::GetMember { .. }
            | Op::SetMember { .. }
            | Op::DeclareMember { .. }
            | Op::Initialize { .. } => self.execute_member(site)?,
            Op::GetIndex { .. }
            | Op::SetIndex { .. }
            | Op::DeclareEntry { .. }
            | Op::Walk { .. } => {
                self.execute_collection(site)?;
            }
            _ => self.execute_other(site)?,
        }
        Ok(None)
    }

    fn execute_other(&mut self, site: Site) -> Result<()> {
        let code = &site.function.code;
        match code.ops[site.pc as usize] {
            Op::Enter => {
                for &slot in &code.defaulted {
                    *self.fiber.slot_mut(slot) =
                        self.default_value(code.locals[slot as usize].1)?;
                }
            }
            Op::Return { src } => {
                let result = self.fetch(code, src);
                let result = if site.function.returns_stored_value() {
                    result
                } else {
                    self.passed(result)?
                };
                self.fiber.pop(result);
            }
            Op::Snapshot { dst, src } => {
                let value = self.fetch(code, src);
                *self.fiber.slot_mut(dst) = self.passed(value)?;
            }
            Op::Convert { dst, src, ty } => {
                *self.fiber.slot_mut(dst) = self.fetch_as(code, src, ty)?
            }
            Op::Copy { dst, src, ty } => {
                let value = self.fetch(code, src);
                *self.fiber.slot_mut(dst) = self.storable(value, ty)?;
            }
            Op::Assign { dst, src, ty } => {
                let value = self.fetch(code, src);
                let value = self.storable(value, ty)?;
                value::assign(self.fiber.slot_mut(dst), value)?;
            }
            Op::Default { dst, ty } => *self.fiber.slot_mut(dst) = self.default_value(ty)?,
            Op::Unary { op, dst, src } => {
                let operand = self.fetch(code, src);
                self.give(site, dst, value::unary(op, &operand, self)?);
            }
            Op::Binary { op, dst, left, right } => {
                let (left, right) = (self.fetch(code, left), self.fetch(code, right));
                self.give(site, dst, value::binary(op, &left, &right, self)?);
            }
            Op::MakeVector { dst, axes } => {
                if let [Value::Float(x), Value::Float(y), Value::Float(z)] =
                    self.fetch_all(code, axes)[..]
                {
                    *self.fiber.slot_mut(dst) = Value::Vector(Vec3::new(x, y, z));
                }
            }
            Op::Append { array, src } => {
                let (array, item) = (self.fiber.slot(array).clone(), self.fetch(code, src));
                self.push_element(&array, item)?;
            }
            Op::Grow { array, size } => {
                let (array, size) =
                    (self.fiber.slot(array).clone(), self.fetch_as(code, size, Type::Int)?);
                self.grow(&array, &size)?;
            }
            Op::GetGlobal { dst, global } => {
                *self.fiber.slot_mut(dst) = self.read_global(global)?
            }
            Op::SetGlobal { global, src } => {
                let value = self.fetch(code, src);
                self.write_global(global, value)?;
            }
            Op::SizeGlobal { global, size } => {
                let (array, size) =
                    (self.read_global(global)?, self.fetch_as(code, size, Type::Int)?);
                if !self.globals.info(global).is_sized {
                    self.grow(&array, &size)?;
                    self.globals.info_mut(global).is_sized = true;
                }
            }
            Op::Create { base, class, name } => {
                let name = name.map(|name| self.fetch(code, name));
                self.fiber.clear(base..base + 1);
                self.execute_create(site, base, class, name)?;
            }
            Op::Created { base } => {
                self.fiber.clear(base + 1..base + 2);
                self.finish_construction(self.fiber.slot(base).handle());
            }
            Op::Destroy { base, src } => {
                let object = self.fetch(code, src);
                self.fiber.clear(base..base + 1);
                let object = self.handle_in(object)?;
                self.execute_destroy(base, object)?;
            }
            Op::Destroyed { base } => self.execute_destroyed(base)?,
            Op::DestroyLocals => {
                let objects = self.take_created_locals(code.created_locals.unwrap_or_default());
                self.fiber
                    .push_routine(Box::new(Destruction::of(objects)), self.fiber.free_slot())?;
            }
            op => fail!("internal error: {op:?} is executed elsewhere"),
        }
        Ok(())
    }

    fn grow(&mut self, array: &Value, size: &Value) -> Result<()> {
        match (array, size) {
            (Value::Array(_, items), &Value::Int(size))
                if size < 0 || size as usize > { items.borrow().count() } =>
            {
                self.resize_array(items, size)
            }
            _ => Ok(()),
        }
    }

    #[inline]
    pub(super) fn fetch(&mut self, code: &Code, operand: Operand) -> Value {
        match operand {
            Operand::Slot(slot) => self.fiber.slot(slot).clone(),
            Operand::Take(slot) => self.fiber.slot_mut(slot).take(),
            Operand::Constant(index) => code.constants[index as usize].clone(),
        }
    }

    fn fetch_as(&mut self, code: &Code, operand: Operand, ty: Type) -> Result<Value> {
        value::convert(self.fetch(code, operand), ty, self)
    }

    #[inline]
    pub(super) fn fetch_all(&mut self, code: &Code, operands: Operands) -> SmallVec<[Value; 3]> {
        code.operands(operands).iter().map(|&operand| self.fetch(code, operand)).collect()
    }

    /// Stores the result of an operation whose type only shows when it runs.
    #[inline]
    pub(super) fn give(&mut self, site: Site, dst: Slot, result: Value) {
        site.note_type(result.ty());
        *self.fiber.slot_mut(dst) = result;
    }
}
