//! The methods of arrays.

use super::sorting::sort;
use crate::bind::ArrayRef;
use crate::syntax::Type;
use crate::value::{self, Result, Str, Value};
use crate::vm::program::Library;
use crate::vm::stack::Intrinsic;
use crate::vm::{Runtime, bytecode};

pub fn register(library: &mut Library) {
    library.add_intrinsic(
        "array::count() // The number of elements.",
        Intrinsic::Count,
        |array: ArrayRef| array.count(),
    );
    library.add_leaf(
        "array::contains(x) // Whether an element equals x.",
        |vm: &mut Runtime, array: ArrayRef, x: &Value| {
            index_of(vm, array, x).map(|index| index >= 0)
        },
    );
    library.add_leaf(
        "array::indexof(x) // The index of the first element that equals x, or -1.",
        index_of,
    );
    library.add_leaf(
        "array::join(separator) // The elements as text, with the separator between them.",
        join,
    );
    library.add_leaf(
        "array::copy(target) // Makes target a copy of this array.",
        |vm: &mut Runtime, source: ArrayRef, target: ArrayRef| {
            let copy = vm.storable(source.value.clone(), target.value.ty())?;
            value::assign(&mut target.value.clone(), copy)
        },
    );
    library.add_intrinsic(
        "array::push(x) // Adds an element at the end.",
        Intrinsic::Push,
        |vm: &mut Runtime, array: ArrayRef, x: &Value| {
            let item = element(vm, array, x)?;
            array.items.borrow_mut().push(item)
        },
    );
    library.add_changing_leaf(
        "array::insert(index, x) // Adds an element at an index.",
        |vm: &mut Runtime, array: ArrayRef, index: i32, x: &Value| {
            let item = element(vm, array, x)?;
            array.items.borrow_mut().insert(index, item)
        },
    );
    library.add_changing_leaf(
        "array::pop() // Removes the last element, and returns it.",
        |array: ArrayRef| array.items.borrow_mut().pop(),
    );
    library.add_changing_leaf(
        "array::remove(index) // Removes the element at an index, and returns it.",
        |array: ArrayRef, index: i32| array.items.borrow_mut().remove(index),
    );
    library.add_changing(
        "array::resize(count) // Adds defaults at the end, or drops elements there.",
        |vm: &mut Runtime, array: ArrayRef, count: i32| {
            bytecode::resize_array(vm, array.items, count)
        },
    );
    library.add_changing(
        "array::clear() // Removes every element.",
        |vm: &mut Runtime, array: ArrayRef| bytecode::resize_array(vm, array.items, 0),
    );
    library.add_changing_leaf("array::reverse() // Reverses the order.", |array: ArrayRef| {
        array.items.borrow_mut().reverse()
    });
    library.add_changing(
        "array::sort(less) // Sorts by <, or by a function that tells whether its first argument goes before its second. Equal elements keep their order.",
        sort,
    );
}

/// An argument as an element.
fn element(vm: &mut Runtime, array: ArrayRef, item: &Value) -> Result<Value> {
    let ty = array.value.ty().element().unwrap_or(Type::Any);
    vm.storable(item.clone(), ty)
}

fn index_of(vm: &mut Runtime, array: ArrayRef, wanted: &Value) -> Result<i32> {
    let items = array.items.borrow();
    if let (Type::Int, Value::Int(wanted), false) = (items.element(), wanted, items.is_host()) {
        return Ok(items
            .words()
            .iter()
            .position(|&it| it == wanted.cast_unsigned())
            .map_or(-1, |at| at as i32));
    }
    for (index, item) in (0..).zip(items.iter()) {
        vm.heap.check_stop()?;
        if value::matches(&item?, wanted, vm)? {
            return Ok(index);
        }
    }
    Ok(-1)
}

fn join(vm: &mut Runtime, array: ArrayRef, separator: &str) -> Result<Str> {
    vm.with_buffer(|vm, buffer| {
        for (index, item) in array.items.borrow().iter().enumerate() {
            vm.heap.check_stop()?;
            buffer.push(if index > 0 { separator } else { "" })?;
            buffer.push_value(&item?, vm)?;
        }
        buffer.to_str()
    })
}
