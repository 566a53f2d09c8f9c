//! The loop that runs bytecode, and the operations that need no file of their own.

use smallvec::SmallVec;

use super::calls::{execute_call, handle_in};
use super::cleanup::take_created_locals;
use super::collections::{execute_collection, push_element, resize_array, walk_on};
use super::members::execute_member;
use super::objects::{execute_create, execute_destroy, execute_destroyed};
use crate::compile::{Code, Op, Operand, Operands, Pc, Slot};
use crate::syntax::Type;
use crate::value::{self, Result, Value, Vec3};
use crate::vm::lifecycle::{self, Destruction};
use crate::vm::stack::{self, Site};
use crate::vm::{Occasion, Runtime, program};

/// Runs the top frame until it calls, returns or moves to typed code.
pub fn run_bytecode(vm: &mut Runtime) -> Result<()> {
    let Some(function) = vm.stack.function() else { return Ok(()) };
    let (frame, mut pc) = (vm.stack.top_id(), vm.stack.pc());
    loop {
        vm.stack.go_to(pc + 1);
        if matches!(function.code.ops[pc as usize], Op::Enter | Op::Loop) {
            if vm.heap.signals().is_any_raised() {
                vm.at_safepoint()?;
            }
            if vm.try_typed_code(&function, pc) {
                return Ok(());
            }
        }
        vm.heap.check_stop()?;
        if vm.debugging.has_client() {
            vm.tell_debugger(Occasion::Operation)?;
        }
        let jump = execute(vm, Site { function: &function, pc })?;
        if vm.stack.top_id() != frame {
            return Ok(());
        }
        pc = jump.unwrap_or(pc + 1);
    }
}

