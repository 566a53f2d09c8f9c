//! The host's registrations as Tin source, for `tin check` and the language server.

use std::fmt::Write;

use super::registering::HelpTexts;
use crate::compile::Signature;
use crate::syntax::{Symbol, Type};
use crate::vm::Vm;
use crate::vm::program::PropertyKind;
use crate::vm::stack::{declaration, literal};

/// Marks a function whose `...` a script cannot write.
pub const VARIADIC_NOTE: &str = "It takes any number of further arguments.";

impl Vm {
    /// Everything that the host has registered, as a Tin file whose functions have empty bodies.
    /// Saved with a name that ends in `.d.tin`, in the scripts' folder or one above it, it tells
    /// `tin check` and editors what the host provides.
    pub fn declarations(&mut self) -> String {
        self.with_infallible(|vm| {
            let help = vm.extension::<HelpTexts>().0.clone();
            let mut text =
                String::from("// What the host provides. Written by the host, and never run.\n");
            for (name, info) in
                vm.program.globals().iter().filter(|(name, _)| help.contains_key(&(None, *name)))
            {
                let (ty, text_name) = (info.global.ty.name(&vm.symbols), &vm.symbols[name]);
                text += &doc("", &help[&(None, name)]);
                match &info.global.value {
                    Some(value) => {
                        _ = writeln!(
                            text,
                            "const {ty} {text_name} = {};",
                            literal(value, &vm.symbols)
                        )
                    }
                    None => _ = writeln!(text, "{ty} {text_name};"),
                }
            }
            for (class, definition) in vm.program.classes().iter() {
                let is_hosts = definition.native.is_some()
                    && !vm.program.library().classes.contains_key(&vm.symbols[class]);
                let properties: Vec<_> = definition
                    .properties
                    .iter()
                    .filter_map(|(&name, it)| Some((name, it, help.get(&(Some(class), name))?)))
                    .collect();
                if !is_hosts && properties.is_empty() {
                    continue;
                }
                text += &doc("", definition.native.as_ref().map_or("", |native| &native.help));
                let parent = vm
                    .program
                    .namespaces()
                    .parents(class)
                    .first()
                    .filter(|_| is_hosts)
                    .map(|&it| format!(" : {}", &vm.symbols[it]));
                _ = writeln!(
                    text,
                    "class {}{}\n{{",
                    &vm.symbols[class],
                    parent.unwrap_or_default()
                );
                for (name, property, help) in properties
                    .into_iter()
                    .filter(|(_, it, _)| !matches!(it.kind, PropertyKind::Ripple(_)))
                {
                    let line = format!(
                        "{} {} {};",
                        property.mode.keyword(),
                        property.ty.name(&vm.symbols),
                        &vm.symbols[name]
                    );
                    _ = writeln!(text, "{}    {}", &doc("    ", help)[1..], line.trim());
                }
                text += "}\n";
            }
            let is_hosts = |name: Symbol, namespace: Option<Symbol>| {
                vm.program
                    .library()
                    .function(&vm.symbols[namespace.unwrap_or_default()], &vm.symbols[name])
                    .is_none()
                    && vm.program.classes().layout(name).is_none()
            };
            for native in vm
                .program
                .methods()
                .natives()
                .filter(|it| is_hosts(it.name.name, it.name.namespace))
            {
                let help = format!(
                    "{}\n{}",
                    native.help,
                    if native.signature.is_variadic { VARIADIC_NOTE } else { "" }
                );
                let line = declaration(native.name, &writable(&native.signature), &vm.symbols);
                _ = writeln!(text, "{}{line} {{}}", doc("", &help));
            }
            text
        })
    }
}

/// A blank line, and then the help text as `///` lines.
fn doc(indent: &str, help: &str) -> String {
    help.trim().lines().fold(String::from("\n"), |text, line| format!("{text}{indent}/// {line}\n"))
}

/// A script cannot write that a parameter takes anything, but everything converts to a string.
fn writable(signature: &Signature) -> Signature {
    let written = |ty| if ty == Type::Any { Type::String } else { ty };
    let mut signature =
        Signature { is_variadic: false, result: written(signature.result), ..signature.clone() };
    signature.params.iter_mut().for_each(|param| param.ty = written(param.ty));
    signature
}
