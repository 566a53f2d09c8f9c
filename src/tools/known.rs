//! The names that scripts may use without a warning.

use foldhash::HashSet;

use super::analysis::{call_of, declared_members, text_of};
use crate::syntax::ast::{Ast, ClassKind};
use crate::syntax::{Symbol, Symbols, Type};
use crate::vm::bytecode::BUILTIN_RIPPLES;
use crate::vm::{Runtime, program};

/// The names that are defined anywhere, by kind.
#[derive(Default)]
pub struct Known {
    pub functions: HashSet<String>,
    pub methods: HashSet<String>,
    pub members: HashSet<String>,
    pub classes: HashSet<String>,
    /// Names that a script asks about or links by text, and so knows may not be there.
    pub mentioned: HashSet<String>,
}

impl Known {
    pub fn add_builtins(&mut self, vm: &mut Runtime) {
        for class in vm.program.library().classes.keys() {
            program::namespace_named(vm, class);
        }
        let text = |name: Symbol| vm.symbols[name].to_owned();
        self.functions.extend(program::function_names(vm, "").map(str::to_owned));
        let builtin_methods =
            vm.program.library().functions.iter().filter(|(namespace, _)| !namespace.is_empty());
        self.methods.extend(
            builtin_methods.flat_map(|(_, methods)| methods.keys()).map(|&name| name.to_owned()),
        );
        self.classes.extend(program::namespace_names(vm).map(str::to_owned));
        self.members.extend(
            vm.program
                .classes()
                .iter()
                .flat_map(|(_, class)| class.properties.keys())
                .chain(&BUILTIN_RIPPLES)
                .map(|&it| text(it)),
        );
    }

    pub fn add_file(&mut self, ast: &Ast, symbols: &Symbols) {
        let text = |name: Symbol| symbols[name].to_owned();
        for function in &ast.functions {
            let names =
                if function.namespace.is_some() { &mut self.methods } else { &mut self.functions };
            names.insert(text(function.name.symbol));
            self.classes.extend(
                function.namespace.iter().chain(&function.parents).map(|it| text(it.symbol)),
            );
            let holders = function.params.iter().chain(&function.locals);
            self.mentioned.extend(
                holders.filter(|it| it.ty.ty == Type::Function).map(|it| text(it.name.symbol)),
            );
        }
        self.mentioned.extend(
            ast.globals
                .iter()
                .filter(|it| it.ty.ty == Type::Function)
                .map(|it| text(it.name.symbol)),
        );
        for class in &ast.classes {
            let names = if class.kind == ClassKind::Struct {
                &mut self.functions
            } else {
                &mut self.classes
            };
            names.insert(text(class.name.symbol));
            self.members.extend(class.properties.iter().map(|it| text(it.variable.name.symbol)));
        }
        self.members.extend(declared_members(ast).map(|(name, _)| text(name.symbol)));
        let asks = [
            "IsFunction",
            "IsMethod",
            "HasMethod",
            "HasMember",
            "ObjectHasMethod",
            "IsNamespace",
            "LinkNamespaces",
        ];
        let questions = ast
            .exprs()
            .iter()
            .filter_map(|it| call_of(ast, it.kind))
            .filter(|(it, _)| asks.contains(&&symbols[it.symbol]));
        self.mentioned.extend(
            questions
                .flat_map(|(_, args)| args)
                .filter_map(|&arg| text_of(ast, arg))
                .map(str::to_owned),
        );
    }

    pub fn add(&mut self, other: &Known) {
        self.functions.extend(other.functions.iter().cloned());
        self.methods.extend(other.methods.iter().cloned());
        self.members.extend(other.members.iter().cloned());
        self.classes.extend(other.classes.iter().cloned());
        self.mentioned.extend(other.mentioned.iter().cloned());
    }
}
