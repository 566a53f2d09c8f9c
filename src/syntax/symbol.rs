//! Names, interned so that they compare and hash as small numbers.

use std::borrow::Cow;
use std::ops::Index;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

/// A name in a [`Symbols`] table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Symbol(pub(crate) u32);

/// A map by name that iterates in insertion order, so that no hash order shows through.
pub type SymbolMap<T> = indexmap::IndexMap<Symbol, T, RandomState>;

/// Every name that a VM has met.
#[derive(Clone)]
pub struct Symbols(IndexSet<Cow<'static, str>, RandomState>);

impl Symbols {
    pub fn intern(&mut self, name: &str) -> Symbol {
        self.find(name)
            .unwrap_or_else(|| Symbol(self.0.insert_full(Cow::Owned(name.to_owned())).0 as u32))
    }

    /// Finds a name without adding it, so that text from a script takes no memory.
    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.0.get_index_of(name).map(|index| Symbol(index as u32))
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|name| &**name)
    }
}

impl Default for Symbols {
    fn default() -> Symbols {
        let mut names = IndexSet::with_capacity_and_hasher(96, RandomState::default());
        names.extend(WELL_KNOWN.iter().map(|&name| Cow::Borrowed(name)));
        Symbols(names)
    }
}

impl Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.0[symbol.0 as usize]
    }
}

macro_rules! well_known {
    ($($constant:ident = $name:literal,)*) => {
        const WELL_KNOWN: &[&str] = &[$($name),*];

        /// The names that the language itself gives a meaning. They are the same in every table.
        pub mod sym {
            use super::Symbol;

            #[expect(non_camel_case_types, clippy::upper_case_acronyms)]
            enum Position { $($constant),* }
            $(pub const $constant: Symbol = Symbol(Position::$constant as u32);)*
        }
    };
}

well_known! {
    NONE = "",
    X = "x",
    Y = "y",
    Z = "z",
    PI = "pi",
    SELF = "self",
    ON_CREATE = "OnCreate",
    ON_DESTROY = "OnDestroy",
    ON_ADD = "OnAdd",
    ON_REMOVE = "OnRemove",
    ON_LOAD = "OnLoad",
    ON_COLLISION = "OnCollision",
    CHANGED = "Changed",
    CHILD_ADDED = "ChildAdded",
    CHILD_REMOVED = "ChildRemoved",
    DESTROYING = "Destroying",
    SCRIPT_OBJECT = "CScriptObject",
    OBJECT_SET = "CObjectSet",
    OBJECT_GROUP = "CObjectGroup",
    GROUP_ITERATOR = "CGroupIterator",
    WORLD = "CWorld",
    STRING = "string",
    ARRAY = "array",
    TABLE = "hashtable",
    VECTOR = "vector3f",
    RIPPLE = "ripple",
    INCLUDE = "Include",
    LINK_NAMESPACES = "LinkNamespaces",
}
