//! Connecting to ripples, and disconnecting.

use foldhash::HashMap;

use super::{Connections, RECENT_HANDLERS};
use crate::syntax::{Marks, Symbol, sym};
use crate::value::{Charge, Handle, Heap, Result, RippleScope, fail};
use crate::vm::schedule::{self, next_id};
use crate::vm::stack::Callable;
use crate::vm::{Runtime, program};

#[derive(Clone)]
pub enum Handler {
    Function(Symbol, Handle),
    /// A closure of the host's, which has no name to be looked up by.
    Host(Callable),
    /// The id of a task that waits for the ripple.
    Task(i32),
}

pub struct Connection {
    ripple: Symbol,
    scope: RippleScope,
    pub handler: Handler,
    pub is_once: bool,
    _charge: Charge,
}

impl Connection {
    /// The objects that it ends with.
    fn owners(&self) -> [Handle; 2] {
        let proxy = if let RippleScope::Proxy(owner) = self.scope { owner } else { Handle::NULL };
        [proxy, if let Handler::Function(_, object) = self.handler { object } else { Handle::NULL }]
    }

    pub fn mark_names(&self, marks: &mut Marks) {
        marks.add(self.ripple);
        if let RippleScope::Class(class) = self.scope {
            marks.add(class);
        }
        if let Handler::Function(name, _) = self.handler {
            marks.add(name);
        }
    }
}

pub fn connect_handler(
    vm: &mut Runtime,
    ripple: Symbol,
    scope: RippleScope,
    handler: Handler,
    is_once: bool,
) -> Result<i32> {
    if ripple == sym::NONE {
        fail!("cannot connect to a null ripple");
    }
    if let Handler::Function(name, object) = handler {
        program::callee_of(vm, name, object)?;
    }
    let (ripples, _charge) = (&mut vm.events, Charge::new(&vm.heap, 4 * size_of::<Connection>())?);
    ripples.by_id.try_reserve(1).map_err(|_| Heap::exhausted())?;
    let id = next_id(&mut ripples.last_id, |id| ripples.by_id.contains_key(&id));
    ripples.last_serial += 1;
    let serial = ripples.last_serial;
    let connection = Connection { ripple, scope, handler, is_once, _charge };
    for owner in connection.owners().into_iter().filter(|owner| !owner.is_null()) {
        vm.store.links_mut(owner)?;
    }
    let known = ripples.by_name.get_mut(&ripple).and_then(|it| it.by_scope.get_mut(&scope));
    let is_first = known.is_none();
    match known {
        Some(connections) => connections.push(id, serial)?,
        None => {
            let mut connections = Connections::new(&vm.heap)?;
            connections.push(id, serial)?;
            let named = ripples.by_name.entry(ripple).or_default();
            named.class_scopes += usize::from(matches!(scope, RippleScope::Class(_)));
            named.by_scope.insert(scope, connections);
        }
    }
    ripples.by_name.entry(ripple).or_default().audiences = HashMap::default();
    ripples.version += 1;
    connection.owners().into_iter().for_each(|owner| ripples.owners.add(owner, id));
    ripples.by_id.insert(id, connection);
    if is_first {
        scope_changed(vm, ripple, scope)?;
    }
    Ok(id)
}

/// An unknown id is ignored. A task that was waiting on the connection is left as it is.
pub fn disconnect_id(vm: &mut Runtime, id: i32) {
    let ripples = &mut vm.events;
    let Some(connection) = ripples.by_id.remove(&id) else { return };
    ripples.version += 1;
    let recent = ripples.recent_handlers.get_mut(id as usize % RECENT_HANDLERS);
    recent.filter(|recent| recent.id == id).into_iter().for_each(|recent| recent.id = 0);
    connection.owners().into_iter().for_each(|owner| ripples.owners.remove(owner, id));
    let Some(ripple) = ripples.by_name.get_mut(&connection.ripple) else { return };
    ripple.audiences = HashMap::default();
    let connections = ripple.by_scope.get_mut(&connection.scope);
    if connections.is_some_and(|it| it.remove(&id).is_some() && it.is_empty()) {
        ripple.by_scope.remove(&connection.scope);
        ripple.class_scopes -= usize::from(matches!(connection.scope, RippleScope::Class(_)));
        if ripple.by_scope.is_empty() {
            ripples.by_name.remove(&connection.ripple);
        }
        // Objects that stay watched for lack of memory are only slower.
        _ = scope_changed(vm, connection.ripple, connection.scope);
    }
}

/// Ends a connection, and the task that waits on it.
pub fn end_connection(vm: &mut Runtime, id: i32) {
    let handler = vm.events.by_id.get(&id).map(|connection| connection.handler.clone());
    disconnect_id(vm, id);
    if let Some(Handler::Task(task)) = handler {
        schedule::cancel_request(vm, task);
    }
}

pub fn disconnect_all_of(vm: &mut Runtime, object: Handle) {
    vm.events.owners.ids_of(object).into_iter().for_each(|id| end_connection(vm, id));
}

/// Keeps the objects that must fire a built-in ripple on the paths that do so.
fn scope_changed(vm: &mut Runtime, ripple: Symbol, scope: RippleScope) -> Result<()> {
    let objects = match (ripple, scope) {
        (sym::CHANGED, RippleScope::Proxy(object)) => vec![object],
        (sym::CHANGED | sym::DESTROYING, RippleScope::Class(class)) => {
            vm.redefined();
            vm.store.select(|it| {
                ripple == sym::CHANGED && vm.shapes.chain_of(it.shape).order.contains(&class)
            })
        }
        _ => return Ok(()),
    };
    objects.into_iter().try_for_each(|object| update_watch(vm, object))
}

/// Has writes to an object fire `Changed` if anything listens to that, and not otherwise.
pub fn update_watch(vm: &mut Runtime, object: Handle) -> Result<()> {
    let changed = vm.events.by_name.get(&sym::CHANGED);
    let is_watched = changed
        .is_some_and(|it| it.by_scope.contains_key(&RippleScope::Proxy(object)))
        || vm.events.has_class_listener(sym::CHANGED, program::chain_order(vm, object));
    vm.store.set_watched(object, is_watched, &mut vm.shapes)
}

/// A ripple's `Wait()`.
pub fn wait_for_ripple(vm: &mut Runtime, ripple: Symbol, scope: RippleScope) -> Result<()> {
    schedule::wait_for_connection(vm, |vm, task| {
        connect_handler(vm, ripple, scope, Handler::Task(task), true)
    })
}
