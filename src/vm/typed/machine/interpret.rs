//! The interpreter of typed code.
//!
//! # Invariants
//!
//! Those of [`super::slots`] and of fibers, and:
//!
//! - An instruction that stops has had no effect, unless it says that it has failed.
//! - The machine keeps the top frame to itself. It writes it back before anything else can look,
//!   and reads everything again afterwards: the code and the buffers may both be gone by then.
//! - What an instruction points to lives as long as typed code does.

use std::rc::Rc;

use super::actions::{
    concat, create_at_site, destroyed, is_same_object, next_entry, next_object, push, push_member,
    unary,
};
use super::dispatch::{self, Linked, leave};
use super::exits::deoptimise;
use super::natives::{call_leaf, call_native, finish_leaf};
use super::slots::{Raw, Slots, cached_field, fixed_place, is_live, look_up_cache};
use crate::compile::Pc;
use crate::syntax::Tag;
use crate::syntax::ast::BinaryOp;
use crate::value::{self, Entry, Handle, Result, float_op, holds, int_op, pick};
use crate::vm::stack::{Frame, Function, Site};
use crate::vm::typed::caches::NO_HOOK;
use crate::vm::typed::instr::{Instr, Reg, TableKey, To};
use crate::vm::typed::sites::{CalleeKind, NO_CALLEE, NOT_FOUND};
use crate::vm::typed::superinstructions::quotient;
use crate::vm::{Runtime, bytecode, lifecycle};

/// Why an instruction did not simply lead to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Jumped,
    /// It needs to call a function, which its quick form does not, to save saving registers.
    Slow,
    /// The machine cannot go on by itself. The instruction says why, unless a [`Pause`] does.
    Stop,
}

/// A reason to stop that is no fault of the instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Pause {
    #[default]
    None,
    /// There is a signal, or the stack is full.
    ForBytecode,
    /// Handlers have piled up on the Rust stack. The machine goes on where it is.
    ToUnwind,
}

#[derive(Clone, Copy)]
pub struct Machine {
    /// The instruction after the one that is running.
    pub ip: *const Linked,
    pub slots: Slots,
    pub frame: *mut Frame,
}

/// Moves the top frame to its function's typed code at an operation, if its slots fit that.
#[inline]
pub fn enter_typed_code(vm: &mut Runtime, pc: Pc) -> bool {
    let fits = |temporaries: &_| vm.stack.holds(temporaries);
    let entry = vm.stack.function().and_then(|function| function.tiers.typed.entry_at(pc, fits));
    // SAFETY: the code is the frame's own, and the temporaries have the types that it was made for.
    entry.inspect(|&ip| unsafe { vm.stack.go_to_typed(ip) }).is_some()
}

/// Runs the top frame, and those that it calls and returns to, for as long as they are typed.
#[inline]
pub fn run_typed(vm: &mut Runtime) -> Result<()> {
    // SAFETY: a typed frame is in code made for its function and its slots. Any other is at a
    // marker, which only stops.
    unsafe { interpret(vm) }
}

#[inline(never)]
unsafe fn interpret(vm: &mut Runtime) -> Result<()> {
    let floor = dispatch::stack_floor();
    loop {
        let frame = vm.stack.top_frame();
        let machine = Machine { ip: (*frame).ip, slots: Slots((*frame).base), frame };
        vm.typed.stack_floor = floor;
        dispatch::run(machine, vm);
        if vm.typed.pause == Pause::ToUnwind {
            vm.typed.pause = Pause::None;
            continue;
        }
        match (*(*vm.stack.top_frame()).ip.sub(1)).instr {
            Instr::Enter | Instr::Leave => {
                (*vm.stack.top_frame()).ip = leave();
                return Ok(());
            }
            _ => handle_stop(vm, vm.stack.top_frame())?,
        }
    }
}

