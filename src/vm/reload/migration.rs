//! Bringing live objects and struct values up to date with new versions of their classes.

use std::rc::Rc;
use std::sync::Arc;

use super::checkpoint::SavedValues;
use super::install::installed;
use crate::compile::{FunctionName, Initial, Migration};
use crate::objects::{ChainId, Member, ShapeId, Storage};
use crate::syntax::{Diagnostics, Source, Symbol, SymbolMap, Type, sym};
use crate::value::{self, Error, Field, Layout, Record, Result, Shared, Value, Walk};
use crate::vm::Runtime;
use crate::vm::program::{self, Change, Class, Properties, Property, PropertyKind};
use crate::vm::stack::{Callable, Function, Role};

/// A member that a namespace's `OnCreate` declares, and that a reload has added or changed.
pub struct MemberEdit {
    pub namespace: Symbol,
    pub name: Symbol,
    pub ty: Type,
    pub initial: Initial<Rc<Function>>,
    pub old_default: Option<Value>,
}

impl MemberEdit {
    pub fn new(vm: &mut Runtime, migration: Migration) -> MemberEdit {
        let Migration { namespace, name, ty, initial, old_default } = migration;
        MemberEdit { namespace, name, ty, initial: installed(vm, initial), old_default }
    }
}

#[derive(Default)]
struct DeclaredMembers {
    epoch: u64,
    by_source: foldhash::HashMap<*const Source, Rc<[Rc<MemberEdit>]>>,
}

/// How one value of the new version comes about.
struct Origin {
    /// Where the old version had it.
    position: Option<usize>,
    ty: Type,
    is_lazy: bool,
    initial: Initial<Rc<Function>>,
    /// What holds this old default takes the new one.
    old_default: Option<Value>,
}

/// How the objects of one shape become those of another.
struct Plan {
    shape: ShapeId,
    origins: Vec<Origin>,
}

/// Initialisers that run once every value is in its new place.
pub type Pending = Vec<(Callable, Value)>;

/// Puts every value in its new place. If that fails, only a checkpoint can mend what is left.
pub fn migrate(
    vm: &mut Runtime,
    change: Change,
    edits: Vec<MemberEdit>,
    saved: &mut SavedValues,
) -> Result<Pending> {
    let mut pending = Pending::new();
    migrate_structs(vm, &change, saved, &mut pending)?;
    migrate_objects(vm, &change, &edits, saved, &mut pending).map(|()| pending)
}

/// [`run_pending`] that stops at the first error.
pub fn run_initialisers(vm: &mut Runtime, pending: Pending) -> Result<()> {
    run_pending(vm, pending, |_, error| Err(error))
}

/// Calls each method on its receiver, if that is still there.
pub fn run_pending(
    vm: &mut Runtime,
    pending: Pending,
    on_error: fn(&mut Runtime, Error) -> Result<()>,
) -> Result<()> {
    if pending.is_empty() {
        return Ok(());
    }
    vm.as_one_call(|vm| {
        pending.into_iter().try_for_each(|(initializer, receiver)| {
            if matches!(receiver, Value::Object(object) if !vm.store.is_alive(object)) {
                return Ok(());
            }
            let (holder, last_serial) = (receiver.handle(), vm.store.last_serial);
            let outcome = vm.call_again(&initializer, [receiver]);
            if matches!(&initializer, Callable::Script(it) if it.role == Role::Getter) {
                for serial in last_serial + 1..=vm.store.last_serial {
                    let made = vm.store.with_id(serial as i32 & i32::MAX);
                    if vm.store.get(made).is_some_and(|made| made.serial == serial) {
                        vm.store.links_mut(made)?.made_for = holder;
                    }
                }
            }
            outcome.map(drop).or_else(|error| on_error(vm, error))
        })
    })
}

fn migrate_objects(
    vm: &mut Runtime,
    change: &Change,
    edits: &[MemberEdit],
    saved: &mut SavedValues,
    pending: &mut Pending,
) -> Result<()> {
    if change.chains.is_empty() && edits.is_empty() {
        return Ok(());
    }
    let mut plans: Vec<Option<Option<Plan>>> = Vec::new();
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for object in vm.store.iter().map(|(object, _)| object).collect::<Vec<_>>() {
        vm.heap.check_stop()?;
        let shape = vm.store[object].shape;
        if plans.len() <= shape.0 as usize {
            plans.resize_with(shape.0 as usize + 1, || None);
        }
        let plan = match &mut plans[shape.0 as usize] {
            Some(plan) => plan,
            unknown => unknown.insert(plan_migration(vm, shape, change, edits)?),
        };
        let Some(plan) = plan else { continue };
        saved.save(vm)?;
        old.clone_from(&vm.store[object].members);
        for origin in &plan.origins {
            new.push(migrated(vm, origin, &mut old, &Value::Object(object), pending)?);
        }
        vm.store.reshape(object, plan.shape, &mut new, &vm.shapes)?;
    }
    Ok(())
}

