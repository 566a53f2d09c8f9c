//! What the classes of a chain add up to, worked out once for all its objects.

use std::rc::Rc;

use crate::compile::{FunctionName, Initial};
use crate::objects::{ChainId, ShapeId, Template};
use crate::syntax::{Symbol, sym};
use crate::value::{Handle, Result, Value};
use crate::vm::Runtime;
use crate::vm::program::{self, Construction, ObjectHook, Properties, PropertyKind};
use crate::vm::stack::{Callable, Role};

/// Everything needed to make an object of one chain.
pub struct Blueprint {
    pub shape: ShapeId,
    pub properties: Properties,
    /// The first value of each stored property, if all are plain or strings.
    pub template: Option<Template>,
    /// The initialisers that need a script, and then `OnCreate`.
    pub constructor: Option<Callable>,
    pub set_ups: Vec<ObjectHook>,
    pub tear_downs: Vec<ObjectHook>,
    pub construction: Construction,
    pub limited: Vec<Symbol>,
    has_set_hooks: bool,
}

#[inline]
pub fn blueprint_of(vm: &mut Runtime, chain: ChainId) -> Result<Rc<Blueprint>> {
    let position = chain.0 as usize;
    if let Some(Some(known)) = vm.lifecycle.blueprints.get(position) {
        return Ok(known.clone());
    }
    let blueprint = Rc::new(make_blueprint(vm, chain)?);
    let blueprints = &mut vm.lifecycle.blueprints;
    blueprints.resize(blueprints.len().max(position + 1), None);
    Ok(blueprints[position].insert(blueprint).clone())
}

/// That of a live object's chain, if it has been made since the last redefinition.
#[inline]
pub fn cached_blueprint(vm: &Runtime, object: Handle) -> Option<&Blueprint> {
    let chain = vm.shapes[vm.store.get(object)?.shape].chain;
    vm.lifecycle.blueprints.get(chain.0 as usize)?.as_deref()
}

/// False if a live set has neither `OnAdd` nor `OnRemove`.
#[inline]
pub fn may_have_set_hooks(vm: &mut Runtime, set: Handle) -> bool {
    match cached_blueprint(vm, set) {
        Some(blueprint) => blueprint.has_set_hooks,
        None => {
            let chain = vm.shapes[vm.store[set].shape].chain;
            blueprint_of(vm, chain).map_or(true, |blueprint| blueprint.has_set_hooks)
        }
    }
}

#[cold]
fn make_blueprint(vm: &mut Runtime, chain: ChainId) -> Result<Blueprint> {
    let crate::objects::Chain { order, native, .. } = vm.shapes[chain].clone();
    let properties = program::merge_properties(vm, &order)?;
    let mut shape = vm.shapes.empty_shape(chain);
    let (mut template, mut parts) = (Some(Vec::new()), Vec::new());
    for (&name, property) in &properties {
        shape =
            vm.shapes.with_member(shape, name, property.member(vm.shapes[shape].value_count))?;
        match (&property.kind, &property.initial) {
            (PropertyKind::Lazy, _) => template.iter_mut().for_each(|it| it.push(Value::Void)),
            (PropertyKind::Native(_), Initial::Constant(_)) => template = None,
            (PropertyKind::Computed | PropertyKind::Ripple(_), _) => {}
            (_, initial) => {
                if let Initial::Method(method) = initial {
                    parts.push(Callable::Script(method.clone()));
                }
                template = template.filter(|_| !property.ty.is_container());
                if let Some(template) = template.as_mut().filter(|_| property.is_stored()) {
                    template.push(program::first_value(vm, property.ty, initial, &mut Vec::new())?);
                }
            }
        }
    }
    let shape = vm.shapes.with_watch(shape, vm.events.has_class_listener(sym::CHANGED, &order))?;
    let template = template.map(|values| Template::new(shape, values, &vm.shapes)).transpose()?;
    let has_set_hooks = [sym::ON_ADD, sym::ON_REMOVE]
        .into_iter()
        .any(|hook| !matches!(program::find_method(vm, chain, hook, None), Ok(None)));
    let hook = program::find_method(vm, chain, sym::ON_CREATE, None)?;
    let is_empty = |hook: &Callable| matches!(hook, Callable::Script(it) if it.role == Role::Sequence && it.parts.is_empty());
    let hook = hook.filter(|hook| !is_empty(hook));
    let constructor = match parts.is_empty() {
        true => hook,
        false => {
            parts.extend(hook);
            Some(program::hook_sequence(
                vm,
                FunctionName::method(order[0], sym::ON_CREATE),
                parts,
                None,
            ))
        }
    };
    let classes =
        || order.iter().rev().filter_map(|&name| Some((name, vm.program.classes().get(name)?)));
    let natives = || classes().filter_map(|(_, class)| class.native.as_ref());
    let most_derived = vm.program.classes().get(native).and_then(|class| class.native.as_ref());
    Ok(Blueprint {
        shape,
        properties,
        template,
        constructor,
        has_set_hooks,
        set_ups: natives().filter_map(|class| class.set_up.clone()).collect(),
        tear_downs: natives().filter_map(|class| class.tear_down.clone()).collect(),
        construction: most_derived.map(|class| class.construction.clone()).unwrap_or_default(),
        limited: classes().filter(|(_, class)| class.is_limited).map(|(name, _)| name).collect(),
    })
}