/// Deals with the instruction before the frame's `ip`, at which the machine has stopped.
#[inline(always)]
unsafe fn handle_stop(vm: &mut Runtime, frame: *mut Frame) -> Result<()> {
    match (*(*frame).ip.sub(1)).instr {
        _ if vm.typed.pause == Pause::ForBytecode => deoptimise(vm, frame),
        Instr::OsrEntry { pc, .. } => vm.try_machine_code(pc)?,
        _ => finish_operation(vm, frame)?,
    }
    Ok(())
}

#[inline(always)]
pub unsafe fn finish_operation(vm: &mut Runtime, frame: *mut Frame) -> Result<()> {
    let general = |vm: &mut Runtime, pc: Pc| {
        bytecode::execute(vm, Site { function: &*(*frame).function, pc })
    };
    match (*(*frame).ip.sub(1)).instr {
        Instr::CallNative { base, site } => call_native(vm, Slots((*frame).base), base, site)?,
        Instr::CallLeaf { base, .. } => finish_leaf(vm, base)?,
        Instr::General { pc } => _ = general(vm, pc)?,
        // No operation that jumps can call a script, so the frame stays as it is.
        Instr::GeneralJump { pc, to } => {
            if let Some(target) = general(vm, pc)? {
                (*frame).ip = (*frame).ip.byte_offset(to as isize);
                if vm.heap.signals().is_any_raised() {
                    vm.stack.go_to(target);
                }
            }
        }
        _ => deoptimise(vm, frame),
    }
    Ok(())
}

impl Machine {
    /// Writes the machine back to the top frame.
    #[inline(always)]
    pub unsafe fn park(self, vm: &mut Runtime) {
        (*self.frame).ip = self.ip;
        vm.stack.set_top_frame(self.frame);
    }

