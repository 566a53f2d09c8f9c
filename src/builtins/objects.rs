//! What every object has, and finding objects.

use crate::bind::FromScript;
use crate::compile::Access;
use crate::value::{Handle, Result, Str, Value};
use crate::vm::Runtime;
use crate::vm::bytecode::{self, Reading};
use crate::vm::program::{self, Library, NativeClass};
use crate::vm::stack::{Callable, Forward, Intrinsic};

pub fn register(library: &mut Library) {
    library.classes.insert("CScriptObject", |vm, class| {
        program::define_native_class(
            vm,
            class,
            None,
            NativeClass::described("The plain object, and the root of all classes."),
        )
    });
    library.add_intrinsic(
        "IsObject(o) // Whether a handle or an id names a live object.",
        Intrinsic::IsObject,
        |vm: &mut Runtime, object: Handle| vm.store.is_alive(object),
    );
    library.add_leaf(
        "FindObject(name) // The newest object with a name, or the one with an id, or null.",
        find,
    );
    library.add_leaf(
        "GetObjectNamespace(o) // The first namespace of its chain.",
        |vm: &mut Runtime, object: Handle| {
            vm.store.find(object)?;
            Str::new(&vm.symbols[program::chain_order(vm, object)[0]], &vm.heap)
        },
    );
    library.add_leaf("ObjectHasNamespace(o, namespace) // Whether it is alive and has the namespace in its chain.", has_namespace);
    library.add_leaf(
        "ObjectHasMethod(o, name) // Whether it is alive and has the method.",
        has_method,
    );
    library.add_leaf(
        "CScriptObject::HasNamespace(namespace) // Whether the namespace is in its chain.",
        has_namespace,
    );
    library.add_leaf("CScriptObject::HasMethod(name) // Whether it has the method.", has_method);
    library.add_leaf("CScriptObject::GetObjectID() // Its id.", Handle::id);
    library.add_leaf(
        "CScriptObject::GetObjectName() // The name that it was created with.",
        |vm: &mut Runtime, object: Handle| vm.store.name(object),
    );
    library.add_leaf(
        "CScriptObject::HasMember(name) // Whether it has the member.",
        |vm: &mut Runtime, object: Handle, name: &str| {
            vm.symbols
                .find(name)
                .map_or(Ok(false), |name| Ok(bytecode::find_member(vm, object, name)?.is_some()))
        },
    );
    library.add("CScriptObject::GetMember(name) // Reads the member with this name.", get_member);
    library.add(
        "CScriptObject::SetMember(name, value) // Writes the member with this name.",
        |vm: &mut Runtime, object: Handle, name: &str, value: &Value| {
            let name = bytecode::member_named(vm, object, name)?;
            bytecode::write_member(vm, object, name, value.clone(), access(vm, object)).map(drop)
        },
    );
}

fn find(vm: &mut Runtime, name: &Value) -> Result<Handle> {
    match name {
        Value::String(name) => Ok(vm.store.named(name)),
        _ => Handle::from_script(name.clone(), vm).map(|object| vm.store.with_id(object.id())),
    }
}

fn has_namespace(vm: &mut Runtime, object: Handle, namespace: &str) -> bool {
    vm.symbols
        .find(namespace)
        .is_some_and(|namespace| program::chain_order(vm, object).contains(&namespace))
}

fn has_method(vm: &mut Runtime, object: Handle, name: &str) -> bool {
    program::has_method(vm, object, name)
}

/// An object's own methods are not restricted by edit modes.
fn access(vm: &Runtime, object: Handle) -> Access {
    let caller = vm.stack.active_calls().next();
    let is_own = caller
        .is_none_or(|it| it.function.code.signature.is_method && it.slots[0].handle() == object);
    if is_own { Access::Inside } else { Access::Outside }
}

fn get_member(vm: &mut Runtime, object: Handle, name: &str) -> Result<Value> {
    let name = bytecode::member_named(vm, object, name)?;
    match bytecode::read_member(vm, object, name, access(vm, object))? {
        Reading::Value(value) => Ok(value),
        Reading::Getter(getter) => {
            vm.stack.finish_with(Forward {
                callee: Some(Callable::Script(getter)),
                receiver: object,
                args: Default::default(),
            });
            Ok(Value::Void)
        }
    }
}
