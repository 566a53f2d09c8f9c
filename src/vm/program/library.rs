//! The built-ins, described once for the whole process.
//!
//! A VM makes its own copy of an entry when a script first names it, so a new VM costs nothing
//! for the hundreds that it never uses.

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use crate::syntax::{Symbol, Symbols};
use crate::value::{Heap, Result};
use crate::vm::Runtime;
use crate::vm::stack::Native;

pub type MakeNative = Box<dyn Fn(&mut Symbols, &Heap) -> Result<Native> + Send + Sync>;
/// Defines the class or the global with this name.
pub type Define = fn(&mut Runtime, Symbol) -> Result<()>;

type ByName<T> = IndexMap<&'static str, T, FixedState>;

#[derive(Default)]
pub struct Library {
    /// By namespace, which is empty for global functions, and then by name.
    pub functions: ByName<ByName<MakeNative>>,
    pub classes: ByName<Define>,
    pub globals: IndexMap<String, Define, FixedState>,
    /// The sources under `std/`.
    pub files: ByName<&'static str>,
}

impl Library {
    pub fn function(&self, namespace: &str, name: &str) -> Option<&MakeNative> {
        self.functions.get(namespace)?.get(name)
    }

    pub fn function_names(&self, namespace: &str) -> impl Iterator<Item = &'static str> + use<'_> {
        self.functions.get(namespace).into_iter().flat_map(|functions| functions.keys().copied())
    }
}
