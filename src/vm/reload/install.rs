//! Putting a compiled source's definitions in force.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;

use super::checkpoint::{SavedValues, atomically};
use super::files::mark_loaded;
use super::migration::{MemberEdit, Pending, migrate, run_initialisers};
use super::removals::{Removals, check_removals};
use crate::compile::{self, Code, FunctionName, GlobalUse, Initial, Link, Op, Unit};
use crate::syntax::ast::ClassKind;
use crate::syntax::{Diagnostic, Place, Source, Symbol, SymbolMap, Type, sym};
use crate::value::{Error, Field, Layout, Result, RippleScope, Value};
use crate::vm::Runtime;
use crate::vm::program::{self, Change, Class, Property, PropertyKind};
use crate::vm::stack::{Callable, Function, Role};

/// A unit whose definitions are in force, and what is still to be done about that.
struct Installed {
    main: Rc<Function>,
    change: Change,
    edits: Vec<MemberEdit>,
    /// The variables that it has made.
    new_globals: Vec<u32>,
    removals: Removals,
}

/// Puts a unit's definitions in force for a tool that runs no script.
#[cfg(feature = "cli")]
pub fn declare_unit(vm: &mut Runtime, unit: Unit, source: &Arc<Source>) -> Result<()> {
    install(vm, unit, source, false).map(drop)
}

/// Puts a unit's definitions in force, or changes nothing. Returns the top level, still to be run.
pub fn load_unit(
    vm: &mut Runtime,
    unit: Unit,
    source: &Arc<Source>,
    warnings: &[Diagnostic],
) -> Result<Rc<Function>> {
    let is_risky = concerns_live_values(vm, &unit);
    let load = |vm: &mut Runtime, saved: &mut SavedValues| {
        let Installed { main, change, edits, new_globals, .. } = install(vm, unit, source, false)?;
        warnings.iter().for_each(|warning| vm.emit(warning));
        let pending = migrate(vm, change, edits, saved)?;
        run_initialisers(vm, pending)?;
        give_struct_defaults(vm, &new_globals, saved).map(|()| main)
    };
    if is_risky { atomically(vm, load) } else { load(vm, &mut SavedValues::default()) }
}

/// Puts a new version of a file in force and runs what has changed, whole or not at all.
pub fn reload_unit(
    vm: &mut Runtime,
    unit: Unit,
    source: &Arc<Source>,
    warnings: &[Diagnostic],
    excused: &[String],
) -> Result<()> {
    atomically(vm, |vm, saved| {
        let Installed { main, change, edits, new_globals, removals } =
            install(vm, unit, source, true)?;
        // What has gone may have moved to a file that the top level is about to include.
        let includes =
            main.code.ops.iter().any(|op| matches!(op, Op::Call { name: sym::INCLUDE, .. }));
        if !includes {
            check_removals(vm, &removals, &main, excused)?;
        }
        warnings.iter().for_each(|warning| vm.emit(warning));
        let mut pending = migrate(vm, change, edits, saved)?;
        if !needs_top_level(vm, &pending, &main.code, &new_globals) {
            run_initialisers(vm, std::mem::take(&mut pending))?;
        }
        give_struct_defaults(vm, &new_globals, saved)?;
        if main.code.ops.iter().any(|op| !matches!(op, Op::Enter | Op::Return { .. })) {
            saved.save(vm)?;
            vm.call_with(&Callable::Script(main.clone()), [])?;
        }
        vm.files.take_failed_include()?;
        if includes {
            check_removals(vm, &removals, &main, excused)?;
        }
        run_initialisers(vm, pending)
    })
}

/// Whether loading a unit may have to change objects or values, or to run their initialisers.
fn concerns_live_values(vm: &Runtime, unit: &Unit) -> bool {
    let named = unit.classes.iter().map(|it| it.name).chain(unit.links.iter().map(|it| it.child));
    let named: HashSet<Symbol> = named.collect();
    let is_new_struct = |it: &GlobalUse| {
        matches!(it.global.ty, Type::Struct(_))
            && !vm.program.globals().is_bound(it.name, it.global.index)
    };
    let is_in = |order: &[Symbol]| order.iter().any(|it| named.contains(it));
    unit.globals.iter().any(is_new_struct)
        || named.iter().any(|&name| vm.program.classes().layout(name).is_some())
        || (!named.is_empty() && vm.shapes.chains().any(|(_, chain)| is_in(&chain.order)))
}

