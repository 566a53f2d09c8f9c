//! Writes to a part of a value, which concern the place that the value came from as well.

use super::{Deferred, Vm};
use crate::compile::{Code, Step, Trail};
use crate::syntax::{Symbol, sym};
use crate::value::{Handle, Result, RippleScope, Value, fail};

/// The member of an object that a changed value is, or is a part of.
pub type Owner = Option<(Handle, Symbol)>;

impl Vm {
    /// Checks that each member on a trail may be written, and returns the one that is an object's.
    pub(super) fn check_trail(&mut self, code: &Code, mut trail: Trail) -> Result<Owner> {
        while let Some(step) = trail {
            trail = match code.steps[step as usize] {
                Step::Local(_) | Step::Global(_) => None,
                Step::Const(name) => fail!("cannot change `{}`: it is const", &self.symbols[name]),
                Step::Index { trail, .. } => trail,
                Step::Member { holder, name, access, trail } => match self.fetch(code, holder) {
                    Value::Struct(_, record) => {
                        self.writable_field(&record, name, access)?;
                        trail
                    }
                    holder => {
                        let object = self.handle_in(holder)?;
                        self.writable_member(object, name, access)?;
                        return Ok(Some((object, name)));
                    }
                },
            };
        }
        Ok(None)
    }

    /// Puts a changed vector back where it was read from.
    pub(super) fn store_back(&mut self, code: &Code, trail: Trail, vector: Value) -> Result<()> {
        match trail.map(|step| code.steps[step as usize]) {
            None => {}
            Some(Step::Const(_)) => _ = self.check_trail(code, trail)?,
            Some(Step::Local(slot)) => *self.fiber.slot_mut(slot) = vector,
            Some(Step::Global(global)) => self.write_global(global, vector)?,
            Some(Step::Member { holder, name, access, trail }) => {
                let holder = match self.fetch(code, holder) {
                    id @ Value::Int(_) => Value::Object(self.handle_in(id)?),
                    holder => holder,
                };
                self.write_part(code, holder, name, vector, access, trail)?;
            }
            Some(Step::Index { holder, keys, trail }) => {
                let (holder, keys) = (self.fetch(code, holder), self.fetch_all(code, keys));
                let owner = self.check_trail(code, trail)?;
                self.write_index(&holder, &keys, vector)?;
                self.note_change(owner)?;
            }
        }
        Ok(())
    }

    /// Has `Changed` fire, if anything listens.
    #[inline]
    pub(super) fn note_change(&mut self, owner: Owner) -> Result<()> {
        if let Some((object, name)) = owner
            && self.store.get(object).is_some_and(|object| self.shapes[object.shape].is_watched)
        {
            let name = self.text(&self.symbols[name])?;
            self.defer(Deferred::Fire(
                sym::CHANGED,
                RippleScope::Proxy(object),
                [name].into_iter().collect(),
            ));
        }
        Ok(())
    }
}
