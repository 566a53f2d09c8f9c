//! The heap verifier. It checks what typed code and machine code take on trust, which
//! `docs/architecture.md` lists, and is run by tests and fuzzers between their steps.

use foldhash::HashSet;

use super::Runtime;
use super::stack::Fiber;
use crate::objects::Object;
use crate::syntax::{SymbolMap, Type};
use crate::value::{Handle, Result, RippleScope, Value, Walk, fail};

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            fail!($($message)*);
        }
    };
}

impl Runtime {
    /// Fails with the first invariant that does not hold.
    pub(crate) fn verify_heap(&self) -> Result<()> {
        self.verify_values()?;
        self.verify_ownership()?;
        self.verify_globals()?;
        self.store.iter().try_for_each(|(object, cell)| self.verify_object(object, cell))?;
        self.stack.fibers().try_for_each(|fiber| self.verify_fiber(fiber))?;
        for (task, request) in self.schedule.requests() {
            // A running task goes on as far as its next wait.
            let is_running = self.stack.active_fibers().any(|fiber| fiber.task() == Some(task));
            require!(
                request.owner.is_null() || self.store.is_alive(request.owner) || is_running,
                "request {} has outlived its object",
                request.id
            );
        }
        let mut marks = self.symbols.no_marks();
        self.mark_names(&mut marks);
        require!(
            marks.iter().all(|name| self.symbols.contains(name)),
            "a name in use has been freed"
        );
        Ok(())
    }

    fn verify_values(&self) -> Result<()> {
        let (mut walk, mut outcome) = (Walk::default(), Ok(()));
        self.for_each_held_value(|root| {
            walk.through(root, |value| {
                if outcome.is_ok() {
                    outcome = self.verify_value(value);
                }
            })
        });
        outcome
    }

