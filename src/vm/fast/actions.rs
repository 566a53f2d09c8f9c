//! What the longer instructions do. Native code calls some of these too.
#![expect(unsafe_code)]
#![expect(unsafe_op_in_unsafe_fn, reason = "the interpreter's invariants cover it")]

use super::instr::{CreateSite, Tag, Unary};
use super::slots::Raw;
use crate::value::{Handle, Str, Value};
use crate::vm::Vm;

#[inline(always)]
pub unsafe fn unary(vm: &mut Vm, op: Unary, dst: Raw, a: Raw) {
    match op {
        Unary::IntToFloat => dst.set_float(a.int() as f32),
        Unary::FloatToInt => dst.set_int(a.float() as i32),
        Unary::BoolToInt => dst.set_int(a.bool().into()),
        Unary::Not => dst.set_bool(!a.bool()),
        Unary::NegateFloat => dst.set_float(-a.float()),
        Unary::AbsInt => dst.set_int(a.int().wrapping_abs()),
        Unary::AbsFloat => dst.set_float(a.float().abs()),
        Unary::Sqrt => dst.set_float(a.float().sqrt()),
        Unary::Floor => dst.set_float(a.float().floor()),
        Unary::ObjectId => dst.set_int(a.handle().id()),
        Unary::IsAlive => dst.set_bool(vm.is_live(a.handle())),
        Unary::ElementCount => dst.set_int(a.array().count() as i32),
        Unary::EntryCount => dst.set_int(a.table().len() as i32),
        Unary::CharCount => dst.set_int(char_count(a)),
    }
}

#[inline(never)]
unsafe fn char_count(text: Raw) -> i32 {
    text.text().char_count() as i32
}

#[inline(always)]
pub unsafe fn is_same_object(vm: &mut Vm, a: Handle, b: Handle) -> bool {
    a == b || (a.is_null() && !vm.is_live(b)) || (b.is_null() && !vm.is_live(a))
}

#[inline(never)]
pub unsafe fn concat(vm: &mut Vm, dst: Raw, head: *const Str, tail: *const Str) -> Option<()> {
    // Either may lie in `dst`.
    let joined = (*head).append(&*tail, &vm.heap).ok()?;
    dst.release();
    dst.0.write(Value::String(joined));
    Some(())
}

#[inline(never)]
pub unsafe fn push(array: Raw, src: Raw, tag: Tag) -> Option<()> {
    array.array().push(src.cloned(tag)).ok()
}

#[inline(never)]
pub unsafe fn push_member(vm: &mut Vm, object: Raw, src: Raw, tag: Tag) -> Option<()> {
    vm.store.push_member(object.handle(), src.cloned(tag)).ok()
}

#[inline(always)]
pub unsafe fn next_object(vm: &mut Vm, set: Handle, cursor: Raw) -> Option<Handle> {
    Some(vm.store.set(set)?.objects.next(cursor.cursor())?.0)
}

#[inline(never)]
pub unsafe fn next_entry(
    vm: &Vm,
    state: Raw,
    (tag, detail): (Tag, u32),
    with_key: bool,
) -> Option<bool> {
    let [cursor, item, key] = [1, 2, 3].map(|offset| Raw(state.0.wrapping_add(offset)));
    let (table, cursor) = (state.table(), cursor.cursor());
    let Some((name, entry)) = table.next(cursor) else { return Some(false) };
    let value = Raw((&raw const entry.value).cast_mut());
    let name = if with_key { name.to_str(&vm.heap).ok() } else { Some(Str::EMPTY) };
    let Some(name) = name.filter(|_| value.is(tag, detail)) else {
        cursor.step_back();
        return None;
    };
    if tag < Tag::FIRST_COUNTED {
        item.copy_from(value, tag)
    } else {
        item.share_from(value, tag)
    }
    if with_key {
        key.0.write(Value::String(name));
    }
    Some(true)
}

#[inline]
pub fn create(vm: &mut Vm, site: &CreateSite) -> Option<Handle> {
    let object = vm.store.create(site.shape, site.capacity, vm.worlds.current).ok()?;
    if !site.template.is_empty() {
        vm.store[object].members.extend_from_slice(&site.template);
    }
    Some(object)
}

#[inline(never)]
pub unsafe fn destroyed(vm: &mut Vm, held: Raw, hook_result: Raw) -> Option<()> {
    hook_result.release();
    vm.free_if_untied((*held.0).handle()).then_some(())
}
