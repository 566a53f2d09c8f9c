//! Making objects.

use std::rc::Rc;

use super::classes::Blueprint;
use super::destruction::Destruction;
use super::execute::Site;
use super::{Callable, Construction, ObjectHook, PropertyKind, Routine, Step, Vm};
use crate::compile::{Initial, Slot};
use crate::objects::{ChainId, WorldId};
use crate::syntax::{Symbol, sym};
use crate::value::{Error, Handle, Result, Str, Value, fail};

/// What an object is made from, beyond its chain.
#[derive(Clone)]
pub struct Birth {
    pub name: Str,
    pub world: WorldId,
    /// Stands in for the native class's own construction.
    pub construction: Option<ObjectHook>,
    /// Whether stored properties get zeros, for a caller that is about to fill them in.
    pub is_blank: bool,
}

impl Vm {
    pub(super) fn execute_create(
        &mut self,
        site: Site,
        base: Slot,
        class: Symbol,
        name: Option<Value>,
    ) -> Result<()> {
        let name = if let Some(Value::String(name)) = name { name } else { Str::EMPTY };
        let chain = self.chain_for(class, &name)?;
        let blueprint = self.blueprint(chain)?;
        site.note_shape(blueprint.shape);
        let object = self.instantiate(&blueprint, self.birth(name))?;
        *self.fiber.slot_mut(base) = Value::Object(object);
        if let Some(constructor) = &blueprint.constructor {
            *self.fiber.slot_mut(base + 1) = Value::Object(object);
            self.invoke(constructor, base + 1, 1)?;
        }
        Ok(())
    }

    pub(crate) fn birth(&self, name: Str) -> Birth {
        Birth { name, world: self.worlds.current, construction: None, is_blank: false }
    }

    /// Has the native that is running give a new object, once its constructor has run.
    pub(crate) fn finish_by_creating(&mut self, class: Symbol, birth: Birth) -> Result<Handle> {
        let chain = self.chain_for(class, &birth.name)?;
        let blueprint = self.blueprint(chain)?;
        let object = self.instantiate(&blueprint, birth)?;
        self.finish_with(Creation {
            object,
            constructor: blueprint.constructor.clone(),
            failure: None,
        });
        Ok(object)
    }

    /// Makes an object and runs its constructor, from Rust.
    pub(crate) fn create_now(&mut self, class: Symbol, birth: Birth) -> Result<Handle> {
        let chain = self.chain_for(class, &birth.name)?;
        let blueprint = self.blueprint(chain)?;
        let object = self.instantiate(&blueprint, birth)?;
        match blueprint.constructor.clone() {
            None => self.finish_construction(object),
            constructor => _ = self.run_routine(Creation { object, constructor, failure: None })?,
        }
        Ok(object)
    }

    /// The chain of an object of this class and name.
    #[inline]
    pub(crate) fn chain_for(&mut self, class: Symbol, name: &str) -> Result<ChainId> {
        let named = if name.is_empty() { None } else { self.namespace_named(name) };
        self.chain_with(named.filter(|&it| it != class && self.classes.layout(it).is_none()), class)
    }

    pub(crate) fn chain_with(&mut self, named: Option<Symbol>, class: Symbol) -> Result<ChainId> {
        let known = self.shapes.find_chain(named, class);
        if let Some(known) = known.filter(|&known| self.shapes[known].native != sym::NONE) {
            return Ok(known);
        }
        self.has_namespace(sym::SCRIPT_OBJECT);
        let class_name = self.symbols[class].to_owned();
        self.known_namespace(&class_name)?;
        if self.classes.layout(class).is_some() {
            fail!("{0} is a struct: write `{0}(…)`, without `create`", &self.symbols[class]);
        }
        let chain = self.namespaces.chain(named, class, &self.symbols)?;
        match known {
            Some(known) => {
                self.shapes.replace_chain(known, chain);
                Ok(known)
            }
            None => self.shapes.add_chain(chain),
        }
    }

    /// Makes an object with its native data and its constant defaults. No constructor runs.
    pub(crate) fn instantiate(
        &mut self,
        blueprint: &Rc<Blueprint>,
        birth: Birth,
    ) -> Result<Handle> {
        let Birth { name, world, construction, is_blank } = birth;
        let construction =
            construction.map_or_else(|| blueprint.construction.clone(), Construction::By);
        if let Construction::Forbidden = construction {
            fail!(
                "scripts cannot create a {}",
                &self.symbols[self.shapes.chain_of(blueprint.shape).native]
            );
        }
        let made_values;
        let values = match &blueprint.template {
            Some(template) => template,
            None => {
                made_values = self.first_values(blueprint, is_blank)?;
                &made_values
            }
        };
        blueprint
            .limited
            .iter()
            .try_for_each(|&class| self.check_limit(class, world, Handle::NULL))?;
        let object = self.store.create(
            blueprint.shape,
            self.shapes.usual_value_count(blueprint.shape),
            world,
        )?;
        self.store[object].members.extend_from_slice(values);
        let finished = (|| {
            self.store.set_name(object, name)?;
            blueprint.set_ups.iter().try_for_each(|set_up| set_up(self, object))?;
            if let Construction::By(construct) = construction {
                construct(self, object)?;
            }
            match blueprint.template {
                Some(_) => Ok(()),
                None => self.give_native_defaults(blueprint, object),
            }
        })();
        match finished {
            Ok(()) => self.claim_limits(&blueprint.limited, object),
            Err(_) => self.free_object(object),
        }
        finished.map(|()| object)
    }

    fn first_values(&mut self, blueprint: &Blueprint, is_blank: bool) -> Result<Vec<Value>> {
        let stored = blueprint.properties.values().filter(|property| property.is_stored());
        let first = |property: &super::Property| match (&property.kind, &property.initial) {
            (PropertyKind::Lazy, _) => Ok(Value::Void),
            (_, Initial::Zero) if is_blank => self.blank_value(property.ty),
            (_, initial) => self.first_value(property.ty, initial, &mut Vec::new()),
        };
        stored.map(first).collect()
    }

    fn give_native_defaults(&mut self, blueprint: &Blueprint, object: Handle) -> Result<()> {
        for (&name, property) in &blueprint.properties {
            if let (PropertyKind::Native(_), Initial::Constant(value)) =
                (&property.kind, &property.initial)
            {
                self.store_member(object, name, property.member(0), value.clone())?;
            }
        }
        Ok(())
    }

    /// Notes which objects this one's constructor made, for saving and cloning.
    #[inline]
    pub(crate) fn finish_construction(&mut self, object: Handle) {
        if self.store.is_alive(object) {
            self.store[object].built_until = self.store.last_serial;
        }
    }
}

/// What the `Create` operation does, for an object that a native or the host makes.
struct Creation {
    object: Handle,
    constructor: Option<Callable>,
    failure: Option<Error>,
}

impl Routine for Creation {
    fn resume(&mut self, vm: &mut Vm, _: Value) -> Result<Step> {
        if let Some(error) = self.failure.take() {
            return Ok(vm.run_first(
                Destruction::of_half_made(std::mem::take(&mut self.object)).then_raise(error),
            ));
        }
        if let Some(constructor) = self.constructor.take() {
            return vm.stage(constructor, self.object, &[]);
        }
        vm.finish_construction(self.object);
        Ok(Step::Done(Value::Object(self.object)))
    }

    fn catch(&mut self, _: &mut Vm, error: Error) -> Result<()> {
        if self.object.is_null() {
            return Err(error);
        }
        self.failure = Some(error);
        Ok(())
    }
}