/// `None` if objects of this shape stay as they are.
fn plan_migration(
    vm: &mut Runtime,
    old: ShapeId,
    change: &Change,
    edits: &[MemberEdit],
) -> Result<Option<Plan>> {
    let chain = vm.shapes[old].chain;
    let order = vm.shapes[chain].order.clone();
    // Where a parent and a child both edit a member, the child's edit stands.
    let hooks = if edits.is_empty() { Vec::new() } else { program::creation_hooks(vm, &order) };
    let applying =
        hooks.iter().rev().flat_map(|&it| edits.iter().filter(move |edit| edit.namespace == it));
    let mut edits: SymbolMap<&MemberEdit> = applying.map(|edit| (edit.name, edit)).collect();
    if edits.is_empty() && !change.chains.contains_key(&chain) {
        return Ok(None);
    }
    let properties = program::merge_properties(vm, &order)?;
    let old_properties = change.chains.get(&chain).unwrap_or(&properties);
    let position_of = |name| vm.shapes.member(old, name).and_then(|it| it.storage.position());
    let mut members: Vec<(Symbol, Member)> = Vec::new();
    let mut origins: Vec<Origin> = Vec::new();
    for (&name, property) in &properties {
        members.push((name, property.member(origins.len() as u32)));
        origins.extend(origin_of(vm, name, &properties, old_properties, position_of(name)));
        edits.shift_remove(&name);
    }
    // What is no longer declared stays, as a member of each object.
    let kept = vm.shapes.members(old).filter(|(name, _)| !properties.contains_key(name));
    let kept =
        kept.filter(|(_, it)| it.storage.position().is_some()).map(|(name, it)| (name, it.ty));
    let added =
        edits.values().filter(|edit| position_of(edit.name).is_none()).map(|it| (it.name, it.ty));
    for (name, ty) in kept.chain(added) {
        let edit = edits.get(&name);
        let ty = edit.map_or(ty, |edit| edit.ty);
        let storage = Storage::Stored(origins.len() as u32);
        members.push((name, Member { storage, ..vm.shapes.added_member(old, ty) }));
        let initial = edit.map_or(Initial::Zero, |edit| edit.initial.clone());
        let old_default = edit.and_then(|edit| edit.old_default.clone());
        origins.push(Origin {
            position: position_of(name),
            ty,
            is_lazy: false,
            initial,
            old_default,
        });
    }
    let mut shape = vm.shapes.empty_shape(chain);
    for (name, member) in members {
        shape = vm.shapes.with_member(shape, name, member)?;
    }
    let is_watched =
        vm.shapes[old].is_watched || vm.events.has_class_listener(sym::CHANGED, &order);
    let shape = vm.shapes.with_watch(shape, is_watched)?;
    let is_same = shape == old && origins.iter().all(|origin| origin.old_default.is_none());
    Ok((!is_same).then_some(Plan { shape, origins }))
}

/// The members that the `OnCreate` hooks of a chain declare directly, parents' first.
pub fn members_declared_at_creation(vm: &mut Runtime, chain: ChainId) -> SymbolMap<Rc<MemberEdit>> {
    let mut members: SymbolMap<Rc<MemberEdit>> = SymbolMap::default();
    for namespace in program::creation_hooks(vm, &vm.shapes[chain].order.clone()).into_iter().rev()
    {
        let Some(hook) =
            vm.program.methods().script(FunctionName::method(namespace, sym::ON_CREATE))
        else {
            continue;
        };
        let all = members_declared_in(vm, &hook.code.source.clone());
        members.extend(
            all.iter().filter(|it| it.namespace == namespace).map(|it| (it.name, it.clone())),
        );
    }
    members
}

/// Only loading a saved game needs these, so they are compiled when it first does.
fn members_declared_in(vm: &mut Runtime, source: &Arc<Source>) -> Rc<[Rc<MemberEdit>]> {
    let (epoch, key) = (vm.program.epoch(), Arc::as_ptr(source));
    let cache = vm.extension::<DeclaredMembers>();
    if std::mem::replace(&mut cache.epoch, epoch) != epoch {
        cache.by_source.clear();
    }
    if let Some(known) = cache.by_source.get(&key) {
        return known.clone();
    }
    let mut diagnostics = Diagnostics::new(source);
    let ast = crate::syntax::parse(&mut vm.symbols, &mut diagnostics);
    let compiled = crate::compile::members_of_hooks(&ast, vm, &mut diagnostics);
    let members: Rc<[_]> = compiled
        .into_iter()
        .filter(|_| !diagnostics.has_errors())
        .map(|it| Rc::new(MemberEdit::new(vm, it)))
        .collect();
    vm.extension::<DeclaredMembers>().by_source.insert(key, members.clone());
    members
}

/// For a stored property.
fn origin_of(
    vm: &Runtime,
    name: Symbol,
    new: &Properties,
    old: &Properties,
    position: Option<usize>,
) -> Option<Origin> {
    let property = new.get(&name).filter(|property| property.is_stored())?;
    let constant = |property: &Property| match &property.initial {
        Initial::Constant(constant) => Some(constant.clone()),
        Initial::Zero if !property.ty.is_container() => Value::zero(property.ty, &vm.heap).ok(),
        _ => None,
    };
    let defaults = old.get(&name).and_then(constant).zip(constant(property));
    Some(Origin {
        position,
        ty: property.ty,
        is_lazy: matches!(property.kind, PropertyKind::Lazy),
        initial: property.initial.clone(),
        old_default: defaults
            .filter(|(old, new)| !value::is_identical(old, new))
            .map(|(old, _)| old),
    })
}

