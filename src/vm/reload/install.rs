//! Putting a compiled source's definitions in force.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;

use super::files::{Mode, note_loaded};
use super::migration::{MemberEdit, migrate};
use crate::compile::{self, Code, GlobalUse, Initial, Unit};
use crate::syntax::ast::ClassKind;
use crate::syntax::{Diagnostic, Place, Source, Symbol, Type};
use crate::value::{Error, Field, Layout, Result, RippleScope, Value};
use crate::vm::Runtime;
use crate::vm::program::{self, Class, Property, PropertyKind};
use crate::vm::stack::{Function, Role};

/// Returns the top level, still to be run. If a link or a class is refused, nothing changes.
pub fn install(
    vm: &mut Runtime,
    unit: Unit,
    source: &Arc<Source>,
    mode: Mode,
    warnings: &[Diagnostic],
) -> Result<Rc<Function>> {
    let Unit {
        main,
        globals,
        functions,
        links,
        interfaces,
        classes,
        ripples,
        migrations,
        earlier_declarations,
    } = unit;
    let is_reload = matches!(mode, Mode::Reload(_));
    let defines = is_reload
        || !(functions.is_empty() && links.is_empty() && classes.is_empty() && ripples.is_empty());
    let mut spans: Vec<_> = links.iter().map(|it| (it.child, it.span)).collect();
    spans.extend(classes.iter().map(|class| (class.name, class.span)));
    let mut new_classes: Vec<_> =
        classes.into_iter().map(|it| (it.name, Some(class_from(vm, it, source)))).collect();
    if is_reload {
        let declared: HashSet<Symbol> = new_classes.iter().map(|(name, _)| *name).collect();
        let is_removed = |(name, class): &(Symbol, &Rc<Class>)| {
            let is_own =
                class.declared_at.as_ref().is_some_and(|place| place.file() == source.name());
            is_own && !declared.contains(name) && class.native.is_none() && class.layout.is_none()
        };
        new_classes
            .extend(vm.program.classes().iter().filter(is_removed).map(|(name, _)| (name, None)));
    }
    let change = match spans.is_empty() && new_classes.is_empty() {
        true => Default::default(),
        false => program::restructure(vm, new_classes, &links).map_err(|(error, culprit)| {
            let span = spans.iter().find(|(name, _)| *name == culprit).map(|(_, span)| *span);
            Error::compile(
                error.at(Place::new(source, span.unwrap_or_default())).diagnostics().to_vec(),
            )
        })?,
    };

    warnings.iter().for_each(|warning| vm.emit(warning));
    note_loaded(vm, source);
    vm.program.globals_mut().commit();
    let main = vm.stack.add_function(main, Role::TopLevel, Vec::new());
    if is_reload {
        let kept: HashSet<_> = functions.iter().map(|code| code.name).collect();
        program::remove_functions(vm, |old| {
            old.source.name() == source.name() && !kept.contains(&old.name)
        });
        vm.files.earlier_declarations.insert(source.name().to_owned(), earlier_declarations);
    }
    functions.into_iter().try_for_each(|code| program::define_function(vm, code))?;
    interfaces.into_iter().for_each(|it| vm.program.declare_requirement(it));
    let edits = migrations.into_iter().map(|it| MemberEdit::new(vm, it)).collect();
    if defines {
        vm.redefined();
    }
    let structs = install_globals(vm, globals, source, is_reload)?;
    program::free_orphaned_globals(vm);
    for (name, params) in ripples {
        vm.program.declare_ripple(name, params);
        if let Some(global) = program::find_global(vm, name) {
            program::write_global(vm, global, Value::Ripple(name, RippleScope::Standard.pack()))?;
        }
    }
    if matches!(mode, Mode::Check) {
        return Ok(main);
    }
    if defines {
        migrate(vm, change, edits)?;
    }
    // A struct's defaults may call the file's functions and read its other globals.
    for (global, ty) in structs {
        let value = program::default_value(vm, ty)?;
        program::write_global(vm, global, value)?;
    }
    Ok(main)
}

/// Returns the new globals that hold structs, which still need their defaults.
fn install_globals(
    vm: &mut Runtime,
    globals: Vec<GlobalUse>,
    source: &Arc<Source>,
    is_reload: bool,
) -> Result<Vec<(u32, Type)>> {
    if is_reload {
        vm.program.globals_mut().remove_user(source.name());
    }
    let mut structs = Vec::new();
    for GlobalUse { name, global, declared_at } in globals {
        let (index, ty) = (global.index, global.ty);
        let is_new = !vm.program.globals().is_bound(name, index);
        let first =
            is_new.then(|| vm.heap.without_limit(|| Value::zero(ty, &vm.heap))).transpose()?;
        structs.extend((is_new && matches!(ty, Type::Struct(_))).then_some((index, ty)));
        vm.program.globals_mut().bind(name, global, first);
        vm.program.globals_mut().add_user(index, source, declared_at);
    }
    Ok(structs)
}

fn class_from(vm: &mut Runtime, class: compile::Class, source: &Arc<Source>) -> Class {
    // A script may add properties to a native class, which keeps its own.
    program::has_namespace(vm, class.name);
    let old = vm.program.classes().get(class.name).filter(|old| old.native.is_some());
    let mut merged = old.map(|old| Class::clone(old)).unwrap_or_default();
    for compile::Property { name, ty, kind, mode, initial } in class.properties {
        let kind = match kind {
            compile::PropertyKind::Plain => merged
                .properties
                .get(&name)
                .filter(|old| matches!(old.kind, PropertyKind::Native(_)))
                .map_or(PropertyKind::Plain, |native| native.kind.clone()),
            compile::PropertyKind::Lazy => PropertyKind::Lazy,
            compile::PropertyKind::Computed => PropertyKind::Computed,
            compile::PropertyKind::Callback => PropertyKind::Callback,
            compile::PropertyKind::Ripple(params) => PropertyKind::Ripple(params.into()),
        };
        merged.properties.insert(
            name,
            Property { ty, kind, mode, initial: installed(vm, initial), class: class.name },
        );
    }
    let stored = merged.properties.iter().filter(|(_, property)| property.is_stored());
    let fields = stored.map(|(&name, it)| Field { name, ty: it.ty, mode: it.mode }).collect();
    Class {
        is_limited: class.kind == ClassKind::Limited,
        layout: (class.kind == ClassKind::Struct)
            .then(|| Rc::new(Layout { name: class.name, fields })),
        declared_at: Some(Place::new(source, class.span)),
        ..merged
    }
}

pub fn installed(vm: &mut Runtime, initial: Initial<Code>) -> Initial<Rc<Function>> {
    match initial {
        Initial::Zero => Initial::Zero,
        Initial::Constant(constant) => Initial::Constant(constant),
        Initial::Method(code) => {
            Initial::Method(vm.stack.add_function(code, Role::Getter, Vec::new()))
        }
    }
}
