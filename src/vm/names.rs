//! Freeing the names that scripts have made, once nothing refers to them.
//!
//! Names are plain numbers, so they are found by marking. The stacks of Rust code cannot be
//! searched, so a collection spares every name that is older than the innermost entry.

use super::Runtime;
use crate::syntax::{Marks, Symbol};
use crate::value::{Charge, Heap, Result, Signal, Walk};

/// The names of an ordinary program fit in this, and count no more than its code does.
const FREE_BYTES: usize = 64 << 10;
/// Each collection drops all typed code, so they are at least this far apart, limit permitting.
const BYTES_BETWEEN_COLLECTIONS: usize = 1 << 20;

pub struct NameBudget {
    charge: Charge,
    /// What names and their firers took after the last collection.
    kept_bytes: usize,
    births_at_collection: u64,
    /// Whether a collection is due, and waits for the innermost entry to end.
    pub is_owed: bool,
    /// For testing Tin itself: collect at every chance.
    pub is_eager: bool,
}

impl NameBudget {
    pub fn new(heap: &Heap) -> NameBudget {
        NameBudget {
            charge: Charge::empty(heap),
            kept_bytes: 0,
            births_at_collection: 0,
            is_owed: false,
            is_eager: false,
        }
    }
}

impl Runtime {
    /// Interns a name that a script has made up, charging for it.
    pub(crate) fn intern_charged(&mut self, name: &str) -> Result<Symbol> {
        if let Some(known) = self.symbols.find(name) {
            return Ok(known);
        }
        self.heap.check_room(name.len())?;
        let symbol = self.symbols.intern_transient(name);
        self.charge_for_names().map(|()| symbol)
    }

    /// Charges for the names made since the last time, and asks for a collection if one is due.
    pub(super) fn charge_for_names(&mut self) -> Result<()> {
        let (bytes, budget) = (self.symbols.transient_bytes(), &mut self.name_budget);
        let charged = budget.charge.set(bytes.saturating_sub(FREE_BYTES));
        // A collection costs as much as all that scripts hold, so it waits for a share of that.
        let step =
            (self.heap.held() / 16).max(BYTES_BETWEEN_COLLECTIONS.min(self.heap.limit() / 8));
        let is_due = bytes + self.events.firer_bytes() > budget.kept_bytes + step;
        if is_due || charged.is_err() || budget.is_eager {
            self.heap.signals().raise(Signal::Collect);
        }
        charged
    }

    pub(crate) fn collect_names_eagerly(&mut self) {
        self.name_budget.is_eager = true;
    }

    /// The first `births` names are spared.
    pub(super) fn collect_names_if_due(&mut self, births: u64) {
        let (signals, budget) = (self.heap.signals(), &mut self.name_budget);
        if !(signals.take(Signal::Collect) || budget.is_owed) || signals.is_raised(Signal::Panic) {
            return;
        }
        let spared = births.saturating_sub(budget.births_at_collection);
        budget.is_owed = 2 * spared > self.symbols.births() - budget.births_at_collection;
        if budget.is_owed && !budget.is_eager {
            return;
        }
        budget.births_at_collection = self.symbols.births();
        // Caches are dropped and not marked, or they would keep every name that they have met.
        self.events.forget_firers();
        self.drop_caches();
        let mut marks = self.symbols.marks(births);
        self.mark_names(&mut marks);
        if !marks.has_all() {
            let shapes = self.shapes.sweep(&marks);
            self.stack.functions().for_each(|function| function.feedback.sweep(&shapes, &marks));
            self.symbols.sweep(&marks);
        }
        self.name_budget.kept_bytes = self.symbols.transient_bytes();
        // This can fail only if the last charge did, and the next one then will too.
        _ = self.name_budget.charge.set(self.name_budget.kept_bytes.saturating_sub(FREE_BYTES));
    }

    pub(super) fn mark_names(&self, marks: &mut Marks) {
        self.program.mark_names(marks);
        self.stack.functions().for_each(|function| function.code.mark_names(marks));
        self.shapes.mark_names(self.store.iter().map(|(_, object)| object.shape), marks);
        self.events.mark_names(marks);
        marks.extend(self.schedule.requests().filter_map(|(_, request)| request.callee_name()));
        let mut walk = Walk::default();
        self.for_each_held_value(|root| {
            walk.through(root, |value| value.for_each_name(|name| marks.add(name)))
        });
    }
}