/// Whether the initialisers of new fields may use a global or a file that the top level brings.
/// They otherwise run first, since a global's initialiser may read a new field too.
fn needs_top_level(vm: &Runtime, pending: &Pending, main: &Code, new_globals: &[u32]) -> bool {
    if pending.is_empty() {
        return false;
    }
    let set = main.ops.iter().filter_map(|op| match *op {
        Op::SetGlobal { global, .. } | Op::SizeGlobal { global, .. } => Some(global),
        _ => None,
    });
    let awaited: HashSet<u32> = set.chain(new_globals.iter().copied()).collect();
    // Receivers are not known, so a name stands for every function that has it.
    let mut unreached: SymbolMap<Vec<&Code>> = SymbolMap::default();
    for function in vm.program.script_functions() {
        unreached.entry(function.code.name.name).or_default().push(&function.code);
    }
    let mut seen = HashSet::default();
    let initialisers = pending.iter().filter_map(|(callee, _)| match callee {
        Callable::Script(function) if seen.insert(Rc::as_ptr(function)) => Some(&function.code),
        _ => None,
    });
    let mut unvisited: Vec<&Code> = initialisers.collect();
    while let Some(code) = unvisited.pop() {
        for &op in &code.ops {
            let callee = match op {
                Op::GetGlobal { global, .. } if awaited.contains(&global) => return true,
                Op::Call { name, .. } if !program::is_defined(vm, "", &vm.symbols[name]) => {
                    return true;
                }
                Op::Call { name, .. }
                | Op::CallMethod { name, .. }
                | Op::CallScoped { name, .. } => name,
                Op::Create { .. } => sym::ON_CREATE,
                _ => continue,
            };
            unvisited.extend(unreached.swap_remove(&callee).unwrap_or_default());
        }
    }
    false
}

/// A struct's defaults may call the file's functions and read its other globals, so they come late.
fn give_struct_defaults(vm: &mut Runtime, globals: &[u32], saved: &mut SavedValues) -> Result<()> {
    for &global in globals {
        if let ty @ Type::Struct(_) = vm.program.globals().info(global).global.ty {
            saved.save(vm)?;
            let value = program::default_value(vm, ty)?;
            program::write_global(vm, global, value)?;
        }
    }
    Ok(())
}

/// If a link or a class is refused, nothing changes.
fn install(
    vm: &mut Runtime,
    unit: Unit,
    source: &Arc<Source>,
    is_reload: bool,
) -> Result<Installed> {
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
    let defines = is_reload
        || !(functions.is_empty() && links.is_empty() && classes.is_empty() && ripples.is_empty());
    let (change, mut removals) = install_classes(vm, classes, &links, source, is_reload)?;
    mark_loaded(vm, source, is_reload.then_some(earlier_declarations));
    vm.program.globals_mut().commit();
    let main = vm.stack.add_function(main, Role::TopLevel, Vec::new());
    if is_reload {
        let kept: HashSet<_> = functions.iter().map(|code| code.name).collect();
        removals.functions.extend(program::remove_functions(vm, |old| {
            old.source.name() == source.name() && !kept.contains(&old.name)
        }));
        vm.program.globals_mut().remove_user(source.name());
    }
    functions.into_iter().try_for_each(|code| program::define_function(vm, code))?;
    interfaces.into_iter().for_each(|it| vm.program.declare_requirement(it));
    let edits = migrations.into_iter().map(|it| MemberEdit::new(vm, it)).collect();
    if defines {
        vm.redefined();
    }
    let new_globals = install_globals(vm, globals, source)?;
    for (name, params) in ripples {
        vm.program.declare_ripple(name, params);
        if let Some(global) = program::find_global(vm, name) {
            program::write_global(vm, global, Value::Ripple(name, RippleScope::Standard.pack()))?;
        }
    }
    Ok(Installed { main, change, edits, new_globals, removals })
}

