//! Typed instructions for structs: making, copying and passing them, and calling their methods.
//!
//! A copy is left out where no script could tell: nothing but its own function reaches a local.

use std::rc::Rc;

use super::{Input, Lowerer, lower};
use crate::compile::{Op, Operand, Param, PlaceId, Projection, Slot};
use crate::syntax::{Tag, Type};
use crate::vm::program;
use crate::vm::stack::{Function, Role};
use crate::vm::typed::instr::{Instr, Reg};
use crate::vm::typed::records::{Pool, record_pool};
use crate::vm::typed::roles::EXITS;

impl Lowerer<'_> {
    fn pool(&mut self, ty: Type) -> Option<Rc<Pool>> {
        let pool = record_pool(self.vm, ty).filter(|_| !self.feedback().keeps_exiting())?;
        self.out.pins.pin(pool.clone());
        Some(pool)
    }

    pub fn record_operation(&mut self, op: Op) -> Option<()> {
        match op {
            Op::Copy { dst, src, ty } if self.type_of(src) == ty => {
                self.place_copy(Reg::of(dst), src)?;
                self.define(dst, ty);
            }
            Op::Assign { dst, src, ty } => self.assign_record(src, ty, |_| Some(Reg::of(dst)))?,
            Op::Default { dst, ty } => {
                self.default_record(dst, ty)?;
                self.define(dst, ty);
            }
            _ => return None,
        }
        Some(())
    }

    pub fn default_record(&mut self, dst: Slot, ty: Type) -> Option<()> {
        let pool = self.pool(ty).filter(|pool| pool.has_constant_defaults)?;
        let (default, src) = (program::default_value(self.vm, ty).ok()?, self.scratch());
        let value = self.keep(default);
        self.emit(Instr::LoadConstant { tag: Tag::Void, dst: src, value });
        self.copy_record(Reg::of(dst), src, &pool);
        self.reuse_scratch();
        Some(())
    }

    fn copy_record(&mut self, dst: Reg, src: Reg, pool: &Rc<Pool>) {
        let may_reuse = dst.slot() < self.out.first_temporary;
        self.emit(Instr::CopyRecord { may_reuse, dst, src, pool: Rc::as_ptr(pool) });
    }

    /// Makes a slot's struct one that nothing else refers to.
    fn unshare(&mut self, reg: Reg, pool: &Rc<Pool>) {
        self.emit(Instr::CopyRecord {
            may_reuse: true,
            dst: reg,
            src: reg,
            pool: Rc::as_ptr(pool),
        });
    }

    pub fn unshare_result(&mut self, src: Operand) -> Option<()> {
        let (Operand::Slot(slot) | Operand::Take(slot)) = src else { return None };
        let pool = self.pool(self.type_of(src))?;
        self.own_borrowed();
        self.unshare(Reg::of(slot), &pool);
        Some(())
    }

    /// Puts a struct in a register, copied unless nothing else refers to it.
    pub fn place_copy(&mut self, dst: Reg, src: Operand) -> Option<()> {
        let pool = self.pool(self.type_of(src))?;
        let is_owned = matches!(src, Operand::Take(slot) if !self.is_borrowed(slot));
        let input = self.input(src)?;
        if is_owned {
            // Copying may exit, so the operand must still be where it was.
            self.unshare(input.reg, &pool);
            if dst.slot() < self.out.first_temporary {
                self.release(Input { reg: dst, ..input });
            }
            self.place(dst, input);
        } else {
            self.copy_record(dst, input.reg, &pool);
        }
        Some(())
    }

    /// Whether an operand is a struct that no other function can reach.
    pub fn is_private(&self, operand: Operand) -> bool {
        // A getter's `self` is not a copy, and a debugger reaches everything.
        self.function.role != Role::Getter
            && !self.vm.debugging.has_client()
            && matches!(operand, Operand::Slot(slot) | Operand::Take(slot)
                if slot < self.out.first_temporary || self.within_locals.contains(&slot))
    }

    /// Puts a struct argument in place. `is_only_read` is whether the callee leaves it as it is.
    pub fn pass_record(&mut self, dst: Reg, arg: Operand, is_only_read: bool) -> Option<()> {
        if !(is_only_read && self.is_private(arg)) {
            return self.place_copy(dst, arg);
        }
        self.pool(self.type_of(arg))?;
        let input = self.input(arg)?;
        self.place(dst, input);
        Some(())
    }

    /// Stores a struct over the one that `target` gives a register for.
    pub fn assign_record(
        &mut self,
        src: Operand,
        ty: Type,
        target: impl FnOnce(&mut Self) -> Option<Reg>,
    ) -> Option<()> {
        let pool = self.pool(ty)?;
        let (src, dst) = (self.input_of(src, ty)?, target(self)?);
        let (holds_text, pool) = (pool.holds_text, Rc::as_ptr(&pool));
        self.effect(Instr::AssignRecord { holds_text, dst, src, pool })
    }

    /// `Stats(1, 2, 3)`, if it is given every field.
    pub fn make_record(&mut self, base: Slot, args: &[Operand], ty: Type) -> Option<()> {
        let pool = self.pool(ty)?;
        let fields = pool.layout.fields.iter();
        let params: Vec<Param> =
            fields.map(|field| Param { name: field.name, ty: field.ty, default: None }).collect();
        self.gather(&params, base, args, 0, |_| false)?;
        self.emit(Instr::MakeRecord { base: Reg::of(base), pool: Rc::as_ptr(&pool) });
        self.called(base, args, ty)
    }

    /// Whether `make_record` takes these arguments.
    pub fn gives_every_field(&mut self, args: &[Operand], ty: Type) -> bool {
        let converts = |(&arg, field): (&Operand, &crate::value::Field)| {
            self.type_of(arg) == field.ty || (self.type_of(arg).is_word() && field.ty.is_word())
        };
        let layout =
            if let Type::Struct(name) = ty { self.vm.program.classes().layout(name) } else { None };
        layout.is_some_and(|it| {
            it.fields.len() == args.len() && args.iter().zip(&it.fields).all(converts)
        }) && self.pool(ty).is_some()
    }

    /// A method works on a copy, which is stored back. Where nothing can see it half-way, it is
    /// given the struct itself.
    pub fn call_record_method(
        &mut self,
        method: &Rc<Function>,
        base: Slot,
        args: &[Operand],
        origin: PlaceId,
    ) -> Option<()> {
        let signature = self.pool(self.type_of(args[0])).map(|_| &method.code.signature)?;
        let is_in_place = method.may_change(0) && origin.is_some();
        if is_in_place {
            (self.is_private(args[0]) || self.cannot_fail(method)).then_some(())?;
            self.check_place(origin)?;
            let receiver = self.input(args[0])?;
            self.place(Reg::of(base), receiver);
            self.emit(Instr::CheckHeld { reg: Reg::of(base) });
        }
        let is_only_read = |param| !is_in_place && !method.may_change(param);
        self.gather(&signature.params, base, args, is_in_place.into(), is_only_read)?;
        let function = self.callee(method);
        self.emit(Instr::Call { base: Reg::of(base), function });
        self.called(base, args, signature.result)
    }

    /// Whether a method always runs to its end, and looks at no struct but those it is given.
    fn cannot_fail(&mut self, method: &Function) -> bool {
        let is_safe = |instr| match instr {
            // A borrowed global may be a struct.
            Instr::GetGlobal { tag, .. } => tag != Tag::Void,
            // These exit only for an old version of the struct, whose fields bytecode then finds by
            // name.
            Instr::GetPart { .. } | Instr::SetPart { .. } => true,
            other => !other.may(EXITS),
        };
        // This also keeps the specialiser from recursing.
        let goes_on = |op: &Op| matches!(op, Op::Loop | Op::CallMethod { .. });
        !method.code.ops.iter().any(goes_on)
            && lower(self.vm, method).is_some_and(|it| it.lines.iter().all(|it| is_safe(it.instr)))
    }

    /// Stores a struct in a global, a member, a field or an element.
    pub fn store_record(&mut self, projection: Projection, src: Operand) -> Option<()> {
        let ty = self.type_of(src);
        self.assign_record(src, ty, |this| this.fetch_to_write(projection, ty))
    }
}
