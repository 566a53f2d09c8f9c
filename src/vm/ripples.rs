//! Ripples: connecting to them, and finding whom a firing reaches.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::owners::{Owners, next_id};
use super::requests::Work;
use super::{Callable, PropertyKind, Vm};
use crate::compile::Param;
use crate::syntax::{Symbol, SymbolMap, Type, sym};
use crate::value::{
    Array, Charge, Handle, Heap, OrderedMap, Result, RippleScope, Shared, Value, fail,
};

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

/// By id, a serial that orders connections even after ids have wrapped.
type Connections = OrderedMap<i32, u64>;
/// The ids of the connections that a firing reaches, in order of connection.
pub type Audience = Shared<Array>;

/// All the connections to one name.
#[derive(Default)]
struct Ripple {
    by_scope: HashMap<RippleScope, Connections>,
    class_scopes: usize,
    /// Those worked out since the connections last changed, each with the epoch of definitions.
    audiences: HashMap<RippleScope, (u64, Audience)>,
}

#[derive(Default)]
pub struct Ripples {
    by_name: HashMap<Symbol, Ripple>,
    pub by_id: HashMap<i32, Connection>,
    pub owners: Owners,
    pub firers: super::firing::Firers,
    /// Changes whenever an audience is dropped.
    pub version: u64,
    pub recent: super::fast::Recent,
    /// The parameters of the ripples declared at file level.
    pub declared: SymbolMap<Rc<[Param]>>,
    last_id: i32,
    last_serial: u64,
}

impl Ripples {
    /// Whether anything at all is connected to this name.
    #[inline]
    pub fn is_heard(&self, name: Symbol) -> bool {
        !self.by_id.is_empty() && self.by_name.contains_key(&name)
    }

    /// Whether anything is connected at the scope of one of these classes.
    pub fn has_class_listener(&self, name: Symbol, classes: &[Symbol]) -> bool {
        let ripple = self.by_name.get(&name).filter(|ripple| ripple.class_scopes > 0);
        ripple.is_some_and(|it| {
            classes.iter().any(|&class| it.by_scope.contains_key(&RippleScope::Class(class)))
        })
    }
}

impl Connection {
    /// The objects that it ends with.
    fn owners(&self) -> [Handle; 2] {
        let proxy = if let RippleScope::Proxy(owner) = self.scope { owner } else { Handle::NULL };
        [proxy, if let Handler::Function(_, object) = self.handler { object } else { Handle::NULL }]
    }
}

impl Vm {
    pub(crate) fn connect_handler(
        &mut self,
        ripple: Symbol,
        scope: RippleScope,
        handler: Handler,
        is_once: bool,
    ) -> Result<i32> {
        if ripple == sym::NONE {
            fail!("cannot connect to a null ripple");
        }
        if let Handler::Function(name, object) = handler {
            self.callee_of(name, object)?;
        }
        let (ripples, _charge) =
            (&mut self.ripples, Charge::new(&self.heap, 4 * size_of::<Connection>())?);
        ripples.by_id.try_reserve(1).map_err(|_| Heap::exhausted())?;
        let id = next_id(&mut ripples.last_id, |id| ripples.by_id.contains_key(&id));
        ripples.last_serial += 1;
        let serial = ripples.last_serial;
        let connection = Connection { ripple, scope, handler, is_once, _charge };
        for owner in connection.owners().into_iter().filter(|owner| !owner.is_null()) {
            self.store.links_mut(owner)?;
        }
        let known = ripples.by_name.get_mut(&ripple).and_then(|it| it.by_scope.get_mut(&scope));
        let is_first = known.is_none();
        match known {
            Some(connections) => connections.push(id, serial)?,
            None => {
                let mut connections = Connections::new(&self.heap)?;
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
            self.scope_changed(ripple, scope)?;
        }
        Ok(id)
    }

    /// An unknown id is ignored. A task that was waiting on the connection is left as it is.
    pub(crate) fn disconnect_id(&mut self, id: i32) {
        let ripples = &mut self.ripples;
        let Some(connection) = ripples.by_id.remove(&id) else { return };
        ripples.version += 1;
        ripples.recent.forget(id);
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
            _ = self.scope_changed(connection.ripple, connection.scope);
        }
    }

    /// Ends a connection, and the task that waits on it.
    pub(crate) fn end_connection(&mut self, id: i32) {
        let handler = self.ripples.by_id.get(&id).map(|connection| connection.handler.clone());
        self.disconnect_id(id);
        if let Some(Handler::Task(task)) = handler {
            self.cancel_request(task);
        }
    }