fn install_classes(
    vm: &mut Runtime,
    classes: Vec<compile::Class>,
    links: &[Link],
    source: &Arc<Source>,
    is_reload: bool,
) -> Result<(Change, Removals)> {
    let mut spans: Vec<_> = links.iter().map(|it| (it.child, it.span)).collect();
    spans.extend(classes.iter().map(|class| (class.name, class.span)));
    let mut versions: SymbolMap<Option<Class>> =
        classes.into_iter().map(|it| (it.name, Some(class_from(vm, it, source)))).collect();
    let mut removals = Removals::default();
    let is_own =
        |class: &Class| class.declared_at.as_ref().is_some_and(|it| it.file() == source.name());
    for (name, old) in
        vm.program.classes().iter().take_while(|_| is_reload).filter(|(_, it)| is_own(it))
    {
        if old.native.is_none() && old.layout.is_none() && !versions.contains_key(&name) {
            versions.insert(name, None);
            removals.classes.extend((!old.properties.is_empty()).then_some(name));
        }
        if versions.contains_key(&name) {
            let unstored = old.properties.iter().filter(|(_, property)| !property.is_stored());
            removals.functions.extend(unstored.map(|(&it, _)| FunctionName::method(name, it)));
        }
    }
    if versions.is_empty() && links.is_empty() {
        return Ok((Change::default(), removals));
    }
    match program::restructure(vm, versions.into_iter().collect(), links) {
        Ok(change) => Ok((change, removals)),
        Err((error, _)) if error.stops_everything() => Err(error),
        Err((error, culprit)) => {
            let span = spans.iter().find(|(name, _)| *name == culprit).map(|(_, span)| *span);
            let error = error.at(Place::new(source, span.unwrap_or_default()));
            Err(Error::compile(error.diagnostics().to_vec()))
        }
    }
}

/// Returns those that are new. A struct among them has no fields until it gets its default.
fn install_globals(
    vm: &mut Runtime,
    globals: Vec<GlobalUse>,
    source: &Arc<Source>,
) -> Result<Vec<u32>> {
    let mut new_globals = Vec::new();
    for GlobalUse { name, global, declared_at } in globals {
        let (index, ty) = (global.index, global.ty);
        let is_new = !vm.program.globals().is_bound(name, index);
        let first =
            is_new.then(|| vm.heap.without_limit(|| Value::zero(ty, &vm.heap))).transpose()?;
        new_globals.extend(is_new.then_some(index));
        vm.program.globals_mut().bind(name, global, first);
        vm.program.globals_mut().add_user(index, source, declared_at);
    }
    Ok(new_globals)
}

fn class_from(vm: &mut Runtime, class: compile::Class, source: &Arc<Source>) -> Class {
    // A script may add properties to a native class, which keeps its own.
    program::has_namespace(vm, class.name);
    if vm.program.namespaces().is_native(class.name) {
        // Those that descend from it must be there to object to a change.
        program::define_builtin_classes(vm);
    }
    let old = vm.program.classes().get(class.name).filter(|old| old.native.is_some());
    let mut merged = old.map(|old| Class::clone(old)).unwrap_or_default();
    for compile::Property { name, ty, kind, mode, initial } in class.properties {
        let native = merged.properties.get(&name).filter(|old| old.is_native);
        let is_native = native.is_some();
        let kind = match kind {
            compile::PropertyKind::Plain => {
                native.map_or(PropertyKind::Plain, |it| it.kind.clone())
            }
            compile::PropertyKind::Lazy => PropertyKind::Lazy,
            compile::PropertyKind::Computed => PropertyKind::Computed,
            compile::PropertyKind::Callback => PropertyKind::Callback,
            compile::PropertyKind::Ripple(params) => PropertyKind::Ripple(params.into()),
        };
        merged.properties.insert(
            name,
            Property {
                ty,
                kind,
                mode,
                initial: installed(vm, initial),
                class: class.name,
                is_native,
            },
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
