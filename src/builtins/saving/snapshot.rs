//! The state of a subtree, apart from the store.

use foldhash::{HashMap, HashSet};

use crate::objects::{ChainId, SetCursor, Storage, WorldId};
use crate::syntax::{Symbol, Type};
use crate::value::{self, Charge, Handle, Result, RippleScope, Str, Value};
use crate::vm::Runtime;
use crate::vm::reload::Pending;

pub struct Snapshot {
    pub root: Handle,
    /// In order of creation.
    pub objects: Vec<State>,
    /// Where each object is among them. Any other handle leads out of the subtree.
    pub positions: HashMap<Handle, usize>,
    /// Whether it may be from older versions of the classes.
    pub is_from_file: bool,
    /// For the fields that the structs in a file lack.
    pub initializers: Pending,
    pub charge: Charge,
}

/// One object. Its handles are the old ones, or stand-ins when it comes from a file.
#[derive(Default)]
pub struct State {
    pub handle: Handle,
    pub chain: ChainId,
    pub name: Str,
    /// Null unless the snapshot has the object's world.
    pub world: Handle,
    pub members: Vec<(Symbol, Value)>,
    pub children: Vec<Handle>,
    pub contents: Vec<Handle>,
    /// For an iterator, its set.
    pub iterates: Handle,
    /// The last object of the snapshot that was made during this one's construction, if any.
    pub last_made: Handle,
    /// The object of the snapshot for which a late initialiser made this one, if any.
    pub made_for: Handle,
}

impl Snapshot {
    /// Null for an object that is not part of the snapshot.
    fn if_inside(&self, object: Option<Handle>) -> Handle {
        object.filter(|it| self.positions.contains_key(it)).unwrap_or_default()
    }

    pub fn of(vm: &mut Runtime, root: Handle) -> Result<Snapshot> {
        vm.store.find(root)?;
        let objects = gather(vm, root)?;
        let positions: HashMap<Handle, usize> = objects.iter().copied().zip(0..).collect();
        let serials: Vec<u64> = objects.iter().map(|&object| vm.store[object].serial).collect();
        let mut snapshot = Snapshot {
            root,
            objects: Vec::new(),
            positions,
            is_from_file: false,
            initializers: Pending::new(),
            charge: Charge::empty(&vm.heap),
        };
        for (position, &object) in objects.iter().enumerate() {
            vm.heap.check_stop()?;
            let cell = vm.store.find(object)?;
            let (shape, world, built_until) = (cell.shape, cell.world, cell.built_until);
            let made_any = serials.get(position + 1).is_some_and(|&next| next <= built_until);
            let last_made = made_any
                .then(|| objects[serials.partition_point(|&serial| serial <= built_until) - 1]);
            let contents = vm.store.links(object).and_then(|links| links.contents.as_ref());
            let native =
                vm.store.links(object).and_then(|links| links.native.as_ref()?.try_borrow().ok());
            let state = State {
                handle: object,
                chain: vm.shapes[shape].chain,
                name: vm.store.name(object),
                children: vm
                    .store
                    .children(object)
                    .filter(|it| snapshot.positions.contains_key(it))
                    .collect(),
                contents: contents
                    .into_iter()
                    .flat_map(|set| set.objects.keys().copied())
                    .collect(),
                iterates: native
                    .and_then(|it| Some(it.downcast_ref::<SetCursor>()?.set))
                    .unwrap_or_default(),
                made_for: snapshot.if_inside(vm.store.links(object).map(|it| it.made_for)),
                last_made: last_made.unwrap_or_default(),
                world: snapshot.if_inside(vm.lifecycle.worlds().object_of(world)),
                members: members_of(vm, object)?,
            };
            snapshot.push(state)?;
        }
        Ok(snapshot)
    }

    pub fn push(&mut self, state: State) -> Result<()> {
        self.charge.add(size_of_val(&state.members[..]))?;
        self.charge.reserve(&mut self.objects, 1)?;
        self.objects.push(state);
        Ok(())
    }
}

/// The subtree, with the objects of the worlds in it and the helpers that its members hold.
pub fn gather(vm: &Runtime, root: Handle) -> Result<Vec<Handle>> {
    let (mut objects, mut tops, mut seen) = (Vec::new(), vec![root], HashSet::default());
    while let Some(top) = tops.pop() {
        for object in vm.store.subtree(top).take_while(|&object| seen.insert(object)) {
            vm.heap.check_stop()?;
            let holder = &vm.store[object];
            let is_helper = |&other: &Handle| {
                let is_made_by_holder = |it: &crate::objects::Object| {
                    (holder.serial < it.serial && it.serial <= holder.built_until)
                        || it.links.as_ref().is_some_and(|it| it.made_for == object)
                };
                vm.store.get(other).is_some_and(is_made_by_holder)
                    && vm.store.parent(other).is_null()
            };
            for member in &holder.members {
                visit_handles(member, &mut |other| tops.extend(Some(other).filter(is_helper)), 0);
            }
            if let Some(world) =
                vm.lifecycle.worlds().id_of(object).filter(|_| holder.world == WorldId::NONE)
            {
                tops.extend(
                    vm.store
                        .select(|it| it.world == world)
                        .into_iter()
                        .filter(|&it| vm.store.parent(it).is_null()),
                );
            }
            objects.push(object);
        }
    }
    objects.sort_by_key(|&object| vm.store[object].serial);
    Ok(objects)
}

/// Copies of the values that are the object's own state.
fn members_of(vm: &mut Runtime, object: Handle) -> Result<Vec<(Symbol, Value)>> {
    let declared: smallvec::SmallVec<[_; 8]> =
        vm.shapes.members(vm.store.find(object)?.shape).collect();
    let mut members = Vec::with_capacity(declared.len());
    for (name, member) in declared {
        let value = match member.storage {
            Storage::Native(number)
                if vm.program.classes().accessor(number).is_state(vm, object) =>
            {
                vm.program.classes().accessor(number).get(vm, object)?
            }
            storage => storage
                .position()
                .map(|at| vm.store[object].members[at].clone())
                .unwrap_or_default(),
        };
        if value.ty() != Type::Void {
            members.push((name, value::owned(value, &vm.heap)?));
        }
    }
    Ok(members)
}

/// The object that a value refers to directly.
fn handle_in(value: &Value) -> Option<Handle> {
    match *value {
        Value::Object(object) | Value::Function(_, object) => Some(object),
        Value::Ripple(_, scope) if let RippleScope::Proxy(object) = RippleScope::unpack(scope) => {
            Some(object)
        }
        _ => None,
    }
}

/// A value that nests too deeply is refused when it is copied, so its depths are not searched.
fn visit_handles(value: &Value, visit: &mut impl FnMut(Handle), depth: usize) {
    handle_in(value).into_iter().for_each(&mut *visit);
    if depth <= crate::syntax::ast::MAX_NESTING {
        value.for_each_part(|part| visit_handles(part, visit, depth + 1));
    }
}
