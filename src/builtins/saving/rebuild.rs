//! Making the objects of a snapshot.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::snapshot::{Snapshot, State, gather};
use crate::builtins::sets::iterator_construction;
use crate::compile::{Access, Initial};
use crate::objects::{ChainId, Storage};
use crate::syntax::{Symbol, SymbolMap, sym};
use crate::value::{self, Handle, Result, Value, fail};
use crate::vm::lifecycle::{self, Birth, Blueprint};
use crate::vm::program::{self, Construction, PropertyKind};
use crate::vm::reload::{self, MemberEdit, Pending};
use crate::vm::{Runtime, bytecode};

/// What all the objects of one chain need.
struct Kind {
    blueprint: Rc<Blueprint>,
    /// The members that its `OnCreate` would declare, for those that a file lacks.
    declared: SymbolMap<Rc<MemberEdit>>,
}

/// A snapshot with the stand-ins of a file is brought up to date with the classes as they are now.
pub fn rebuild(vm: &mut Runtime, mut snapshot: Snapshot, replace: Handle) -> Result<Handle> {
    let doomed = check(vm, &snapshot, replace)?;
    for object in [replace].into_iter().chain(doomed) {
        if vm.store.is_alive(object) {
            lifecycle::destroy_now(vm, object)?;
        }
    }
    let mut builder = Builder {
        vm,
        kinds: HashMap::default(),
        copies: vec![Handle::NULL; snapshot.objects.len()],
    };
    let mut pending = std::mem::take(&mut snapshot.initializers);
    let built = builder.build(&mut snapshot, &mut pending);
    let Builder { vm, copies, .. } = builder;
    if let Err(error) = built {
        copies.iter().rev().for_each(|&copy| {
            if vm.store.is_alive(copy) {
                lifecycle::free_object(vm, copy)
            }
        });
        return Err(error);
    }
    for &copy in &copies {
        pending.extend(
            program::method_of(vm, copy, sym::ON_LOAD)?.map(|hook| (hook, Value::Object(copy))),
        );
    }
    reload::run_pending(vm, pending, Runtime::report_at_entry)
        .map(|()| copies[snapshot.positions[&snapshot.root]])
}

/// Finds what would go wrong, before anything is changed. Returns the limited objects that go
/// with `replace` and must make way.
fn check(vm: &mut Runtime, snapshot: &Snapshot, replace: Handle) -> Result<Vec<Handle>> {
    lifecycle::check_destroyable(vm, replace)?;
    let going: HashSet<Handle> = if replace.is_null() {
        HashSet::default()
    } else {
        gather(vm, replace)?.into_iter().collect()
    };
    let (mut claimed, mut doomed) = (HashSet::default(), Vec::new());
    let mut bytes = 0;
    for state in &snapshot.objects {
        let (blueprint, native) =
            (lifecycle::blueprint_of(vm, state.chain)?, vm.shapes[state.chain].native);
        if matches!(blueprint.construction, Construction::Forbidden) && state.iterates.is_null() {
            fail!("a {} cannot be copied, since only the host can create one", &vm.symbols[native]);
        }
        for &class in &blueprint.limited {
            let existing =
                lifecycle::limited_object(vm, class, vm.schedule.clock().current_world());
            if !claimed.insert((class, state.world)) {
                fail!("{} is a limited class, and there are two in one world", &vm.symbols[class]);
            } else if state.world.is_null() && going.contains(&existing) {
                doomed.push(existing);
            } else if state.world.is_null() {
                lifecycle::check_limit(
                    vm,
                    class,
                    vm.schedule.clock().current_world(),
                    Handle::NULL,
                )?;
            }
        }
        bytes += 512 + 2 * size_of_val(&state.members[..]);
    }
    // Running out of memory after `replace` has gone would lose both.
    vm.heap.check_room(if replace.is_null() { 0 } else { bytes }).map(|()| doomed)
}

struct Builder<'a> {
    vm: &'a mut Runtime,
    kinds: HashMap<ChainId, Rc<Kind>>,
    /// The new object for each of the snapshot's.
    copies: Vec<Handle>,
}

