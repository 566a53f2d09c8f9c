//! The built-ins, described as a script's own definitions are.

use super::index::{Definition, Kind, Space};
use crate::compile::FunctionName;
use crate::syntax::{Span, Symbol, Type, sym};
use crate::vm::bytecode::BUILTIN_RIPPLES;
use crate::vm::stack::declaration;
use crate::vm::{Runtime, program};

pub fn definitions(vm: &mut Runtime) -> Vec<Definition> {
    // A VM makes each when it is first asked for.
    let library = vm.program.library();
    library.classes.keys().for_each(|class| _ = program::namespace_named(vm, class));
    library.globals.keys().for_each(|global| _ = program::global_named(vm, global));
    for (namespace, functions) in &library.functions {
        let namespace = Some(vm.symbols.intern(namespace)).filter(|&it| it != sym::NONE);
        for name in functions.keys() {
            let name = FunctionName { namespace, ..FunctionName::global(vm.symbols.intern(name)) };
            program::find_definition(vm, name);
        }
    }

    let define = |name, owner: Option<Symbol>, kind, ty, label, help: &str| {
        let (space, span) =
            (if owner.is_some() { Space::Part } else { Space::Top }, Span::default());
        Definition { name, space, kind, owner, ty, label, help: help.to_owned(), span, whole: span }
    };
    let variable = |name: Symbol, owner, kind, ty: Type| {
        define(name, owner, kind, ty, format!("{} {}", ty.name(&vm.symbols), &vm.symbols[name]), "")
    };
    let mut all = Vec::new();
    for native in vm.program.methods().natives() {
        let name = native.name;
        let label = declaration(name, &native.signature, &vm.symbols);
        all.push(define(
            name.name,
            name.namespace,
            Kind::Function,
            native.signature.result,
            label,
            &native.help,
        ));
    }
    for (name, class) in vm.program.classes().iter() {
        let help = class.native.as_ref().map_or("", |native| &native.help);
        all.push(define(
            name,
            None,
            Kind::Class,
            Type::Object,
            format!("class {}", &vm.symbols[name]),
            help,
        ));
        all.extend(
            class
                .properties
                .iter()
                .map(|(&member, it)| variable(member, Some(name), Kind::Variable, it.ty)),
        );
    }
    let constants = vm
        .program
        .globals()
        .iter()
        .map(|(name, info)| (name, info.global.ty))
        .chain([(sym::PI, Type::Float)]);
    all.extend(constants.map(|(name, ty)| variable(name, None, Kind::Constant, ty)));
    all.extend(
        [sym::X, sym::Y, sym::Z]
            .map(|axis| variable(axis, Some(sym::VECTOR), Kind::Variable, Type::Float)),
    );
    let label = "vector3f(float x, float y, float z)".to_owned();
    all.push(define(sym::VECTOR, None, Kind::Function, Type::Vector, label, "Makes a vector."));
    all.extend(
        BUILTIN_RIPPLES
            .map(|it| variable(it, Some(sym::SCRIPT_OBJECT), Kind::Variable, Type::Ripple)),
    );
    all
}
