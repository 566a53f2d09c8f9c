//! The operations of `create` and `destroy`.

use crate::compile::Slot;
use crate::syntax::{Symbol, sym};
use crate::value::{Handle, Result, Str, Value};
use crate::vm::lifecycle::{self, Destruction};
use crate::vm::stack::{self, Site};
use crate::vm::{Runtime, program};

pub fn execute_create(
    vm: &mut Runtime,
    site: Site,
    base: Slot,
    class: Symbol,
    name: Option<Value>,
) -> Result<()> {
    let name = if let Some(Value::String(name)) = name { name } else { Str::EMPTY };
    let chain = lifecycle::chain_for(vm, class, &name)?;
    let blueprint = lifecycle::blueprint_of(vm, chain)?;
    site.record_shape(blueprint.shape);
    let object = lifecycle::instantiate(vm, &blueprint, lifecycle::default_birth(vm, name))?;
    *vm.stack.slot_mut(base) = Value::Object(object);
    if let Some(constructor) = &blueprint.constructor {
        *vm.stack.slot_mut(base + 1) = Value::Object(object);
        stack::invoke(vm, constructor, base + 1, 1)?;
    }
    Ok(())
}

/// If no script hears it leave its sets, an object needs no continuation: its hook is called like
/// any method.
pub fn execute_destroy(vm: &mut Runtime, base: Slot, object: Handle) -> Result<()> {
    if vm.store.find(object)?.is_dying {
        return Ok(());
    }
    let hook = program::method_of(vm, object, sym::ON_DESTROY)?;
    if !(lifecycle::is_unheard_by_class(vm, vm.store[object].shape)
        && lifecycle::start_quiet_destruction(vm, object))
    {
        lifecycle::check_destroyable(vm, object)?;
        return vm.stack.push_continuation(Box::new(Destruction::of([object])), base);
    }

    *vm.stack.slot_mut(base) = Value::Object(object);
    if let Some(hook) = hook {
        *vm.stack.slot_mut(base + 1) = Value::Object(object);
        stack::invoke(vm, &hook, base + 1, 1)?;
    }
    Ok(())
}

pub fn execute_destroyed(vm: &mut Runtime, base: Slot) -> Result<()> {
    let object = vm.stack.slot(base).handle();
    vm.stack.clear(base..base + 2);
    if !lifecycle::free_if_untied(vm, object) {
        vm.stack.push_continuation(Box::new(Destruction::after_hook(object)), base)?;
    }
    Ok(())
}
