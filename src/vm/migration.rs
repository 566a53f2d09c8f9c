//! Bringing live objects and struct values up to date with new versions of their classes.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;

use super::links::Change;
use super::{Callable, Class, Function, Properties, PropertyKind, Role, Vm};
use crate::compile::{FunctionName, Initial, Migration};
use crate::objects::{ChainId, Member, ShapeId, Storage};
use crate::syntax::{Diagnostics, Source, Symbol, SymbolMap, Type, sym};
use crate::value::{self, Field, Handle, Layout, Record, Result, Shared, Value};

/// A member that a namespace's `OnCreate` declares, and that a reload has added or changed.
pub struct MemberEdit {
    pub namespace: Symbol,
    pub name: Symbol,
    pub ty: Type,
    pub initial: Initial<Rc<Function>>,
    pub old_default: Option<Value>,
}

impl From<Migration> for MemberEdit {
    fn from(Migration { namespace, name, ty, initial, old_default }: Migration) -> MemberEdit {
        MemberEdit { namespace, name, ty, initial: super::install::installed(initial), old_default }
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

impl Vm {
    pub(super) fn migrate(&mut self, change: Change, edits: Vec<MemberEdit>) -> Result<()> {
        let mut pending = Pending::new();
        // A migration that stopped half-way would leave objects of no known version.
        self.heap.clone().without_limit(|| {
            self.migrate_structs(&change, &mut pending)?;
            self.migrate_objects(&change, &edits, &mut pending)
        })?;
        self.run_pending(pending)
    }

    /// Calls each method on its receiver, if that is still there. An error spares the others.
    pub(crate) fn run_pending(&mut self, pending: Pending) -> Result<()> {
        if pending.is_empty() {
            return Ok(());
        }
        self.as_one_call(|vm| {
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
                outcome.map(drop).or_else(|error| vm.report_at_entry(error))
            })
        })
    }

    fn migrate_objects(
        &mut self,
        change: &Change,
        edits: &[MemberEdit],
        pending: &mut Pending,
    ) -> Result<()> {
        if change.chains.is_empty() && edits.is_empty() {
            return Ok(());
        }
        let mut plans: Vec<Option<Option<Plan>>> = Vec::new();
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for index in 0..self.store.cells.len() {
            let (shape, id) = (self.store.cells[index].shape, self.store.cells[index].id);
            if plans.len() <= shape.0 as usize {
                plans.resize_with(shape.0 as usize + 1, || None);
            }
            let plan = match &mut plans[shape.0 as usize] {
                Some(plan) => plan,
                unknown => unknown.insert(self.plan(shape, change, edits)?),
            };
            let Some(plan) = plan else { continue };
            let object = Handle::new(index as u32, id);
            old.clear();
            old.append(&mut self.store[object].members);
            for origin in &plan.origins {
                new.push(self.migrated(origin, &mut old, &Value::Object(object), pending)?);
            }
            new.drain(..).try_for_each(|value| self.store.push_member(object, value))?;
            self.store[object].shape = plan.shape;
        }
        Ok(())
    }