#[inline]
fn migrated(
    vm: &mut Runtime,
    origin: &Origin,
    old: &mut [Value],
    receiver: &Value,
    pending: &mut Pending,
) -> Result<Value> {
    let old =
        origin.position.map(|position| old[position].take()).filter(|old| old.ty() != Type::Void);
    let holds_old_default = |old: &Value| {
        old.ty() == origin.ty
            && origin.old_default.as_ref().is_some_and(|it| value::is_identical(it, old))
    };
    if let Some(old) = old.filter(|old| !holds_old_default(old))
        && let Ok(kept) = value::convert(old, origin.ty, vm)
    {
        return Ok(kept);
    }
    if origin.is_lazy {
        return Ok(Value::Void);
    }
    initial_value(vm, origin.ty, &origin.initial, receiver, pending)
}

/// The value that something new starts with. Whatever takes a script is left to `pending`.
#[inline]
pub fn initial_value(
    vm: &mut Runtime,
    ty: Type,
    initial: &Initial<Rc<Function>>,
    receiver: &Value,
    pending: &mut Pending,
) -> Result<Value> {
    let mut initializers = Vec::new();
    let value = match (initial, ty) {
        // A struct's defaults may run scripts, which must not see an object half-migrated.
        (Initial::Zero, Type::Struct(name)) => struct_from_fields(vm, name, Vec::new(), pending)?,
        (initial, ty) => program::first_value(vm, ty, initial, &mut initializers)?,
    };
    pending.extend(initializers.into_iter().map(|initializer| (initializer, receiver.clone())));
    Ok(value)
}

/// A struct with the given fields, as an older version of it had them.
pub fn struct_from_fields(
    vm: &mut Runtime,
    name: Symbol,
    fields: Vec<(Symbol, Value)>,
    pending: &mut Pending,
) -> Result<Value> {
    let field = |(name, value): &(Symbol, Value)| Field {
        name: *name,
        ty: value.ty(),
        mode: Default::default(),
    };
    let layout = Rc::new(Layout { name, fields: fields.iter().map(field).collect() });
    let value = Record::of(&layout, fields.into_iter().map(|(_, it)| it).collect(), &vm.heap)?;
    if let Value::Struct(_, record) = &value {
        migrate_record(vm, record, None, pending)?;
    }
    Ok(value)
}

fn migrate_structs(
    vm: &mut Runtime,
    change: &Change,
    saved: &mut SavedValues,
    pending: &mut Pending,
) -> Result<()> {
    if change.structs.is_empty() || stale_records(vm).is_empty() {
        return Ok(());
    }
    saved.save(vm)?;
    for record in stale_records(vm) {
        let old = change.structs.get(&record.borrow().layout().name);
        migrate_record(vm, &record, old.and_then(Option::as_deref), pending)?;
    }
    Ok(())
}

/// After a change has been undone, takes back the structs that an older task made meanwhile.
pub fn migrate_survivors(vm: &mut Runtime) -> Result<Pending> {
    let mut pending = Pending::new();
    stale_records(vm)
        .iter()
        .try_for_each(|record| migrate_record(vm, record, None, &mut pending))?;
    Ok(pending)
}

/// The struct values that are not of the version in force.
fn stale_records(vm: &Runtime) -> Vec<Shared<Record>> {
    let (mut walk, mut records) = (Walk::default(), Vec::new());
    vm.for_each_root(|root| {
        walk.through(root, |value| {
            if let Value::Struct(name, record) = value
                && let Some(layout) = vm.program.classes().layout(*name)
                && !Rc::ptr_eq(layout, record.borrow().layout())
            {
                records.push(record.clone());
            }
        })
    });
    records
}

fn migrate_record(
    vm: &mut Runtime,
    record: &Shared<Record>,
    old: Option<&Class>,
    pending: &mut Pending,
) -> Result<()> {
    vm.heap.check_stop()?;
    let old_layout = record.borrow().layout().clone();
    let Some(class) = vm.program.classes().get(old_layout.name).cloned() else { return Ok(()) };
    let Some(layout) = &class.layout else { return Ok(()) };
    let mut old_fields = record.borrow().fields().to_vec();
    let (mut fresh, receiver) = (Vec::new(), Value::Struct(layout.name, record.clone()));
    let old_properties = old.map_or(&class.properties, |old| &old.properties);
    for field in &layout.fields {
        if let Some(origin) = origin_of(
            vm,
            field.name,
            &class.properties,
            old_properties,
            old_layout.position(field.name),
        ) {
            fresh.push(migrated(vm, &origin, &mut old_fields, &receiver, pending)?);
        }
    }
    if let Value::Struct(_, fresh) = Record::of(layout, fresh, &vm.heap)? {
        record.swap(&fresh);
    }
    Ok(())
}