/// Runs one operation of the top frame, and returns where it jumps to, if it does.
pub fn execute(vm: &mut Runtime, site: Site) -> Result<Option<Pc>> {
    let code = &site.function.code;
    match code.ops[site.pc as usize] {
        Op::Loop => {}
        Op::Jump { to } => return Ok(Some(to)),
        Op::JumpIf { condition, when, to } => {
            let condition = fetch(vm, code, condition);
            return Ok((value::is_true(&condition, vm)? == when).then_some(to));
        }
        Op::JumpCompare { op, left, right, when, to } => {
            let (left, right) = (fetch(vm, code, left), fetch(vm, code, right));
            return Ok((value::compare(op, &left, &right, vm)? == when).then_some(to));
        }
        Op::Next { state, with_key, exit } => {
            return Ok((!walk_on(vm, site, state, with_key)?).then_some(exit));
        }
        Op::Move { dst, src } => *vm.stack.slot_mut(dst) = fetch(vm, code, src),
        Op::Release { slot } => *vm.stack.slot_mut(slot) = Value::Void,
        Op::Call { .. }
        | Op::CallValue { .. }
        | Op::CallHandler { .. }
        | Op::CallMethod { .. }
        | Op::CallScoped { .. }
        | Op::CallPart { .. } => execute_call(vm, site)?,
        Op::GetMember { .. }
        | Op::SetMember { .. }
        | Op::DeclareMember { .. }
        | Op::Initialize { .. } => execute_member(vm, site)?,
        Op::GetIndex { .. } | Op::SetIndex { .. } | Op::DeclareEntry { .. } | Op::Walk { .. } => {
            execute_collection(vm, site)?;
        }
        Op::Enter => {
            for &slot in &code.defaulted {
                *vm.stack.slot_mut(slot) =
                    program::default_value(vm, code.locals[slot as usize].1)?;
            }
        }
        Op::Return { src } => {
            let result = fetch(vm, code, src);
            let result = if site.function.returns_stored_value() {
                result
            } else {
                stack::as_passed(vm, result)?
            };
            vm.stack.pop(result);
        }
        Op::Snapshot { dst, src } => {
            let value = fetch(vm, code, src);
            *vm.stack.slot_mut(dst) = stack::as_passed(vm, value)?;
        }
        Op::Convert { dst, src, ty } => *vm.stack.slot_mut(dst) = fetch_as(vm, code, src, ty)?,
        Op::Copy { dst, src, ty } => {
            let value = fetch(vm, code, src);
            *vm.stack.slot_mut(dst) = vm.storable(value, ty)?;
        }
        Op::Assign { dst, src, ty } => {
            let value = fetch(vm, code, src);
            let value = vm.storable(value, ty)?;
            value::assign(vm.stack.slot_mut(dst), value)?;
        }
        Op::Default { dst, ty } => *vm.stack.slot_mut(dst) = program::default_value(vm, ty)?,
        Op::Unary { op, dst, src } => {
            let operand = fetch(vm, code, src);
            store_result(vm, site, dst, value::unary(op, &operand, vm)?);
        }
        Op::Binary { op, dst, left, right } => {
            let (left, right) = (fetch(vm, code, left), fetch(vm, code, right));
            store_result(vm, site, dst, value::binary(op, &left, &right, vm)?);
        }
        Op::MakeVector { dst, axes } => {
            if let [Value::Float(x), Value::Float(y), Value::Float(z)] =
                fetch_all(vm, code, axes)[..]
            {
                *vm.stack.slot_mut(dst) = Value::Vector(Vec3::new(x, y, z));
            }
        }
        Op::Append { array, src } => {
            let (array, item) = (vm.stack.slot(array).clone(), fetch(vm, code, src));
            push_element(vm, &array, item)?;
        }
        Op::Grow { array, size } => {
            let (array, size) =
                (vm.stack.slot(array).clone(), fetch_as(vm, code, size, Type::Int)?);
            grow_array(vm, &array, &size)?;
        }
        Op::GetGlobal { dst, global } => {
            *vm.stack.slot_mut(dst) = program::read_global(vm, global)?
        }
        Op::SetGlobal { global, src } => {
            let value = fetch(vm, code, src);
            program::write_global(vm, global, value)?;
        }
        Op::SizeGlobal { global, size } => {
            let (array, size) =
                (program::read_global(vm, global)?, fetch_as(vm, code, size, Type::Int)?);
            if !vm.program.globals().info(global).is_sized {
                grow_array(vm, &array, &size)?;
                vm.program.globals_mut().mark_sized(global);
            }
        }
        Op::Create { base, class, name } => {
            let name = name.map(|name| fetch(vm, code, name));
            vm.stack.clear(base..base + 1);
            execute_create(vm, site, base, class, name)?;
        }
        Op::Created { base } => {
            vm.stack.clear(base + 1..base + 2);
            lifecycle::finish_construction(vm, vm.stack.slot(base).handle());
        }
        Op::Destroy { base, src } => {
            let object = fetch(vm, code, src);
            vm.stack.clear(base..base + 1);
            let object = handle_in(vm, object)?;
            execute_destroy(vm, base, object)?;
        }
        Op::Destroyed { base } => execute_destroyed(vm, base)?,
        Op::DestroyLocals => {
            let objects = take_created_locals(vm, code.created_locals.unwrap_or_default());
            let base = vm.stack.free_slot();
            vm.stack.push_continuation(Box::new(Destruction::of(objects)), base)?;
        }
    }
    Ok(None)
}

fn grow_array(vm: &mut Runtime, array: &Value, size: &Value) -> Result<()> {
    match (array, size) {
        (Value::Array(_, items), &Value::Int(size))
            if size < 0 || size as usize > { items.borrow().count() } =>
        {
            resize_array(vm, items, size)
        }
        _ => Ok(()),
    }
}

#[inline]
pub fn fetch(vm: &mut Runtime, code: &Code, operand: Operand) -> Value {
    match operand {
        Operand::Slot(slot) => vm.stack.slot(slot).clone(),
        Operand::Take(slot) => vm.stack.slot_mut(slot).take(),
        Operand::Constant(index) => code.constants[index as usize].clone(),
    }
}

fn fetch_as(vm: &mut Runtime, code: &Code, operand: Operand, ty: Type) -> Result<Value> {
    value::convert(fetch(vm, code, operand), ty, vm)
}

#[inline]
pub fn fetch_all(vm: &mut Runtime, code: &Code, operands: Operands) -> SmallVec<[Value; 3]> {
    code.operands(operands).iter().map(|&operand| fetch(vm, code, operand)).collect()
}

/// Stores the result of an operation whose type only shows when it runs.
#[inline]
pub fn store_result(vm: &mut Runtime, site: Site, dst: Slot, result: Value) {
    site.record_type(result.ty());
    *vm.stack.slot_mut(dst) = result;
}
