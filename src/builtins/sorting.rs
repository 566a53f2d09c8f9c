//! `sort`. It works on a copy, so whatever a script's comparison does, no element is lost.

use std::cmp::Ordering;

use crate::bind::ArrayRef;
use crate::syntax::Type;
use crate::value::{self, Array, Charge, Heap, Result, Value, fail};
use crate::vm::{Runtime, program, stack};

/// The standard library sorts runs of this length, between which an interrupt can be noticed.
const RUN: usize = 1 << 20;

pub fn sort(vm: &mut Runtime, array: ArrayRef, less: &Value) -> Result<()> {
    let element = array.items.borrow().element();
    if let (Value::Void, Type::Int | Type::Float | Type::Bool, false) =
        (less, element, { array.items.borrow().is_host() })
    {
        let _copies = Charge::new(&vm.heap, 2 * array.count() * size_of::<u32>())?;
        let mut words = array.items.borrow().words().to_vec();
        match element {
            Type::Float => sort_by(&mut words, &vm.heap, |a, b| {
                float_order(f32::from_bits(*a), f32::from_bits(*b))
            })?,
            _ => sort_by(&mut words, &vm.heap, |a, b| a.cast_signed().cmp(&b.cast_signed()))?,
        }
        array.items.borrow_mut().set_words(&words);
        return Ok(());
    }
    let _copies = Charge::new(&vm.heap, 2 * array.count() * size_of::<Value>())?;
    let mut items = array.items.borrow().iter().collect::<Result<Vec<Value>>>()?;
    match less {
        Value::Void if element.is_word() || element == Type::String => {
            sort_by(&mut items, &vm.heap, natural_order)?
        }
        Value::Void => fail!(
            "{} has no order of its own: give sort a function",
            element.described(&vm.symbols)
        ),
        _ => {
            let Value::Function(name, object) = value::converted(less, Type::Function, vm)? else {
                return Ok(());
            };
            let callee = program::callee_of(vm, name, object)?;
            vm.as_one_call(|vm| {
                merge_runs(&mut items, 1, |a, b| {
                    let answer = vm.run_started(|vm| {
                        let first = u32::from(!object.is_null());
                        vm.stack.reserve(3)?;
                        vm.stack.put(0, Value::Object(object));
                        vm.stack.copy_to(first, a);
                        vm.stack.copy_to(first + 1, b);
                        stack::start_call(vm, &callee, first + 2)
                    })?;
                    if let Value::Bool(is_less) = answer {
                        Ok(is_less)
                    } else {
                        value::is_true(&answer, vm)
                    }
                })
            })?;
        }
    }
    // A comparison may have moved an element elsewhere, so containers are copied.
    let mut sorted = Array::collect(
        element,
        &vm.heap,
        items.into_iter().map(|item| value::owned(item, &vm.heap)),
    )?;
    array.items.borrow_mut().replace(&mut sorted)
}

/// NaN goes last.
fn float_order(a: f32, b: f32) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

fn natural_order(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::String(a), Value::String(b)) => (**a).cmp(b),
        (Value::Float(a), Value::Float(b)) => float_order(*a, *b),
        (Value::Int(a), Value::Int(b)) => a.cmp(b),
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        _ => Ordering::Equal,
    }
}

fn sort_by<T: Clone>(
    items: &mut Vec<T>,
    heap: &Heap,
    order: impl Fn(&T, &T) -> Ordering,
) -> Result<()> {
    for run in items.chunks_mut(RUN) {
        heap.check_stop()?;
        run.sort_by(&order);
    }
    merge_runs(items, RUN, |a, b| heap.check_stop().map(|()| order(a, b).is_lt()))
}

/// A stable merge sort. The standard library's cannot stop on an error, and may panic when a
/// comparison contradicts itself.
fn merge_runs<T: Clone>(
    items: &mut Vec<T>,
    mut run: usize,
    mut is_less: impl FnMut(&T, &T) -> Result<bool>,
) -> Result<()> {
    let mut merged = Vec::new();
    while run < items.len() {
        merged.clear();
        merged.try_reserve_exact(items.len()).map_err(|_| Heap::exhausted())?;
        for pair in items.chunks(2 * run) {
            let (mut left, mut right) = pair.split_at(run.min(pair.len()));
            while let (Some(early), Some(late)) = (left.first(), right.first()) {
                let from = if is_less(late, early)? { &mut right } else { &mut left };
                merged.extend(from.split_off_first().cloned());
            }
            merged.extend(left.iter().chain(right).cloned());
        }
        std::mem::swap(items, &mut merged);
        run *= 2;
    }
    Ok(())
}
