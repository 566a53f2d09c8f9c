//! Typed instructions for members that live in native memory: each is a call of its accessor.

use std::rc::Rc;

use super::Lowerer;
use crate::compile::{Access, FunctionName, Operand, Signature, Slot};
use crate::objects::Storage;
use crate::syntax::{Symbol, Tag, Type};
use crate::value::Value;
use crate::vm::stack::{Native, NativeCall};
use crate::vm::typed::caches::Query;
use crate::vm::typed::instr::{Instr, Reg};
use crate::vm::typed::sites::{Argument, DirectSite, NativeSite};

#[derive(Clone, Copy)]
pub struct NativeMember {
    name: Symbol,
    ty: Type,
    accessor: u32,
}

#[derive(Clone, Copy)]
pub enum Use {
    Read(Slot),
    Write(Operand),
}

impl Lowerer<'_> {
    /// The member that the operation last met, if it is native and holds no reference.
    pub fn native_member(&self, holder: Operand, name: Symbol) -> Option<NativeMember> {
        (self.type_of(holder) == Type::Object).then_some(())?;
        let member =
            self.vm.shapes.member(self.feedback().shape, name).filter(|it| it.ty.is_plain())?;
        let Storage::Native(accessor) = member.storage else { return None };
        Some(NativeMember { name, ty: member.ty, accessor })
    }

    pub fn access_native(
        &mut self,
        NativeMember { name, ty, accessor }: NativeMember,
        holder: Operand,
        access: Access,
        usage: Use,
    ) -> Option<()> {
        let is_write = matches!(usage, Use::Write(_));
        let query = Query::Accessor { name, accessor, access, is_write };
        let (object, cache) =
            (self.input(holder)?.reg, self.inline_cache(query, Some(self.feedback().shape))?);
        self.emit(Instr::CheckCache { object, cache });
        let (accessor, tag) = (self.vm.program.classes().accessor(accessor), Tag::of(ty));
        if accessor.is_direct() && matches!(ty, Type::Int | Type::Float) {
            let (class, offset) = accessor.fixed_place().unwrap_or((usize::MAX, 0));
            let site = self.keep(DirectSite { accessor, class, offset });
            return match usage {
                Use::Read(dst) => {
                    self.result(dst, ty, |dst| Instr::Peek { tag, dst, object, site })
                }
                Use::Write(src) => {
                    let src = self.input_as(src, ty)?.reg;
                    self.effect(Instr::Poke { tag, src, object, site })
                }
            };
        }
        let mut args = vec![Argument::Reg(object)];
        let (base, call): (Reg, NativeCall) = match usage {
            Use::Read(dst) => {
                self.define(dst, ty);
                let get: NativeCall =
                    Box::new(move |vm, args| accessor.read(vm, args[0].handle(), ty));
                (Reg::of(dst), get)
            }
            Use::Write(src) => {
                args.push(Argument::Reg(self.input_as(src, ty)?.reg));
                let set: NativeCall = Box::new(move |vm, args| {
                    accessor.set(vm, args[0].handle(), args[1].clone()).map(|()| Value::Void)
                });
                (self.scratch(), set)
            }
        };
        let native = Native {
            name: FunctionName::global(name),
            signature: Signature {
                params: Vec::new(),
                is_method: false,
                is_variadic: true,
                result: ty,
            },
            help: String::new(),
            call,
            changes_receiver: false,
            is_leaf: false,
            intrinsic: None,
        };
        let site = self.keep(NativeSite { native: Rc::new(native), args, consumed: 0 });
        self.effect(Instr::CallNative { base, site })
    }
}