    /// Runs one instruction.
    #[inline(always)]
    pub unsafe fn step<const IS_QUICK: bool>(&mut self, vm: &mut Runtime) -> Result<(), Exit> {
        use Instr::*;
        let instr = &(*self.ip).instr;
        self.ip = self.ip.add(1);
        let slots = self.slots;
        let at = |reg| slots.at(reg);
        let unless_quick = |is_slow: bool| if IS_QUICK && is_slow { slow() } else { Ok(()) };
        if let SetField { tag, .. } | SetEntry { tag, .. } = *instr {
            unless_quick(tag == Tag::String)?;
        }
        let (int, float) = (|reg| at(reg).int(), |reg| at(reg).float());
        match *instr {
            Enter => {
                (*self.frame).pc = 0;
                return Err(Exit::Stop);
            }
            Leave
            | Label { .. }
            | Trap
            | General { .. }
            | GeneralJump { .. }
            | CallNative { .. } => return Err(Exit::Stop),
            OsrEntry { countdown, .. } => {
                (*countdown).set(found((*countdown).get().checked_sub(1))?)
            }
            Expect { tag, reg, detail } => require(at(reg).is(tag, detail))?,

            Jump { to } => self.jump_if(vm, true, to)?,
            JumpBool { when, reg, to } => self.jump_if(vm, at(reg).bool() == when, to)?,
            JumpInt { op, a, b, to } => self.jump_if(vm, holds(op, int(a), int(b)), to)?,
            JumpFloat { op, when, a, b, to } => {
                self.jump_if(vm, holds(op, float(a), float(b)) == when, to)?
            }
            JumpLess { a, b, to } => self.jump_if(vm, int(a) < int(b), to)?,
            JumpLessOrEqual { a, b, to } => self.jump_if(vm, int(a) <= int(b), to)?,
            JumpEqual { when, a, b, to } => self.jump_if(vm, (int(a) == int(b)) == when, to)?,
            JumpLessImm { a, imm, to } => self.jump_if(vm, int(a) < imm, to)?,
            JumpGreaterImm { a, imm, to } => self.jump_if(vm, int(a) > imm, to)?,
            JumpEqualImm { when, a, imm, to } => self.jump_if(vm, (int(a) == imm) == when, to)?,
            JumpFloatLess { when, a, b, to } => {
                self.jump_if(vm, (float(a) < float(b)) == when, to)?
            }
            JumpFloatBelow { when, a, high, to } => {
                self.jump_if(vm, (float(a) <= high) == when, to)?
            }
            JumpFloatAbove { when, a, low, to } => {
                self.jump_if(vm, (float(a) >= low) == when, to)?
            }
            JumpAlive { when, object, to } => {
                let is_live = is_live(vm, at(object).handle());
                self.jump_if(vm, is_live == when, to)?;
            }
            StepLess { a, b, step, to } => self.jump_if(vm, advance(at(a), step) < int(b), to)?,
            StepLessImm { a, step, imm, to } => self.jump_if(vm, advance(at(a), step) < imm, to)?,
            StepGreaterImm { a, step, imm, to } => {
                self.jump_if(vm, advance(at(a), step) > imm, to)?
            }

            LoadWord { tag, dst, bits } => at(dst).set_word(tag, bits),
            LoadConstant { tag, dst, value } => at(dst).copy_from(Raw(value.cast_mut()), tag),
            Move { tag, dst, src } => at(dst).copy_from(at(src), tag),
            MoveWord { tag, dst, src } => at(dst).copy_word_from(at(src), tag),
            Share { tag, dst, src } if IS_QUICK => {
                unless_quick(!at(dst).share_quickly(at(src), tag))?
            }
            Release { reg } if IS_QUICK => unless_quick(!at(reg).release_quickly())?,
            Share { tag, dst, src } => at(dst).share_from(at(src), tag),
            Take { dst, src } => at(dst).take_from(at(src)),
            Release { reg } => at(reg).release(),

            MakeRecord { base, pool } => found((*pool).make(vm, at(base)))?,
            CopyRecord { dst, src, pool, .. } => found((*pool).copy(vm, at(dst), at(src)))?,
            AssignRecord { dst, src, pool, .. } => found((*pool).assign(at(dst), at(src)))?,
            CheckHeld { reg } => require(at(reg).holders() > 1)?,
            Recycle { reg, pool } => (*pool).recycle(at(reg)),

            Unary { op, dst, a } => unary(vm, op, at(dst), at(a)),
            IntToFloat { dst, a } => at(dst).set_float(int(a) as f32),
            Int { op, dst, a, b } if op.is_comparison() => {
                at(dst).set_bool(holds(op, int(a), int(b)))
            }
            Int { op, dst, a, b } => at(dst).set_int(found(int_op(op, int(a), int(b)))?),
            IntImm { op, dst, a, imm } => at(dst).set_int(found(int_op(op, int(a), imm))?),
            AddInt { dst, a, b } => at(dst).set_int(int(a).wrapping_add(int(b))),
            SubInt { dst, a, b } => at(dst).set_int(int(a).wrapping_sub(int(b))),
            MulInt { dst, a, b } => at(dst).set_int(int(a).wrapping_mul(int(b))),
            AddImm { dst, a, imm } => at(dst).set_int(int(a).wrapping_add(imm)),
            MulAddImm { dst, a, factor, imm } => {
                at(dst).set_int(int(a).wrapping_mul(factor).wrapping_add(imm))
            }
            MulAddInt { dst, a, b, c } => {
                at(dst).set_int(int(a).wrapping_mul(int(b)).wrapping_add(int(c)))
            }
            DivImm { shift, dst, a, reciprocal } => {
                at(dst).set_int(quotient(int(a), reciprocal, shift))
            }
            RemImm { shift, dst, a, reciprocal, divisor } => {
                at(dst)
                    .set_int(int(a) - quotient(int(a), reciprocal, shift) * divisor.cast_signed());
            }
            Float { op, dst, a, b } if op.is_comparison() => {
                at(dst).set_bool(holds(op, float(a), float(b)))
            }
            Float { op, dst, a, b } => at(dst).set_float(found(float_op(op, float(a), float(b)))?),
            AddFloat { dst, a, b } => at(dst).set_float(float(a) + float(b)),
            SubFloat { dst, a, b } => at(dst).set_float(float(a) - float(b)),
            MulFloat { dst, a, b } => at(dst).set_float(float(a) * float(b)),
            AddFloatImm { dst, a, imm } => at(dst).set_float(float(a) + imm),
            MulFloatImm { dst, a, imm } => at(dst).set_float(float(a) * imm),
            MulAddFloat { dst, a, b, c } => at(dst).set_float(float(a) * float(b) + float(c)),
            MulSubFloat { dst, a, b, c } => at(dst).set_float(float(c) - float(a) * float(b)),
            AddProducts { dst, a, b, c, d } => {
                at(dst).set_float(float(a) * float(b) + float(c) * float(d))
            }
            SubProducts { dst, a, b, c, d } => {
                at(dst).set_float(float(a) * float(b) - float(c) * float(d))
            }
            Pick { op, tag: Tag::Int, dst, a, b } => at(dst).set_int(pick(op, int(a), int(b))),
            Pick { op, dst, a, b, .. } => at(dst).set_float(pick(op, float(a), float(b))),
            OfFloat { dst, a, function } => at(dst).set_float(function(float(a))),

            AddVector { dst, a, b } | Vector { op: BinaryOp::Add, dst, a, b } => {
                at(dst).set_vector(at(a).vector() + at(b).vector())
            }
            SubVector { dst, a, b } | Vector { op: BinaryOp::Subtract, dst, a, b } => {
                at(dst).set_vector(at(a).vector() - at(b).vector())
            }
            ScaleVector { dst, a, b } | Vector { op: BinaryOp::Multiply, dst, a, b } => {
                at(dst).set_vector(at(a).vector() * float(b))
            }
            Vector { dst, a, b, .. } => {
                require(float(b) != 0.0)?;
                at(dst).set_vector(at(a).vector() / float(b));
            }
            AddScaled { dst, a, b, scale } => {
                at(dst).set_vector(at(a).vector() + at(b).vector() * float(scale))
            }
            Dot { dst, a, b } => at(dst).set_float(at(a).vector().dot(at(b).vector())),
            MakeVector { dst, x, y, z } => {
                at(dst).set_vector(value::Vec3::new(float(x), float(y), float(z)))
            }
            GetAxis { axis, dst, vector } => at(dst).set_float(*at(vector).axis(axis)),
            SetAxis { axis, vector, src } => *at(vector).axis(axis) = float(src),
            SameObject { dst, a, b } => {
                at(dst).set_bool(is_same_object(vm, at(a).handle(), at(b).handle()))
            }
            SameText { dst, a, b } => at(dst).set_bool(at(a).text() == at(b).text()),
            Concat { dst, a, b } => found(concat(vm, at(dst), at(a).text(), at(b).text()))?,

            GetGlobal { tag, dst, global } => at(dst).copy_from(global_at(vm, global), tag),
            SetGlobal { tag, src, global } => global_at(vm, global).store_from(at(src), tag),
            SetGlobalWord { tag, src, global } => {
                global_at(vm, global).copy_word_from(at(src), tag)
            }
            AddToGlobal { src, global } => add_to(global_at(vm, global), int(src)),
            AddImmToGlobal { imm, global } => add_to(global_at(vm, global), imm),
            GetField { tag, dst, object, cache } => {
                at(dst).copy_from(found(cached_field(vm, at(object), cache))?, tag)
            }
            SetField { tag, src, object, cache } => {
                found(cached_field(vm, at(object), cache))?.store_from(at(src), tag)
            }
            AddImmToField { object, imm, cache } => {
                add_to(found(cached_field(vm, at(object), cache))?, imm)
            }
            AddToField { object, src, negates, cache } => {
                add_to(
                    found(cached_field(vm, at(object), cache))?,
                    if negates { int(src).wrapping_neg() } else { int(src) },
                );
            }
            AddToFloatField { object, src, negates, cache } => {
                let field = found(cached_field(vm, at(object), cache))?;
                field.set_float(field.float() + if negates { -float(src) } else { float(src) });
            }
            DeclareField { tag, src, object, cache } => {
                let (cell, longer) = found(look_up_cache(vm, at(object), cache))?;
                match (*cell).members.spare_capacity_mut().first_mut() {
                    Some(room) if tag != Tag::String => {
                        Raw(room.as_mut_ptr()).copy_from(at(src), tag);
                        (*cell).members.set_len((*cell).members.len() + 1);
                    }
                    _ if IS_QUICK => slow()?,
                    _ => found(push_member(vm, cell, at(object), at(src), tag))?,
                }
                (*cell).shape.0 = longer as u32;
            }
            CheckCache { object, cache } => _ = found(look_up_cache(vm, at(object), cache))?,
            Bind { tag, dst, object, name } => at(dst).set_named(tag, name, at(object).handle()),
            Peek { tag, dst, object, site } => {
                let bits = match fixed_place(vm, at(object), site) {
                    Some(place) => place.read_unaligned(),
                    None => found((*site).accessor.peek(vm, at(object).handle()))?,
                };
                at(dst).set_word(tag, bits);
            }
            Poke { tag, src, object, site } => match fixed_place(vm, at(object), site) {
                Some(place) => place.write_unaligned(at(src).word(tag)),
                None => found((*site).accessor.poke(vm, at(object).handle(), at(src).word(tag)))?,
            },
            GetPart { tag, position, dst, record, layout } => {
                at(dst).copy_from(part(at(record), position, layout)?, tag)
            }
            SetPart { tag, position, src, record, layout } => {
                part(at(record), position, layout)?.store_from(at(src), tag)
            }

            GetWord { tag, dst, array, index } => {
                at(dst).set_word(tag, *word(at(array), int(index))?)
            }
            GetWordAt { tag, dst, array, index, offset } => {
                at(dst).set_word(tag, *word(at(array), int(index).wrapping_add(offset))?);
            }
            SetWord { tag, src, array, index } => *word(at(array), int(index))? = at(src).word(tag),
            GetItem { tag, dst, array, index } => {
                at(dst).copy_from(item(at(array), int(index))?, tag)
            }
            SetItem { tag, src, array, index } => {
                item(at(array), int(index))?.store_from(at(src), tag)
            }
            Push { tag, src, array } => found(push(at(array), at(src), tag))?,
            GetEntry { tag, dst, table, ref key, detail } => {
                let entry = Raw(&raw mut found(entry::<IS_QUICK>(at(table), key, slots)?)?.value);
                require(entry.is(tag, detail.into()))?;
                at(dst).copy_from(entry, if tag < Tag::FIRST_COUNTED { tag } else { Tag::Void });
            }
            SetEntry { tag, declares, src, table, ref key } => {
                match entry::<IS_QUICK>(at(table), key, slots)? {
                    Some(entry) => {
                        require(Raw(&raw mut entry.value).tag() == tag as u32)?;
                        Raw(&raw mut entry.value).store_from(at(src), tag);
                        entry.is_declared |= declares;
                    }
                    None => found(key.add_to(at(table).table(), slots, at(src), tag, declares))?,
                }
            }
            HasEntry { dst, table, ref key } => {
                at(dst).set_bool(entry::<IS_QUICK>(at(table), key, slots)?.is_some())
            }
            NextElement { tag, dst, state, to, exit } => {
                let (array, position) = (at(state), at(state.plus(1)));
                let index = position.int();
                if let Some(&bits) = array.words().get(index as usize) {
                    at(dst).set_word(tag, bits);
                } else if let Some(item) = array.items().get_mut(index as usize) {
                    at(dst).copy_from(Raw(item), tag);
                } else {
                    require(!array.array().is_host())?;
                    return self.jump_if(vm, true, exit);
                }
                position.set_int(index + 1);
                self.jump_if(vm, true, to)?;
            }
            NextObject { dst, state, to, exit } => {
                let Some(object) = next_object(vm, at(state).handle(), at(state.plus(1))) else {
                    return self.jump_if(vm, true, exit);
                };
                at(dst).set_handle(object);
                self.jump_if(vm, true, to)?;
            }

            NextEntry { tag, with_key, dst, state, detail } => {
                at(dst).set_bool(found(next_entry(vm, at(state), (tag, detail), with_key))?)
            }
            NextInSet { dst, set } => {
                let set = found(vm.store.set(at(set).handle()))?;
                let next = set.objects.next(found(set.cursor.as_ref())?);
                at(dst).set_handle(next.map_or(Handle::NULL, |entry| entry.0));
            }

            CallLeaf { base, site } => {
                if !call_leaf(vm, slots, base, &*site) {
                    return Err(Exit::Stop);
                }
            }
            CallFound { base, src, site } => match (*site).find(vm, at(src)) {
                // A handler that is out of the ordinary says nothing about the next.
                NOT_FOUND if (*site).kind == CalleeKind::Handler => {
                    return Err(pause(vm, Pause::ForBytecode));
                }
                NOT_FOUND => require(false)?,
                NO_CALLEE => {
                    (1..=(*site).args.len() as u16).for_each(|arg| at(base.plus(arg)).release());
                    at(base).set_word(Tag::Void, 0);
                }
                function => {
                    let function = std::ptr::with_exposed_provenance(function);
                    self.check_call(vm, at(base), function)?;
                    (*site).place_first(at(base));
                    self.call(vm, at(base), function)?;
                }
            },
            Call { base, function } => {
                self.check_call(vm, at(base), function)?;
                self.call(vm, at(base), function)?;
            }
            CallMethod { base, object, cache } => {
                let function = std::ptr::with_exposed_provenance(
                    found(look_up_cache(vm, at(object), cache))?.1,
                );
                self.check_call(vm, at(base), function)?;
                at(base).set_handle(at(object).handle());
                self.call(vm, at(base), function)?;
            }
            Create { base, site } => {
                let (constructor, receiver) = ((*site).constructor, at(base.plus(1)));
                if !constructor.is_null() {
                    self.check_call(vm, receiver, constructor)?;
                }
                let object = found(create_at_site(vm, &*site))?;
                at(base).set_handle(object);
                if !constructor.is_null() {
                    receiver.set_handle(object);
                    self.call(vm, receiver, constructor)?;
                }
            }
            Created { base } => {
                at(base.plus(1)).release();
                lifecycle::finish_construction(vm, at(base).handle());
            }
            Destroy { base, object, cache } => {
                let (_, hook) = found(look_up_cache(vm, at(object), cache))?;
                let (object, receiver) = (at(object).handle(), at(base.plus(1)));

                if hook != NO_HOOK {
                    self.check_call(vm, receiver, std::ptr::with_exposed_provenance(hook))?;
                }
                require(lifecycle::start_quiet_destruction(vm, object))?;
                at(base).set_handle(object);
                if hook != NO_HOOK {
                    receiver.set_handle(object);
                    self.call(vm, receiver, std::ptr::with_exposed_provenance(hook))?;
                }
            }
            Destroyed { base } => found(destroyed(vm, at(base), at(base.plus(1))))?,
            Return { tag, src } => {
                at(Reg(0)).copy_from(at(src), tag);
                self.return_to_caller(vm)?;
            }
            ReturnWord { tag, src } => {
                at(Reg(0)).copy_word_from(at(src), tag);
                self.return_to_caller(vm)?;
            }
            ReturnVoid => {
                at(Reg(0)).set_word(Tag::Void, 0);
                self.return_to_caller(vm)?;
            }
        }
        Ok(())
    }

