//! Whom a firing reaches, and what it gives them.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::compile::Param;
use crate::syntax::{Symbol, Type, sym};
use crate::value::{Array, Result, RippleScope, Shared, Value};
use crate::vm::Runtime;
use crate::vm::program::{self, PropertyKind};

/// The ids of the connections that a firing reaches, in order of connection.
pub type Audience = Shared<Array>;

/// The connections that a firing at this scope reaches. They stay at hand until any of the
/// ripple's change, or another of its audiences is asked for.
#[inline]
pub fn audience_of(vm: &mut Runtime, name: Symbol, scope: RippleScope) -> Result<Option<Audience>> {
    let Some(ripple) = vm.events.by_name.get(&name) else { return Ok(None) };
    match ripple.audiences.get(&scope) {
        Some((epoch, audience)) if *epoch == vm.program.epoch() => Ok(Some(audience.clone())),
        _ => gather_audience(vm, name, scope),
    }
}

#[inline(never)]
fn gather_audience(vm: &mut Runtime, name: Symbol, scope: RippleScope) -> Result<Option<Audience>> {
    let ripple = &vm.events.by_name[&name];
    let heirs: HashSet<Symbol> = match scope {
        RippleScope::Class(class) => {
            vm.program.namespaces().descendants(vec![class]).into_iter().collect()
        }
        _ => HashSet::default(),
    };
    let is_inside = |inner: &RippleScope| match (scope, *inner) {
        (RippleScope::Class(class), RippleScope::Class(inner)) => {
            class == sym::SCRIPT_OBJECT || heirs.contains(&inner)
        }
        (RippleScope::Class(class), RippleScope::Proxy(object)) => {
            program::chain_order(vm, object).contains(&class)
        }
        (scope, _) => scope == RippleScope::Standard,
    };
    let scopes: smallvec::SmallVec<[RippleScope; 4]> = match scope {
        RippleScope::Proxy(object) => {
            let classes =
                program::chain_order(vm, object).iter().filter(|_| ripple.class_scopes > 0);
            classes.map(|&class| RippleScope::Class(class)).chain([scope]).collect()
        }
        _ => ripple.by_scope.keys().copied().filter(is_inside).collect(),
    };
    let lists = scopes.iter().filter_map(|scope| ripple.by_scope.get(scope));
    let mut reached: Vec<_> = lists.flat_map(|list| list.iter().copied()).collect();
    if reached.is_empty() {
        return Ok(None);
    }
    reached.sort_by_key(|&(_, serial)| serial);
    let ids = reached.iter().map(|&(id, _)| Ok(Value::Int(id)));
    let audience = Rc::new(RefCell::new(Array::collect(Type::Int, &vm.heap, ids)?));
    let ripple = vm.events.by_name.entry(name).or_default();
    // Long audiences, and those of objects that have died, must not pile up.
    if ripple.audiences.len() > ripple.by_scope.len() || reached.len() > 16 {
        ripple.audiences = HashMap::default();
        vm.events.version += 1;
    }
    let replaced = ripple.audiences.insert(scope, (vm.program.epoch(), audience.clone()));
    vm.events.version += u64::from(replaced.is_some());
    Ok(Some(audience))
}

pub fn declared_params(vm: &Runtime, name: Symbol, scope: RippleScope) -> Option<Rc<[Param]>> {
    let of_class =
        |class: &Symbol| match &vm.program.classes().get(*class)?.properties.get(&name)?.kind {
            PropertyKind::Ripple(params) => Some(params.clone()),
            _ => None,
        };
    let from_class = match scope {
        RippleScope::Standard => None,
        RippleScope::Class(class) => {
            vm.program.namespaces().order(class, &vm.symbols).ok()?.iter().find_map(of_class)
        }
        RippleScope::Proxy(object) => program::chain_order(vm, object).iter().find_map(of_class),
    };
    from_class.or_else(|| vm.program.ripple(name).cloned())
}
