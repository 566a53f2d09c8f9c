//! Making objects.

use std::rc::Rc;

use super::blueprints::{Blueprint, blueprint_of};
use super::destruction::{Destruction, free_object};
use super::worlds::{check_limit, claim_limits};
use crate::compile::Initial;
use crate::objects::{ChainId, Template, WorldId};
use crate::syntax::{Symbol, sym};
use crate::value::{Error, Handle, Result, Str, Value, fail};
use crate::vm::Runtime;
use crate::vm::program::{self, Construction, ObjectHook, Property, PropertyKind};
use crate::vm::stack::{Callable, Continuation, Step};

/// What an object is made from, beyond its chain.
#[derive(Clone)]
pub struct Birth {
    pub name: Str,
    pub world: WorldId,
    /// Stands in for the native class's own construction.
    pub construction: Option<ObjectHook>,
    /// Whether stored properties get zeros, for a caller that is about to fill them in.
    pub is_blank: bool,
}

pub fn default_birth(vm: &Runtime, name: Str) -> Birth {
    Birth { name, world: vm.schedule.clock().current_world(), construction: None, is_blank: false }
}

/// Has the native that is running give a new object, once its constructor has run.
pub fn finish_by_creating(vm: &mut Runtime, class: Symbol, birth: Birth) -> Result<Handle> {
    let chain = chain_for(vm, class, &birth.name)?;
    let blueprint = blueprint_of(vm, chain)?;
    let object = instantiate(vm, &blueprint, birth)?;
    vm.stack.finish_with(Creation {
        object,
        constructor: blueprint.constructor.clone(),
        failure: None,
    });
    Ok(object)
}

/// Makes an object and runs its constructor, from Rust.
pub fn create_now(vm: &mut Runtime, class: Symbol, birth: Birth) -> Result<Handle> {
    let chain = chain_for(vm, class, &birth.name)?;
    let blueprint = blueprint_of(vm, chain)?;
    let object = instantiate(vm, &blueprint, birth)?;
    match blueprint.constructor.clone() {
        None => finish_construction(vm, object),
        constructor => _ = vm.run_continuation(Creation { object, constructor, failure: None })?,
    }
    Ok(object)
}

/// The chain of an object of this class and name.
#[inline]
pub fn chain_for(vm: &mut Runtime, class: Symbol, name: &str) -> Result<ChainId> {
    let named = if name.is_empty() { None } else { program::namespace_named(vm, name) };
    chain_with(
        vm,
        named.filter(|&it| it != class && vm.program.classes().layout(it).is_none()),
        class,
    )
}

pub fn chain_with(vm: &mut Runtime, named: Option<Symbol>, class: Symbol) -> Result<ChainId> {
    let known = vm.shapes.find_chain(named, class);
    if let Some(known) = known.filter(|&known| vm.shapes[known].native != sym::NONE) {
        return Ok(known);
    }
    program::has_namespace(vm, sym::SCRIPT_OBJECT);
    let class_name = vm.symbols[class].to_owned();
    program::known_namespace(vm, &class_name)?;
    if vm.program.classes().layout(class).is_some() {
        fail!("{0} is a struct: write `{0}(…)`, without `create`", &vm.symbols[class]);
    }
    let chain = vm.program.namespaces().chain(named, class, &vm.symbols)?;
    match known {
        Some(known) => {
            vm.shapes.replace_chain(known, chain);
            Ok(known)
        }
        None => vm.shapes.add_chain(chain),
    }
}

/// Makes an object with its native data and its constant defaults. No constructor runs.
pub fn instantiate(vm: &mut Runtime, blueprint: &Rc<Blueprint>, birth: Birth) -> Result<Handle> {
    let Birth { name, world, construction, is_blank } = birth;
    let construction =
        construction.map_or_else(|| blueprint.construction.clone(), Construction::By);
    if let Construction::Forbidden = construction {
        fail!(
            "scripts cannot create a {}",
            &vm.symbols[vm.shapes.chain_of(blueprint.shape).native]
        );
    }
    let made;
    let template = match &blueprint.template {
        Some(template) => template,
        None => {
            made =
                Template::new(blueprint.shape, first_values(vm, blueprint, is_blank)?, &vm.shapes)?;
            &made
        }
    };
    blueprint.limited.iter().try_for_each(|&class| check_limit(vm, class, world, Handle::NULL))?;
    let object = vm.store.create(template, vm.shapes.usual_value_count(blueprint.shape), world)?;

    let finished = (|| {
        vm.store.set_name(object, name)?;
        blueprint.set_ups.iter().try_for_each(|set_up| set_up(vm, object))?;
        if let Construction::By(construct) = construction {
            construct(vm, object)?;
        }
        match blueprint.template {
            Some(_) => Ok(()),
            None => give_native_defaults(vm, blueprint, object),
        }
    })();
    match finished {
        Ok(()) => claim_limits(vm, &blueprint.limited, object),
        Err(_) => free_object(vm, object),
    }
    finished.map(|()| object)
}

fn first_values(vm: &mut Runtime, blueprint: &Blueprint, is_blank: bool) -> Result<Vec<Value>> {
    let stored = blueprint.properties.values().filter(|property| property.is_stored());
    let first = |property: &Property| match (&property.kind, &property.initial) {
        (PropertyKind::Lazy, _) => Ok(Value::Void),
        (_, Initial::Zero) if is_blank => program::blank_value(vm, property.ty),
        (_, initial) => program::first_value(vm, property.ty, initial, &mut Vec::new()),
    };
    stored.map(first).collect()
}

fn give_native_defaults(vm: &mut Runtime, blueprint: &Blueprint, object: Handle) -> Result<()> {
    for property in blueprint.properties.values() {
        if let (&PropertyKind::Native(accessor), Initial::Constant(value)) =
            (&property.kind, &property.initial)
        {
            let value = vm.storable(value.clone(), property.ty)?;
            vm.program.classes().accessor(accessor).set(vm, object, value)?;
        }
    }
    Ok(())
}

/// Records which objects this one's constructor made, for saving and cloning.
#[inline]
pub fn finish_construction(vm: &mut Runtime, object: Handle) {
    if vm.store.is_alive(object) {
        vm.store.set_built_until(object, vm.store.last_serial);
    }
}

/// What the `Create` operation does, for an object that a native or the host makes.
struct Creation {
    object: Handle,
    constructor: Option<Callable>,
    failure: Option<Error>,
}

impl Continuation for Creation {
    fn resume(&mut self, vm: &mut Runtime, _: Value) -> Result<Step> {
        if let Some(error) = self.failure.take() {
            return Ok(vm.stack.run_first(
                Destruction::of_half_made(std::mem::take(&mut self.object)).then_raise(error),
            ));
        }
        if let Some(constructor) = self.constructor.take() {
            return vm.stack.stage_call(constructor, self.object, &[]);
        }
        finish_construction(vm, self.object);
        Ok(Step::Done(Value::Object(self.object)))
    }

    fn catch(&mut self, _: &mut Runtime, error: Error) -> Result<()> {
        if self.object.is_null() {
            return Err(error);
        }
        self.failure = Some(error);
        Ok(())
    }
}