    /// Every jump looks for signals, so no loop can miss one. Stopping here is stopping at the
    /// target, which is where an operation starts.
    #[inline(always)]
    unsafe fn jump_if(&mut self, vm: &mut Runtime, is_taken: bool, to: To) -> Result<(), Exit> {
        if is_taken {
            self.ip = self.ip.byte_offset(to as isize);
            if vm.typed.signals.is_any_raised() {
                self.ip = self.ip.add(1);
                return Err(pause(vm, Pause::ForBytecode));
            }
            return self.check_stack(vm).and(Err(Exit::Jumped));
        }
        Ok(())
    }

    #[inline(always)]
    fn check_stack(&self, vm: &mut Runtime) -> Result<(), Exit> {
        if dispatch::has_reached(vm.typed.stack_floor) {
            Err(pause(vm, Pause::ToUnwind))
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    unsafe fn check_call(
        &self,
        vm: &mut Runtime,
        base: Raw,
        function: *const Function,
    ) -> Result<(), Exit> {
        let end = base.0.wrapping_byte_add((*function).tiers.typed.frame_bytes());
        let (frame_limit, slots_end) = vm.stack.limits();
        if self.frame.add(1) >= frame_limit || end > slots_end || vm.typed.signals.is_any_raised() {
            return Err(pause(vm, Pause::ForBytecode));
        }
        Ok(())
    }

    #[inline(always)]
    unsafe fn call(
        &mut self,
        vm: &mut Runtime,
        base: Raw,
        function: *const Function,
    ) -> Result<(), Exit> {
        (*self.frame).ip = self.ip;
        self.frame = self.frame.add(1);
        ((*self.frame).base, (*self.frame).function) = (base.0, function);
        (self.ip, self.slots) = ((*function).tiers.typed.typed_entry(), Slots(base.0));
        self.check_stack(vm).and(Err(Exit::Jumped))
    }

    #[inline(always)]
    unsafe fn return_to_caller(&mut self, vm: &mut Runtime) -> Result<(), Exit> {
        self.frame = self.frame.sub(1);
        (self.ip, self.slots) = ((*self.frame).ip, Slots((*self.frame).base));
        self.check_stack(vm).and(Err(Exit::Jumped))
    }
}

#[inline(always)]
fn pause(vm: &mut Runtime, reason: Pause) -> Exit {
    std::hint::cold_path();
    vm.typed.pause = reason;
    Exit::Stop
}

#[inline(always)]
fn slow<T>() -> Result<T, Exit> {
    std::hint::cold_path();
    Err(Exit::Slow)
}

#[inline(always)]
fn found<T>(result: Option<T>) -> Result<T, Exit> {
    result.ok_or_else(|| {
        std::hint::cold_path();
        Exit::Stop
    })
}

#[inline(always)]
fn require(is_met: bool) -> Result<(), Exit> {
    found(is_met.then_some(()))
}

#[inline(always)]
unsafe fn advance(counter: Raw, step: i16) -> i32 {
    add_to(counter, step.into());
    counter.int()
}

#[inline(always)]
unsafe fn add_to(target: Raw, amount: i32) {
    target.set_int(target.int().wrapping_add(amount));
}

#[inline(always)]
unsafe fn global_at(vm: &mut Runtime, global: u32) -> Raw {
    debug_assert!((global as usize) < vm.program.globals().values().len());
    Raw(vm.program.globals_mut().values_pointer().add(global as usize))
}

#[inline(always)]
unsafe fn entry<'a, const IS_QUICK: bool>(
    table: Raw,
    key: &TableKey,
    slots: Slots,
) -> Result<Option<&'a mut Entry>, Exit> {
    match IS_QUICK {
        true => {
            key.hinted_entry_in(table.table(), slots).map_or_else(slow, |entry| Ok(Some(entry)))
        }
        false => Ok(key.entry_in(table.table(), slots)),
    }
}

#[inline(always)]
unsafe fn word<'a>(array: Raw, index: i32) -> Result<&'a mut u32, Exit> {
    found(array.words().get_mut(index as u32 as usize))
}

#[inline(always)]
unsafe fn item(array: Raw, index: i32) -> Result<Raw, Exit> {
    found(array.items().get_mut(index as u32 as usize)).map(|item| Raw(item))
}

#[inline(always)]
unsafe fn part(record: Raw, position: u8, layout: *const value::Layout) -> Result<Raw, Exit> {
    require(Rc::as_ptr(record.record().layout()) == layout)?;
    found(record.fields().get_mut(usize::from(position))).map(|field| Raw(field))
}