    /// Looks one level deep.
    fn verify_value(&self, value: &Value) -> Result<()> {
        let has_cell = |object: Handle| self.store.has_cell(object);
        match value {
            Value::Object(object) | Value::Function(_, object) => {
                require!(has_cell(*object), "the handle {object:?} is beyond the store");
            }
            Value::Ripple(_, scope)
                if let RippleScope::Proxy(owner) = RippleScope::unpack(*scope) =>
            {
                require!(has_cell(owner), "the owner of a ripple is beyond the store");
            }
            Value::Array(element, array) => {
                require!(array.try_borrow_mut().is_ok(), "an array is still borrowed");
                let (array, ty) = (array.borrow(), element.ty());
                let fits = |item: &Value| ty == Type::Any || item.ty() == ty;
                let stored = if ty.is_word() { array.words().len() } else { array.values().len() };
                require!(
                    array.element() == ty && array.values().iter().all(fits),
                    "an array of {ty:?} holds another type"
                );
                require!(
                    array.is_host() || stored == array.count(),
                    "an array uses the wrong store"
                );
                require!(
                    ty != Type::Bool || array.words().iter().all(|&bits| bits <= 1),
                    "a bool is neither"
                );
            }
            Value::Table(table) => {
                require!(table.try_borrow_mut().is_ok(), "a table is still borrowed");
                let table = table.borrow();
                require!(
                    table.keys().all(|key| table.get(key).is_some()),
                    "a table has lost a key"
                );
                require!(table.keys().count() == table.len(), "a table has lost count");
            }
            Value::Struct(name, record) => {
                require!(record.try_borrow_mut().is_ok(), "a struct is still borrowed");
                let record = record.borrow();
                let declared = record.layout().fields.iter().map(|field| field.ty);
                require!(
                    record.layout().name == *name
                        && declared.eq(record.fields().iter().map(Value::ty)),
                    "a {} does not fit its layout",
                    &self.symbols[*name]
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// Every store copies, so no container is stored in two places, or within itself.
    fn verify_ownership(&self) -> Result<()> {
        let members = self.store.iter().flat_map(|(_, object)| &object.members);
        let stored = self.program.globals().values().iter().chain(members);
        let (mut unvisited, mut seen): (Vec<Value>, _) =
            (stored.cloned().collect(), HashSet::default());
        while let Some(value) = unvisited.pop() {
            require!(
                value.address().is_none_or(|it| seen.insert(it)),
                "{:?} is stored twice",
                value.ty()
            );
            value.for_each_part(|part| unvisited.extend(part.address().map(|_| part.clone())));
        }
        Ok(())
    }

    fn verify_globals(&self) -> Result<()> {
        let globals = self.program.globals();
        let named = globals.iter().map(|(_, info)| info.global.index);
        for index in named.chain(self.stack.functions().flat_map(|it| it.code.globals())) {
            let (info, ty) = (globals.info(index), globals.values()[index as usize].ty());
            require!(
                info.accessor.is_some() || (ty == info.global.ty && ty != Type::Void),
                "a global of {:?} holds {ty:?}",
                info.global.ty
            );
        }
        Ok(())
    }

    fn verify_object(&self, object: Handle, cell: &Object) -> Result<()> {
        let id = object.id();
        self.shapes.check_values(cell.shape, &cell.members)?;
        require!(self.store.with_id(id) == object, "object {id} is not found by its id");
        let mut positioned = SymbolMap::default();
        let classes = self.shapes.chain_of(cell.shape).order.iter().rev();
        for class in classes.filter_map(|&name| self.program.classes().get(name)) {
            let natives = class.properties.iter().filter(|(_, it)| it.is_native && it.is_stored());
            positioned.extend(natives.map(|(&name, property)| (name, property.ty)));
        }
        for (position, (name, ty)) in positioned.into_iter().enumerate() {
            let member = self.shapes.member(cell.shape, name);
            require!(
                member.is_some_and(|it| it.ty == ty && it.storage.position() == Some(position)),
                "the native member `{}` of object {id} has moved",
                &self.symbols[name]
            );
        }
        let Some(links) = &cell.links else { return Ok(()) };
        let siblings = self.store.links(links.parent).and_then(|it| it.children.as_deref());
        require!(
            links.parent.is_null() || siblings.is_some_and(|it| it.objects.get(&object).is_some()),
            "object {id} is no child of its parent"
        );
        require!(
            self.store.children(object).all(|child| self.store.parent(child) == object),
            "a child of object {id} has another parent"
        );
        let is_in =
            |&set: &Handle| self.store.set(set).is_some_and(|it| it.objects.get(&object).is_some());
        require!(links.sets.iter().all(is_in), "object {id} is missing from one of its sets");
        let mut contents = links.contents.iter().flat_map(|set| set.objects.keys());
        require!(
            contents
                .all(|&item| self.store.links(item).is_some_and(|it| it.sets.contains(&object))),
            "set {id} holds an object that does not know it"
        );
        Ok(())
    }

    fn verify_fiber(&self, fiber: &Fiber) -> Result<()> {
        // A native that is running has its arguments there.
        let may_be_in_native =
            self.entries() > 0 && self.stack.active_fibers().any(|it| std::ptr::eq(it, fiber));
        require!(
            may_be_in_native || fiber.spare_values().iter().all(|it| !it.is_counted()),
            "a slot above the top frame holds a reference"
        );
        for call in fiber.calls() {
            let (code, name) =
                (&call.function.code, || call.function.code.name.text(&self.symbols));
            let is_owned = self.stack.functions().any(|it| std::ptr::eq(&**it, call.function));
            require!(is_owned, "a frame's function has been freed");
            require!(code.is_well_formed(), "the code of {} is not well formed", name());
            // Other locals may not have been declared yet, and hold any plain value until then.
            for (slot, (value, &(_, ty))) in call.slots.iter().zip(&code.locals).enumerate() {
                let is_set = slot < code.signature.params.len() || value.is_counted();
                require!(
                    !is_set || ty == Type::Any || value.ty() == ty,
                    "slot {slot} of {} holds {:?}",
                    name(),
                    value.ty()
                );
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vm::{Vm, program};

    #[test]
    fn it_finds_what_is_planted() {
        type Plant = fn(&mut Runtime, Value) -> Result<()>;
        let plants: [(Plant, &str); 4] = [
            (
                |vm, _| {
                    vm.store.assign_member(
                        vm.store.with_id(1),
                        0,
                        Value::Object(Handle::new(99, 99)),
                    )
                },
                "beyond the store",
            ),
            (
                |vm, list| {
                    let name = vm.symbols.intern("twin");
                    vm.store.add_member(vm.store.with_id(1), name, list, &mut vm.shapes)
                },
                "stored twice",
            ),
            (
                |_, list| {
                    if let Value::Array(_, list) = &list {
                        std::mem::forget(list.borrow())
                    }
                    Ok(())
                },
                "still borrowed",
            ),
            (
                |vm, _| {
                    vm.symbols.sweep(&vm.symbols.marks(0));
                    Ok(())
                },
                "has been freed",
            ),
        ];
        for (plant, finding) in plants {
            let mut vm = Vm::new();
            vm.exec("game", "int[] list; class Orc { object friend; } create Orc();").unwrap();
            vm.verify_heap().unwrap();
            vm.with(|vm| {
                let list = program::global_named(vm, "list")
                    .and_then(|it| program::read_global(vm, it))?;
                plant(vm, list)
            })
            .unwrap();
            let error = vm.verify_heap().unwrap_err();
            assert!(error.message().contains(finding), "{error}");
        }
    }
}