impl Builder<'_> {
    fn build(&mut self, snapshot: &mut Snapshot, pending: &mut Pending) -> Result<()> {
        // A world has to be there before its objects are.
        for makes_worlds in [true, false] {
            for (position, state) in snapshot.objects.iter().enumerate() {
                if makes_worlds == self.vm.shapes[state.chain].order.contains(&sym::WORLD) {
                    self.vm.heap.check_stop()?;
                    self.copies[position] = self.instantiate(snapshot, state)?;
                }
            }
        }
        for position in 0..snapshot.objects.len() {
            self.vm.heap.check_stop()?;
            let (mut state, object) =
                (std::mem::take(&mut snapshot.objects[position]), self.copies[position]);
            let copy_of = |old: Handle| {
                snapshot.positions.get(&old).map_or(old, |&position| self.copies[position])
            };
            state.members.iter_mut().for_each(|(_, value)| value.map_handles(&copy_of));
            for &child in &state.children {
                self.vm.store.attach(copy_of(child), object, usize::MAX)?;
            }
            for item in state.contents.iter().map(|&item| copy_of(item)) {
                if self.vm.store.is_alive(item) {
                    self.vm.store.add_to_set(object, item, usize::MAX)?;
                }
            }
            let last_made = self
                .vm
                .store
                .get(copy_of(state.last_made))
                .unwrap_or(&self.vm.store[object])
                .serial;
            self.vm.store.set_built_until(object, last_made);
            if !state.made_for.is_null() {
                self.vm.store.links_mut(object)?.made_for = copy_of(state.made_for);
            }
            let kind = self.kind(state.chain, snapshot.is_from_file)?;
            self.fill(object, &kind, state.members, pending)?;
        }
        Ok(())
    }

    fn kind(&mut self, chain: ChainId, is_from_file: bool) -> Result<Rc<Kind>> {
        if !self.kinds.contains_key(&chain) {
            let declared = if is_from_file {
                reload::members_declared_at_creation(self.vm, chain)
            } else {
                SymbolMap::default()
            };
            self.kinds.insert(
                chain,
                Rc::new(Kind { blueprint: lifecycle::blueprint_of(self.vm, chain)?, declared }),
            );
        }
        Ok(self.kinds[&chain].clone())
    }

    fn instantiate(&mut self, snapshot: &Snapshot, state: &State) -> Result<Handle> {
        let copy_of = |old: Handle| {
            snapshot.positions.get(&old).map_or(old, |&position| self.copies[position])
        };
        let birth = Birth {
            name: state.name.clone(),
            world: self
                .vm
                .lifecycle
                .worlds()
                .id_of(copy_of(state.world))
                .unwrap_or(self.vm.schedule.clock().current_world()),
            construction: (!state.iterates.is_null())
                .then(|| iterator_construction(copy_of(state.iterates))),
            is_blank: true,
        };
        let kind = self.kind(state.chain, snapshot.is_from_file)?;
        lifecycle::instantiate(self.vm, &kind.blueprint, birth)
    }

    /// Gives an object its saved members. What it lacks is initialised, as on a reload.
    fn fill(
        &mut self,
        object: Handle,
        kind: &Kind,
        members: Vec<(Symbol, Value)>,
        pending: &mut Pending,
    ) -> Result<()> {
        let vm = &mut *self.vm;
        let mut filled = smallvec::SmallVec::<[Symbol; 16]>::new();
        for (name, saved) in members {
            let member = bytecode::find_member(vm, object, name)?;
            let declared = kind.declared.get(&name).map(|edit| edit.ty);
            let ty = member.map(|member| member.ty).or(declared).unwrap_or(saved.ty());
            let Ok(saved) = value::convert(saved, ty, vm) else { continue };
            match member {
                Some(member) if matches!(member.storage, Storage::Computed | Storage::Ripple) => {}
                Some(member) => bytecode::store_member(vm, object, name, member, saved)?,
                None => bytecode::declare_member(vm, object, name, saved, Access::Inside, true)?,
            }
            filled.extend((member.is_some() || declared.is_some()).then_some(name));
        }
        filled.sort_unstable();
        let is_missing = |name: &Symbol| filled.binary_search(name).is_err();
        let mut initialize = |vm: &mut Runtime, ty, initial: &Initial<_>| {
            reload::initial_value(vm, ty, initial, &Value::Object(object), pending)
        };
        for (&name, property) in
            kind.blueprint.properties.iter().filter(|(name, _)| is_missing(name))
        {
            match (&property.kind, &property.initial) {
                (PropertyKind::Plain | PropertyKind::Callback, initial) => {
                    let first = initialize(vm, property.ty, initial)?;
                    bytecode::initialize(vm, &Value::Object(object), name, first)?;
                }
                (PropertyKind::Native(_), initial @ Initial::Method(_)) => {
                    _ = initialize(vm, property.ty, initial)?
                }
                _ => {}
            }
        }
        for edit in kind.declared.values().filter(|edit| {
            is_missing(&edit.name) && !kind.blueprint.properties.contains_key(&edit.name)
        }) {
            let first = initialize(vm, edit.ty, &edit.initial)?;
            bytecode::declare_member(vm, object, edit.name, first, Access::Inside, true)?;
        }
        Ok(())
    }
}
