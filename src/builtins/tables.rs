//! The methods of hashtables.

use smallvec::SmallVec;

use super::strings::Strings;
use crate::bind::Rest;
use crate::syntax::Type;
use crate::value::{self, Array, Key, Result, Shared, Table, Value, fail};
use crate::vm::Runtime;
use crate::vm::program::Library;
use crate::vm::stack::Intrinsic;

pub fn register(library: &mut Library) {
    library.add_intrinsic(
        "hashtable::count() // The number of entries.",
        Intrinsic::Count,
        |table: &Shared<Table>| table.borrow().len(),
    );
    library.add_intrinsic(
        "hashtable::haskey(key...) // Whether it has the key.",
        Intrinsic::HasKey,
        |vm: &mut Runtime, table: &Shared<Table>, parts: Rest| {
            key(vm, parts.0).map(|key| table.borrow().get(&key).is_some())
        },
    );
    library.add_leaf(
        "hashtable::get(key, ...) // The entry under a key, or else the last argument.",
        get,
    );
    library.add_leaf("hashtable::contains(value) // Whether an entry equals the value.", contains);
    library.add_leaf("hashtable::keys(target) // The keys, in order. They replace the elements of target too, if it is given.", keys);
    library.add_changing_leaf(
        "hashtable::remove(key...) // Removes an entry, and tells whether there was one.",
        |vm: &mut Runtime, table: &Shared<Table>, parts: Rest| {
            key(vm, parts.0)
                .map(|key| table.borrow_mut().remove(&key))
                .map(|removed| removed.is_some())
        },
    );
    library.add_changing_leaf(
        "hashtable::clear() // Removes every entry.",
        |table: &Shared<Table>| table.borrow_mut().clear(),
    );
    library.add_leaf(
        "hashtable_copy(source, target) // Makes target a copy of source.",
        |vm: &mut Runtime, source: &Shared<Table>, target: &Shared<Table>| {
            let copy = value::owned(Value::Table(source.clone()), &vm.heap)?;
            value::assign(&mut Value::Table(target.clone()), copy)
        },
    );
}

#[inline]
fn key(vm: &Runtime, parts: &[&Value]) -> Result<Key> {
    match parts {
        [only] => Key::new(std::slice::from_ref(only), vm),
        _ => Key::new(&parts.iter().map(|&part| part.clone()).collect::<SmallVec<[_; 3]>>(), vm),
    }
}

fn get(vm: &mut Runtime, table: &Shared<Table>, first: &Value, rest: Rest) -> Result<Value> {
    let Some((&fallback, more)) = rest.0.split_last() else {
        fail!("get needs a key and a fallback")
    };
    if let (Value::String(text), []) = (first, more) {
        return Ok(table.borrow_mut().entry_of_text(text).map_or(fallback, |it| &it.value).clone());
    }
    let parts: SmallVec<[&Value; 3]> = [first].iter().chain(more).copied().collect();
    let key = key(vm, &parts)?;
    Ok(table.borrow().get(&key).map_or(fallback, |entry| &entry.value).clone())
}

fn contains(vm: &mut Runtime, table: &Shared<Table>, wanted: &Value) -> Result<bool> {
    for (_, entry) in table.borrow().iter() {
        vm.heap.check_stop()?;
        if value::matches(&entry.value, wanted, vm)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn keys(vm: &mut Runtime, table: &Shared<Table>, target: &Value) -> Result<Strings> {
    let collect = |element, heap: &value::Heap| {
        Array::collect(
            element,
            heap,
            table.borrow().keys().map(|key| key.to_str(heap).map(Value::String)),
        )
    };
    match target {
        Value::Void => {}
        Value::Array(..) => {
            let converted = vm.storable(collect(Type::Any, &vm.heap)?.into(), target.ty())?;
            value::assign(&mut target.clone(), converted)?;
        }
        _ => {
            fail!("expected an array for the keys, but got {}", target.ty().described(&vm.symbols))
        }
    }
    collect(Type::String, &vm.heap).map(Strings)
}
