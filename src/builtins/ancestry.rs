//! Parents, children and worlds.

use std::rc::Rc;

use super::define_class;
use crate::value::{Handle, Result, Str, fail};
use crate::vm::Runtime;
use crate::vm::lifecycle::{self, Birth};
use crate::vm::program::{self, Library, NativeClass};

pub fn register(library: &mut Library) {
    library.add(
        "CScriptObject::SetParent(parent) // Gives it to another object, or releases it with null.",
        lifecycle::reparent,
    );
    for declaration in [
        "CScriptObject::GetParent() // The object that owns it, or null.",
        "CScriptObject::GetGroupID() // The same as GetParent.",
    ] {
        library.add(declaration, |vm: &mut Runtime, object: Handle| vm.store.parent(object));
    }
    library.add(
        "CScriptObject::GetChildren() // Its children, in the order in which they came.",
        |vm: &mut Runtime, object: Handle| vm.store.children(object).collect::<Vec<_>>(),
    );
    library.add(
        "CScriptObject::GetDescendants() // Everything beneath it, each before its own children.",
        |vm: &mut Runtime, object: Handle| vm.store.subtree(object).skip(1).collect::<Vec<_>>(),
    );
    library.add(
        "CScriptObject::FindChild(name, recursive = false) // Its first child with a name or, failing that and if recursive, such a descendant.",
        |vm: &mut Runtime, object: Handle, name: &str, is_recursive: bool| {
            let beneath = vm.store.subtree(object).skip(1).take_while(|_| is_recursive);
            first_named(vm, vm.store.children(object).chain(beneath), name)
        },
    );
    library.add(
        "CScriptObject::FindAncestor(name) // The nearest object above it with a name, or null.",
        |vm: &mut Runtime, object: Handle, name: &str| {
            first_named(vm, vm.store.ancestors(object), name)
        },
    );
    library.add("CScriptObject::GetFullName() // The names from its root down to it, with dots between. An object with no name shows its id.", full_name);

    library.classes.insert("CWorld", |vm, class| {
        let tear_down = |vm: &mut Runtime, world| {
            lifecycle::tear_down_world(vm, world);
            Ok(())
        };
        let help = "A world: only the current one has frames, and runs its objects' requests.";
        let hooks = NativeClass {
            set_up: Some(Rc::new(lifecycle::set_up_world)),
            tear_down: Some(Rc::new(tear_down)),
            ..NativeClass::described(help)
        };
        define_class(vm, class, hooks)
    });
    library.add("GetWorld() // The current world.", |vm: &mut Runtime| {
        lifecycle::world_object(vm, vm.schedule.clock().current_world())
    });
    library.add("SetWorld(world) // Makes a world the current one.", lifecycle::switch_world);
    library.add(
        "CScriptObject::GetWorld() // The world that it belongs to. A world has none.",
        |vm: &mut Runtime, object: Handle| {
            lifecycle::world_object(vm, vm.store.find(object)?.world)
        },
    );
    library.add(
        "CWorld::Get(name) // Its one object of a limited class, which is created if need be.",
        limited_object,
    );
}

fn first_named(vm: &Runtime, objects: impl Iterator<Item = Handle>, name: &str) -> Result<Handle> {
    for object in objects {
        vm.heap.check_stop()?;
        if *vm.store.name(object) == *name {
            return Ok(object);
        }
    }
    Ok(Handle::NULL)
}

fn full_name(vm: &mut Runtime, object: Handle) -> Result<Str> {
    let path: Vec<Handle> = [object].into_iter().chain(vm.store.ancestors(object)).collect();
    vm.with_buffer(|vm, buffer| {
        for (position, &step) in path.iter().rev().enumerate() {
            buffer.push(if position > 0 { "." } else { "" })?;
            match vm.store.name(step) {
                name if name.is_empty() => buffer.push_int(step.id())?,
                name => buffer.push(&name)?,
            }
        }
        buffer.to_str()
    })
}

fn limited_object(vm: &mut Runtime, world: Handle, name: &str) -> Result<Handle> {
    let (world, class) = (lifecycle::world_id(vm, world)?, program::known_namespace(vm, name)?);
    let order = vm.program.namespaces().order(class, &vm.symbols)?;
    let Some(limited) =
        order.into_iter().find(|&it| vm.program.classes().get(it).is_some_and(|it| it.is_limited))
    else {
        fail!("{name} is not a limited class");
    };
    match lifecycle::limited_object(vm, limited, world) {
        existing if program::chain_order(vm, existing).contains(&class) => Ok(existing),
        _ => lifecycle::finish_by_creating(
            vm,
            class,
            Birth { world, ..lifecycle::default_birth(vm, Str::EMPTY) },
        ),
    }
}
