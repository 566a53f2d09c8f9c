//! What the longer instructions do. Machine code calls some of these too.

use super::slots::{Raw, is_live};
use crate::objects::Object;
use crate::syntax::Tag;
use crate::value::{Handle, Str, Value};
use crate::vm::typed::instr::Unary;
use crate::vm::typed::sites::CreateSite;
use crate::vm::{Runtime, lifecycle};

#[inline(always)]
pub unsafe fn unary(vm: &mut Runtime, op: Unary, dst: Raw, a: Raw) {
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
        Unary::IsAlive => dst.set_bool(is_live(vm, a.handle())),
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
pub unsafe fn is_same_object(vm: &mut Runtime, a: Handle, b: Handle) -> bool {
    a.equals(b, |object| is_live(vm, object))
}

#[inline(never)]
pub unsafe fn concat(vm: &mut Runtime, dst: Raw, head: *const Str, tail: *const Str) -> Option<()> {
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
pub unsafe fn push_member(
    vm: &mut Runtime,
    cell: *mut Object,
    object: Raw,
    src: Raw,
    tag: Tag,
) -> Option<()> {
    vm.store.reserve_member(object.handle()).ok()?;
    (*cell).members.push(src.cloned(tag));
    Some(())
}

#[inline(always)]
pub unsafe fn next_object(vm: &mut Runtime, set: Handle, cursor: Raw) -> Option<Handle> {
    Some(vm.store.set(set)?.objects.next(cursor.cursor())?.0)
}

#[inline(never)]
pub unsafe fn next_entry(
    vm: &Runtime,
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
pub fn create_at_site(vm: &mut Runtime, site: &CreateSite) -> Option<Handle> {
    vm.store.create(&site.template, site.capacity, vm.schedule.clock().current_world()).ok()
}

#[inline(never)]
pub unsafe fn destroyed(vm: &mut Runtime, held: Raw, hook_result: Raw) -> Option<()> {
    hook_result.release();
    lifecycle::free_if_untied(vm, (*held.0).handle()).then_some(())
}
