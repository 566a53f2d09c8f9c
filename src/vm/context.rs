//! How the VM answers the questions of the layers beneath it.

use super::{Runtime, program};
use crate::compile::{FunctionName, Global, Scope};
use crate::syntax::{Symbol, Symbols, sym};
use crate::value::{self, Context, Handle, Heap, Result, Str, Value, fail};

impl Context for Runtime {
    fn heap(&self) -> &Heap {
        &self.heap
    }

    fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    fn is_alive(&self, object: Handle) -> bool {
        self.store.is_alive(object)
    }

    fn object_with_id(&self, id: i32) -> Handle {
        self.store.with_id(id)
    }

    fn is_callable(&self, name: Symbol, object: Handle) -> bool {
        match object.is_null() {
            true => name != sym::NONE && self.has_function(name),
            false => program::has_method(self, object, &self.symbols[name]),
        }
    }

    fn function_named(&mut self, name: &str) -> Result<Symbol> {
        match program::is_defined(self, "", name) {
            true => Ok(self.symbols.intern(name)),
            false => Err(program::unknown_function(self, name)),
        }
    }
}

impl Scope for Runtime {
    fn intern(&mut self, name: &str) -> Symbol {
        self.symbols.intern_transient(name)
    }

    fn global(&mut self, name: Symbol) -> Option<Global> {
        program::find_global(self, name)
            .map(|index| self.program.globals().info(index).global.clone())
    }

    fn reserve_global(&mut self) -> u32 {
        self.program.globals_mut().reserve()
    }

    fn has_function(&self, name: Symbol) -> bool {
        self.program.methods().get(FunctionName::global(name)).is_some()
            || self.program.library().function("", &self.symbols[name]).is_some()
    }

    fn is_struct(&self, name: Symbol) -> bool {
        self.program.classes().layout(name).is_some()
    }

    fn known_names(&self) -> Vec<String> {
        program::global_names(self)
            .chain(program::function_names(self, ""))
            .map(str::to_owned)
            .collect()
    }

    fn other_user(&self, global: u32, file: &str) -> Option<String> {
        self.program.globals().info(global).users.iter().find(|user| *user != file).cloned()
    }
}

impl Runtime {
    /// Converts a value and, if it is a container, copies it: what every store does.
    #[inline]
    pub(crate) fn storable(&mut self, value: Value, ty: crate::syntax::Type) -> Result<Value> {
        value::owned(value::convert(value, ty, self)?, &self.heap)
    }

    pub(crate) fn text(&self, text: &str) -> Result<Value> {
        Str::new(text, &self.heap).map(Value::String)
    }
}

/// Enough of a context to print a constant.
pub struct Names<'a> {
    pub symbols: &'a Symbols,
    pub heap: Heap,
}

impl Context for Names<'_> {
    fn heap(&self) -> &Heap {
        &self.heap
    }

    fn symbols(&self) -> &Symbols {
        self.symbols
    }

    fn is_alive(&self, _: Handle) -> bool {
        false
    }

    fn object_with_id(&self, _: i32) -> Handle {
        Handle::NULL
    }

    fn is_callable(&self, _: Symbol, _: Handle) -> bool {
        false
    }

    fn function_named(&mut self, name: &str) -> Result<Symbol> {
        fail!("`{name}` is not a constant")
    }
}