    pub(super) fn disconnect_all_of(&mut self, object: Handle) {
        self.ripples.owners.ids_of(object).into_iter().for_each(|id| self.end_connection(id));
    }

    /// Keeps the objects that must fire a built-in ripple on the paths that do so.
    fn scope_changed(&mut self, ripple: Symbol, scope: RippleScope) -> Result<()> {
        let objects = match (ripple, scope) {
            (sym::CHANGED, RippleScope::Proxy(object)) => vec![object],
            (sym::CHANGED | sym::DESTROYING, RippleScope::Class(class)) => {
                self.redefined();
                self.store.select(|it| {
                    ripple == sym::CHANGED && self.shapes.chain_of(it.shape).order.contains(&class)
                })
            }
            _ => return Ok(()),
        };
        for object in objects {
            let own = self
                .ripples
                .by_name
                .get(&ripple)
                .is_some_and(|it| it.by_scope.contains_key(&RippleScope::Proxy(object)));
            let is_watched =
                own || self.ripples.has_class_listener(ripple, self.chain_order(object));
            self.store[object].shape =
                self.shapes.with_watch(self.store.find(object)?.shape, is_watched)?;
        }
        Ok(())
    }

    /// The connections that a firing at this scope reaches. They stay at hand until any of the
    /// ripple's change, or another of its audiences is asked for.
    #[inline]
    pub(crate) fn audience(
        &mut self,
        name: Symbol,
        scope: RippleScope,
    ) -> Result<Option<Audience>> {
        let Some(ripple) = self.ripples.by_name.get(&name) else { return Ok(None) };
        match ripple.audiences.get(&scope) {
            Some((epoch, audience)) if *epoch == self.methods.epoch => Ok(Some(audience.clone())),
            _ => self.gather_audience(name, scope),
        }
    }

    #[inline(never)]
    fn gather_audience(&mut self, name: Symbol, scope: RippleScope) -> Result<Option<Audience>> {
        let ripple = &self.ripples.by_name[&name];
        let is_inside = |inner: &RippleScope| match (scope, *inner) {
            (RippleScope::Class(class), RippleScope::Class(inner)) => self
                .namespaces
                .order(inner, &self.symbols)
                .is_ok_and(|order| order.contains(&class)),
            (RippleScope::Class(class), RippleScope::Proxy(object)) => {
                self.chain_order(object).contains(&class)
            }
            (scope, _) => scope == RippleScope::Standard,
        };
        let scopes: smallvec::SmallVec<[RippleScope; 4]> = match scope {
            RippleScope::Proxy(object) => {
                let classes = self.chain_order(object).iter().filter(|_| ripple.class_scopes > 0);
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
        let audience = Rc::new(RefCell::new(Array::collect(Type::Int, &self.heap, ids)?));
        let ripple = self.ripples.by_name.entry(name).or_default();
        // Long audiences, and those of objects that have died, must not pile up.
        if ripple.audiences.len() > ripple.by_scope.len() || reached.len() > 16 {
            ripple.audiences = HashMap::default();
            self.ripples.version += 1;
        }
        let replaced = ripple.audiences.insert(scope, (self.methods.epoch, audience.clone()));
        self.ripples.version += u64::from(replaced.is_some());
        Ok(Some(audience))
    }

    pub(super) fn declared_params(&self, name: Symbol, scope: RippleScope) -> Option<Rc<[Param]>> {
        let of_class = |class: &Symbol| match &self.classes.get(*class)?.properties.get(&name)?.kind
        {
            PropertyKind::Ripple(params) => Some(params.clone()),
            _ => None,
        };
        let from_class = match scope {
            RippleScope::Standard => None,
            RippleScope::Class(class) => {
                self.namespaces.order(class, &self.symbols).ok()?.iter().find_map(of_class)
            }
            RippleScope::Proxy(object) => self.chain_order(object).iter().find_map(of_class),
        };
        from_class.or_else(|| self.ripples.declared.get(&name).cloned())
    }

    /// A ripple's `Wait()`.
    pub(crate) fn wait_for_ripple(&mut self, ripple: Symbol, scope: RippleScope) -> Result<()> {
        let place = self.task_that_may_wait()?;
        let task = self.requests.get(place).map_or(0, |request| request.id);
        let id = self.connect_handler(ripple, scope, Handler::Task(task), true)?;
        if let Some(Work::Task { connection, .. }) = self.requests.get(place).map(|it| &mut it.work)
        {
            *connection = Some(id);
        }
        self.finish_by_waiting();
        Ok(())
    }
}