    /// `None` if objects of this shape stay as they are.
    fn plan(
        &mut self,
        old: ShapeId,
        change: &Change,
        edits: &[MemberEdit],
    ) -> Result<Option<Plan>> {
        if old == ShapeId::DEAD {
            return Ok(None);
        }
        let chain = self.shapes[old].chain;
        let order = self.shapes[chain].order.clone();
        // Where a parent and a child both edit a member, the child's edit stands.
        let hooks = if edits.is_empty() { Vec::new() } else { self.creation_hooks(&order) };
        let applying = hooks
            .iter()
            .rev()
            .flat_map(|&it| edits.iter().filter(move |edit| edit.namespace == it));
        let mut edits: SymbolMap<&MemberEdit> = applying.map(|edit| (edit.name, edit)).collect();
        if edits.is_empty() && !change.chains.contains_key(&chain) {
            return Ok(None);
        }
        let properties = self.merge_properties(&order)?;
        let old_properties = change.chains.get(&chain).unwrap_or(&properties);
        let position_of = |name| self.shapes.member(old, name).and_then(|it| it.storage.position());
        let mut members: Vec<(Symbol, Member)> = Vec::new();
        let mut origins: Vec<Origin> = Vec::new();
        for (&name, property) in &properties {
            members.push((name, property.member(origins.len() as u32)));
            origins.extend(self.origin(name, &properties, old_properties, position_of(name)));
            edits.shift_remove(&name);
        }
        // What is no longer declared stays, as a member of each object.
        let kept = self.shapes.members(old).filter(|(name, _)| !properties.contains_key(name));
        let kept =
            kept.filter(|(_, it)| it.storage.position().is_some()).map(|(name, it)| (name, it.ty));
        let added = edits
            .values()
            .filter(|edit| position_of(edit.name).is_none())
            .map(|it| (it.name, it.ty));
        for (name, ty) in kept.chain(added) {
            let edit = edits.get(&name);
            let ty = edit.map_or(ty, |edit| edit.ty);
            let storage = Storage::Stored(origins.len() as u32);
            members.push((name, Member { storage, ..self.shapes.added_member(old, ty) }));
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
        let mut shape = self.shapes.empty_shape(chain);
        for (name, member) in members {
            shape = self.shapes.with_member(shape, name, member)?;
        }
        let is_watched =
            self.shapes[old].is_watched || self.ripples.has_class_listener(sym::CHANGED, &order);
        let shape = self.shapes.with_watch(shape, is_watched)?;
        let is_same = shape == old && origins.iter().all(|origin| origin.old_default.is_none());
        Ok((!is_same).then_some(Plan { shape, origins }))
    }

    /// The members that the `OnCreate` hooks of a chain declare directly, parents' first.
    pub(crate) fn members_declared_at_creation(&mut self, chain: ChainId) -> Vec<Rc<MemberEdit>> {
        let mut members: SymbolMap<Rc<MemberEdit>> = SymbolMap::default();
        for namespace in self.creation_hooks(&self.shapes[chain].order.clone()).into_iter().rev() {
            let Some(hook) =
                self.methods.scripts.get(&FunctionName::method(namespace, sym::ON_CREATE))
            else {
                continue;
            };
            let all = self.members_declared_in(&hook.code.source.clone());
            members.extend(
                all.iter().filter(|it| it.namespace == namespace).map(|it| (it.name, it.clone())),
            );
        }
        members.into_values().collect()
    }

    /// Only loading a saved game needs these, so they are compiled when it first does.
    fn members_declared_in(&mut self, source: &Arc<Source>) -> Rc<[Rc<MemberEdit>]> {
        let (epoch, key) = (self.methods.epoch, Arc::as_ptr(source));
        let cache = self.extension::<DeclaredMembers>();
        if std::mem::replace(&mut cache.epoch, epoch) != epoch {
            cache.by_source.clear();
        }
        if let Some(known) = cache.by_source.get(&key) {
            return known.clone();
        }
        let mut diagnostics = Diagnostics::new(source);
        let ast = crate::syntax::parse(&mut self.symbols, &mut diagnostics);
        let compiled = crate::compile::members_of_hooks(&ast, self, &mut diagnostics);
        let members: Rc<[_]> = compiled
            .into_iter()
            .filter(|_| !diagnostics.has_errors())
            .map(|it| Rc::new(it.into()))
            .collect();
        self.extension::<DeclaredMembers>().by_source.insert(key, members.clone());
        members
    }

    /// For a stored property.
    fn origin(
        &self,
        name: Symbol,
        new: &Properties,
        old: &Properties,
        position: Option<usize>,
    ) -> Option<Origin> {
        let property = new.get(&name).filter(|property| property.is_stored())?;
        let constant = |property: &super::Property| match &property.initial {
            Initial::Constant(constant) => Some(constant.clone()),
            Initial::Zero if !property.ty.is_container() => {
                Value::zero(property.ty, &self.heap).ok()
            }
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
        &mut self,
        origin: &Origin,
        old: &mut [Value],
        receiver: &Value,
        pending: &mut Pending,
    ) -> Result<Value> {
        let old = origin
            .position
            .map(|position| old[position].take())
            .filter(|old| old.ty() != Type::Void);
        let holds_old_default = |old: &Value| {
            old.ty() == origin.ty
                && origin.old_default.as_ref().is_some_and(|it| value::is_identical(it, old))
        };
        if let Some(old) = old.filter(|old| !holds_old_default(old))
            && let Ok(kept) = value::convert(old, origin.ty, self)
        {
            return Ok(kept);
        }
        if origin.is_lazy {
            return Ok(Value::Void);
        }
        self.initial_value(origin.ty, &origin.initial, receiver, pending)
    }

    /// The value that something new starts with. Whatever takes a script is left to `pending`.
    #[inline]
    pub(crate) fn initial_value(
        &mut self,
        ty: Type,
        initial: &Initial<Rc<Function>>,
        receiver: &Value,
        pending: &mut Pending,
    ) -> Result<Value> {
        let mut initializers = Vec::new();
        let value = match (initial, ty) {
            // A struct's defaults may run scripts, which must not see an object half-migrated.
            (Initial::Zero, Type::Struct(name)) => {
                self.struct_from_fields(name, Vec::new(), pending)?
            }
            (initial, ty) => self.first_value(ty, initial, &mut initializers)?,
        };
        pending.extend(initializers.into_iter().map(|initializer| (initializer, receiver.clone())));
        Ok(value)
    }

    /// A struct with the given fields, as an older version of it had them.
    pub(crate) fn struct_from_fields(
        &mut self,
        name: Symbol,
        fields: Vec<(Symbol, Value)>,
        pending: &mut Pending,
    ) -> Result<Value> {
        let field = |(name, value): &(Symbol, Value)| Field {
            name: *name,
            ty: value.ty(),
            mode: Default::default(),
        };
        let mut record = Record::new(
            Rc::new(Layout { name, fields: fields.iter().map(field).collect() }),
            &self.heap,
        )?;
        record.fields.extend(fields.into_iter().map(|(_, value)| value));
        let value = Value::from(record);
        if let Value::Struct(_, record) = &value {
            self.migrate_record(record, None, pending)?;
        }
        Ok(value)
    }

    fn migrate_structs(&mut self, change: &Change, pending: &mut Pending) -> Result<()> {
        if change.structs.is_empty() {
            return Ok(());
        }
        let (mut unvisited, mut seen) = (Vec::new(), HashSet::default());
        self.for_each_root(|root| unvisited.extend(root.ty().is_container().then(|| root.clone())));
        let mut records = Vec::new();
        while let Some(value) = unvisited.pop() {
            value.for_each_part(|part| {
                unvisited.extend(part.ty().is_container().then(|| part.clone()))
            });
            if let Value::Struct(name, record) = value
                && let Some(old) = change.structs.get(&name)
                && seen.insert(Rc::as_ptr(&record))
            {
                records.push((record, old));
            }
        }
        records
            .iter()
            .try_for_each(|(record, old)| self.migrate_record(record, old.as_deref(), pending))
    }

    fn migrate_record(
        &mut self,
        record: &Shared<Record>,
        old: Option<&Class>,
        pending: &mut Pending,
    ) -> Result<()> {
        let old_layout = record.borrow().layout.clone();
        let Some(class) = self.classes.get(old_layout.name).cloned() else { return Ok(()) };
        let Some(layout) = &class.layout else { return Ok(()) };
        let mut old_fields = record.borrow().fields.clone();
        let (mut fresh, receiver) =
            (Record::new(layout.clone(), &self.heap)?, Value::Struct(layout.name, record.clone()));
        let old_properties = old.map_or(&class.properties, |old| &old.properties);
        for field in &layout.fields {
            if let Some(origin) = self.origin(
                field.name,
                &class.properties,
                old_properties,
                old_layout.position(field.name),
            ) {
                fresh.fields.push(self.migrated(&origin, &mut old_fields, &receiver, pending)?);
            }
        }
        record.replace(fresh);
        Ok(())
    }
}
