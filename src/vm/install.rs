//! Putting a compiled source's definitions in force.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;

use super::migration::MemberEdit;
use super::{Callable, Class, Function, Mode, Property, PropertyKind, Role, Vm};
use crate::compile::{self, Code, GlobalUse, Initial, Unit};
use crate::syntax::ast::ClassKind;
use crate::syntax::{Diagnostic, Place, Source, Symbol, Type};
use crate::value::{Error, Field, Layout, Result, RippleScope, Value};

impl Vm {
    /// Returns the top level, still to be run. If a link or a class is refused, nothing changes.
    pub(crate) fn install(
        &mut self,
        unit: Unit,
        source: &Arc<Source>,
        mode: Mode,
        warnings: &[Diagnostic],
    ) -> Result<Code> {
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
            || !(functions.is_empty()
                && links.is_empty()
                && classes.is_empty()
                && ripples.is_empty());
        let mut spans: Vec<_> = links.iter().map(|it| (it.child, it.span)).collect();
        spans.extend(classes.iter().map(|class| (class.name, class.span)));
        let mut new_classes: Vec<_> =
            classes.into_iter().map(|it| (it.name, Some(self.class_from(it, source)))).collect();
        if is_reload {
            let declared: HashSet<Symbol> = new_classes.iter().map(|(name, _)| *name).collect();
            let is_removed = |(name, class): &(Symbol, &Rc<Class>)| {
                let is_own =
                    class.declared_at.as_ref().is_some_and(|place| place.file() == source.name());
                is_own
                    && !declared.contains(name)
                    && class.native.is_none()
                    && class.layout.is_none()
            };
            new_classes
                .extend(self.classes.iter().filter(is_removed).map(|(name, _)| (name, None)));
        }
        let change = match spans.is_empty() && new_classes.is_empty() {
            true => Default::default(),
            false => self.restructure(new_classes, &links).map_err(|(error, culprit)| {
                let span = spans.iter().find(|(name, _)| *name == culprit).map(|(_, span)| *span);
                Error::compile(
                    error.at(Place::new(source, span.unwrap_or_default())).diagnostics().to_vec(),
                )
            })?,
        };

        warnings.iter().for_each(|warning| self.emit(warning));
        self.note_loaded(source);
        self.globals.commit();
        if is_reload {
            self.remove_functions_of(source, &functions);
            self.files.earlier_declarations.insert(source.name().to_owned(), earlier_declarations);
        }
        for code in functions {
            code.name.namespace.map(|namespace| self.add_namespace(namespace)).transpose()?;
            if let Some(old) = self.methods.scripts.insert(code.name, Function::defined(code)) {
                self.methods.retire(Callable::Script(old));
            }
        }
        self.classes.listed.extend(
            links.into_iter().filter(|link| link.is_listed).map(|link| (link.child, link.parents)),
        );
        for requirement in interfaces {
            self.interfaces.retain(|old| {
                (old.interface, old.method) != (requirement.interface, requirement.method)
            });
            self.interfaces.push(requirement);
        }
        for &name in change.structs.keys() {
            let constructor = Vm::struct_constructor(name);
            self.methods.natives.insert(constructor.name, Rc::new(constructor));
        }
        if defines {
            self.redefined();
        }
        let structs = self.install_globals(globals, source, is_reload)?;
        self.free_orphaned_globals();
        for (name, params) in ripples {
            self.ripples.declared.insert(name, params.into());
            if let Some(global) = self.find_global(name) {
                self.write_global(global, Value::Ripple(name, RippleScope::Standard.pack()))?;
            }
        }
        if matches!(mode, Mode::Check) {
            return Ok(main);
        }
        if defines {
            self.migrate(change, migrations.into_iter().map(MemberEdit::from).collect())?;
        }
        // A struct's defaults may call the file's functions and read its other globals.
        for (global, ty) in structs {
            let value = self.default_value(ty)?;
            self.write_global(global, value)?;
        }
        Ok(main)
    }

    fn remove_functions_of(&mut self, source: &Source, kept: &[Code]) {
        let kept: HashSet<_> = kept.iter().map(|code| code.name).collect();
        let is_removed = |name: &_, old: &mut Rc<Function>| {
            old.code.source.name() == source.name() && !kept.contains(name)
        };
        let removed: Vec<_> = self.methods.scripts.extract_if(.., is_removed).collect();
        removed.into_iter().for_each(|(_, old)| self.methods.retire(Callable::Script(old)));
    }

    /// Returns the new globals that hold structs, which still need their defaults.
    fn install_globals(
        &mut self,
        globals: Vec<GlobalUse>,
        source: &Arc<Source>,
        is_reload: bool,
    ) -> Result<Vec<(u32, Type)>> {
        if is_reload {
            self.globals
                .infos_mut()
                .for_each(|info| info.users.retain(|user| user != source.name()));
        }
        let mut structs = Vec::new();
        for GlobalUse { name, global, declared_at } in globals {
            let (index, ty) = (global.index, global.ty);
            if self.globals.bind(name, global) {
                let heap = self.heap.clone();
                self.globals.values[index as usize] =
                    heap.without_limit(|| self.blank_value(ty))?;
                structs.extend(matches!(ty, Type::Struct(_)).then_some((index, ty)));
            }
            let info = self.globals.info_mut(index);
            if let Some(span) = declared_at
                .filter(|_| info.declared_at.as_ref().is_none_or(|it| it.file() == source.name()))
            {
                info.declared_at = Some(Place::new(source, span));
            }
            if source.is_file() && info.users.iter().all(|user| user != source.name()) {
                info.users.push(source.name().to_owned());
            }
        }
        Ok(structs)
    }

    fn class_from(&mut self, class: compile::Class, source: &Arc<Source>) -> Class {
        // A script may add properties to a native class, which keeps its own.
        self.has_namespace(class.name);
        let old = self.classes.get(class.name).filter(|old| old.native.is_some());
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
                Property { ty, kind, mode, initial: installed(initial), class: class.name },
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
}

pub fn installed(initial: Initial<Code>) -> Initial<Rc<Function>> {
    match initial {
        Initial::Zero => Initial::Zero,
        Initial::Constant(constant) => Initial::Constant(constant),
        Initial::Method(code) => Initial::Method(Function::new(code, Role::Getter, Vec::new())),
    }
}
