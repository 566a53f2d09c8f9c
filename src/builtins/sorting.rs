//! `sort`. It works on a copy, so whatever a script's comparison does, no element is lost.

use std::cmp::Ordering;

use crate::bind::ArrayRef;
use crate::syntax::Type;
use crate::value::{self, Array, Charge, Result, Value, fail};
use crate::vm::{Runtime, program, stack};

pub fn sort(vm: &mut Runtime, array: ArrayRef, less: &Value) -> Result<()> {
    let element = array.items.borrow().element();
    if let (Value::Void, Type::Int | Type::Float | Type::Bool, false) =
        (less, element, { array.items.borrow().is_host() })
    {
        let _copies = Charge::new(&vm.heap, 2 * array.count() * size_of::<u32>())?;
        let mut words = array.items.borrow().words().to_vec();
        match element {
            Type::Float => vm.heap.sort_by(&mut words, 1, |a, b| {
                float_order(f32::from_bits(*a), f32::from_bits(*b))
            })?,
            _ => vm.heap.sort_by(&mut words, 1, |a, b| a.cast_signed().cmp(&b.cast_signed()))?,
        }
        array.items.borrow_mut().set_words(&words);
        return Ok(());
    }
    let _copies = Charge::new(&vm.heap, 2 * array.count() * size_of::<Value>())?;
    let mut items = array.items.borrow().iter().collect::<Result<Vec<Value>>>()?;
    match less {
        Value::Void if element.is_word() || element == Type::String => {
            // Comparing two strings may take as long as reading them.
            let length = |item: &Value| if let Value::String(text) = item { text.len() } else { 0 };
            let longest = items.iter().map(length).max().unwrap_or_default();
            vm.heap.sort_by(&mut items, 1 + longest / 16, natural_order)?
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
                value::merge_runs(&mut items, 1, |a, b| {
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
