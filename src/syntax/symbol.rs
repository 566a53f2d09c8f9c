//! Names, interned so that they compare and hash as small numbers.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Index;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Type;

/// A name in a [`Symbols`] table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Symbol(pub(crate) u32);

/// A map by name that iterates in insertion order, so that no hash order shows through.
pub type SymbolMap<T> = indexmap::IndexMap<Symbol, T, RandomState>;

/// What a name costs beside its text.
const NAME_BYTES: usize = 64;

/// Every name that a VM has met. Those of Tin and of the host are *pinned*. Those from scripts are
/// *transient*: the VM frees them once nothing refers to them, and their numbers are used again.
#[derive(Clone)]
pub struct Symbols {
    entries: Vec<Entry>,
    by_text: HashTable<Symbol>,
    hasher: RandomState,
    free: Vec<Symbol>,
    /// How many transient names there have been.
    births: u64,
    transient_bytes: usize,
}

#[derive(Clone, Default)]
struct Entry {
    text: Cow<'static, str>,
    /// Its number among the births. Zero if it is pinned or free.
    born: u64,
}

impl Symbols {
    /// The symbol of a name, which stays for good.
    pub fn intern(&mut self, name: &str) -> Symbol {
        let symbol = self.find(name).unwrap_or_else(|| self.add(name.to_owned().into(), 0));
        self.pin(symbol);
        symbol
    }

    /// The symbol of a name, which stays for as long as the VM finds it in use.
    pub fn intern_transient(&mut self, name: &str) -> Symbol {
        self.find(name).unwrap_or_else(|| {
            self.births += 1;
            self.transient_bytes += name.len() + NAME_BYTES;
            self.add(name.to_owned().into(), self.births)
        })
    }

    /// Keeps a name for good, for a holder that the VM does not search.
    pub fn pin(&mut self, symbol: Symbol) {
        let entry = &mut self.entries[symbol.0 as usize];
        if std::mem::take(&mut entry.born) != 0 {
            self.transient_bytes -= entry.text.len() + NAME_BYTES;
        }
    }

    /// Finds a name without adding it, so that text from a script takes no memory.
    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.by_text.find(self.hasher.hash_one(name), |&it| self[it] == *name).copied()
    }

    /// False for one that has been freed.
    pub fn contains(&self, symbol: Symbol) -> bool {
        let entry = self.entries.get(symbol.0 as usize);
        entry.is_some_and(|entry| symbol == sym::NONE || !entry.text.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.by_text.iter().map(|&symbol| &self[symbol])
    }

    #[inline]
    pub fn births(&self) -> u64 {
        self.births
    }

    pub fn transient_bytes(&self) -> usize {
        self.transient_bytes
    }

    /// Marks that keep only the pinned names, and those among the first `births`.
    pub fn marks(&self, births: u64) -> Marks {
        Marks(self.entries.iter().map(|entry| entry.born <= births).collect())
    }

    pub fn no_marks(&self) -> Marks {
        Marks(vec![false; self.entries.len()])
    }

    /// Frees the names that are not marked.
    pub fn sweep(&mut self, marks: &Marks) {
        self.by_text.retain(|symbol| marks.has(*symbol));
        for symbol in (0..self.entries.len() as u32).rev().map(Symbol).filter(|&it| !marks.has(it))
        {
            let entry = std::mem::take(&mut self.entries[symbol.0 as usize]);
            self.transient_bytes -= entry.text.len() + NAME_BYTES;
            self.free.push(symbol);
        }
    }

    fn add(&mut self, text: Cow<'static, str>, born: u64) -> Symbol {
        let Symbols { entries, by_text, hasher, free, .. } = self;
        let symbol = free.pop().unwrap_or_else(|| {
            entries.push(Entry::default());
            Symbol(entries.len() as u32 - 1)
        });
        entries[symbol.0 as usize] = Entry { text, born };
        let hash = |it: &Symbol| hasher.hash_one(&*entries[it.0 as usize].text);
        by_text.insert_unique(hash(&symbol), symbol, hash);
        symbol
    }
}

impl Default for Symbols {
    fn default() -> Symbols {
        let mut symbols = Symbols {
            entries: Vec::with_capacity(96),
            by_text: HashTable::with_capacity(96),
            hasher: RandomState::default(),
            free: Vec::new(),
            births: 0,
            transient_bytes: 0,
        };
        WELL_KNOWN.iter().for_each(|&name| _ = symbols.add(name.into(), 0));
        symbols
    }
}

impl Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.entries[symbol.0 as usize].text
    }
}

/// The names that have been found in use.
pub struct Marks(Vec<bool>);

impl Marks {
    pub fn add(&mut self, symbol: Symbol) {
        self.0[symbol.0 as usize] = true;
    }

    pub fn add_type(&mut self, ty: Type) {
        ty.struct_name().into_iter().for_each(|name| self.add(name));
    }

    pub fn has(&self, symbol: Symbol) -> bool {
        self.0[symbol.0 as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = Symbol> {
        (0..self.0.len() as u32).map(Symbol).filter(|&symbol| self.has(symbol))
    }

    pub fn has_all(&self) -> bool {
        !self.0.contains(&false)
    }
}

impl Extend<Symbol> for Marks {
    fn extend<T: IntoIterator<Item = Symbol>>(&mut self, symbols: T) {
        symbols.into_iter().for_each(|symbol| self.add(symbol));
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
