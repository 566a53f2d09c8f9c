//! Ripples: their connections, and firing them.

mod audiences;
mod connections;
mod firing;

use foldhash::HashMap;

pub use audiences::{audience_of, declared_params};
pub use connections::{
    Handler, connect_handler, disconnect_all_of, disconnect_id, end_connection, update_watch,
    wait_for_ripple,
};
pub use firing::{Owner, audience_value, call_connection, fire_changed, firer_for, start_firing};

use audiences::Audience;
use connections::Connection;
use firing::{FIRER_BYTES, Firers};

use crate::syntax::{Marks, Symbol};
use crate::value::{Handle, OrderedMap, RippleScope};
use crate::vm::schedule::Owners;

/// How many handlers [`Events::recent_handlers`] has room for.
pub const RECENT_HANDLERS: usize = 1024;

#[derive(Default)]
pub struct Events {
    by_name: HashMap<Symbol, Ripple>,
    by_id: HashMap<i32, Connection>,
    owners: Owners,
    firers: Firers,
    version: u64,
    recent_handlers: Box<[RecentHandler]>,
    last_id: i32,
    last_serial: u64,
}

/// A lasting connection to a script's function, cached for the faster tiers.
#[derive(Clone, Copy, Default)]
pub struct RecentHandler {
    /// 0 in an empty entry.
    pub id: i32,
    pub name: Symbol,
    pub object: Handle,
}

/// All the connections to one name.
#[derive(Default)]
struct Ripple {
    by_scope: HashMap<RippleScope, Connections>,
    class_scopes: usize,
    /// Those worked out since the connections last changed, each with the epoch of definitions.
    audiences: HashMap<RippleScope, (u64, Audience)>,
}

/// By id, a serial that orders connections even after ids have wrapped.
type Connections = OrderedMap<i32, u64>;

impl Events {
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

    /// Changes whenever an audience is dropped.
    #[inline]
    pub fn version(&self) -> u64 {
        self.version
    }

    #[inline]
    pub fn has_connections_of(&self, object: Handle) -> bool {
        self.owners.has(object)
    }

    pub fn handler(&self, id: i32) -> Option<&Handler> {
        self.by_id.get(&id).map(|connection| &connection.handler)
    }

    /// The handlers that were called lately, each at `id % RECENT_HANDLERS`. They never move.
    pub fn recent_handlers(&mut self) -> &[RecentHandler] {
        if self.recent_handlers.is_empty() {
            self.recent_handlers = vec![RecentHandler::default(); RECENT_HANDLERS].into();
        }
        &self.recent_handlers
    }

    /// `None` unless the connection lasts and is to a script's function.
    #[inline(always)]
    pub fn lasting_handler(&mut self, id: i32) -> Option<RecentHandler> {
        let recent = self.recent_handlers.get_mut(id as usize % RECENT_HANDLERS)?;
        if recent.id != id {
            let connection = self.by_id.get(&id).filter(|connection| !connection.is_once)?;
            let Handler::Function(name, object) = connection.handler else { return None };
            *recent = RecentHandler { id, name, object };
        }
        Some(*recent)
    }

    /// The ids of all connections, in no particular order.
    pub fn connections(&self) -> impl Iterator<Item = i32> {
        self.by_id.keys().copied()
    }

    /// About what the functions that fire ripples take.
    pub fn firer_bytes(&self) -> usize {
        self.firers.len() * FIRER_BYTES
    }

    /// They are written again when they are next needed.
    pub fn forget_firers(&mut self) {
        self.firers = Firers::default();
        self.version += 1;
    }

    pub fn mark_names(&self, marks: &mut Marks) {
        self.by_id.values().for_each(|connection| connection.mark_names(marks));
    }
}
