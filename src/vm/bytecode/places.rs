//! Writes to a part of a value, which concern the place that the value came from as well.

use super::calls::handle_in;
use super::collections::write_index;
use super::execute::{fetch, fetch_all};
use super::members::{writable_member, write_part};
use super::structs::writable_field;
use crate::compile::{Code, PlaceId, Projection};
use crate::value::{Result, Value, fail};
use crate::vm::events::{self, Owner};
use crate::vm::{Runtime, program};

/// Checks that each member on the way to a place may be written, and returns the one that is an
/// object's.
pub fn check_place(vm: &mut Runtime, code: &Code, mut origin: PlaceId) -> Result<Owner> {
    while let Some(projection) = origin {
        origin = match code.projections[projection as usize] {
            Projection::Local(_) | Projection::Global(_) => None,
            Projection::Const(name) => fail!("cannot change `{}`: it is const", &vm.symbols[name]),
            Projection::Index { origin, .. } => origin,
            Projection::Member { holder, name, access, origin } => match fetch(vm, code, holder) {
                Value::Struct(_, record) => {
                    writable_field(vm, &record, name, access)?;
                    origin
                }
                holder => {
                    let object = handle_in(vm, holder)?;
                    writable_member(vm, object, name, access)?;
                    return Ok(Some((object, name)));
                }
            },
        };
    }
    Ok(None)
}

/// Puts a changed vector back where it was read from.
pub fn store_back(vm: &mut Runtime, code: &Code, origin: PlaceId, vector: Value) -> Result<()> {
    match origin.map(|projection| code.projections[projection as usize]) {
        None => {}
        Some(Projection::Const(_)) => _ = check_place(vm, code, origin)?,
        Some(Projection::Local(slot)) => *vm.stack.slot_mut(slot) = vector,
        Some(Projection::Global(global)) => program::write_global(vm, global, vector)?,
        Some(Projection::Member { holder, name, access, origin }) => {
            let holder = match fetch(vm, code, holder) {
                id @ Value::Int(_) => Value::Object(handle_in(vm, id)?),
                holder => holder,
            };
            write_part(vm, code, holder, name, vector, access, origin)?;
        }
        Some(Projection::Index { holder, keys, origin }) => {
            let (holder, keys) = (fetch(vm, code, holder), fetch_all(vm, code, keys));
            let owner = check_place(vm, code, origin)?;
            write_index(vm, &holder, &keys, vector)?;
            events::fire_changed(vm, owner)?;
        }
    }
    Ok(())
}
