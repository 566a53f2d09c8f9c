//! Global variables.

use std::rc::Rc;

use super::{Accessor, Vm};
use crate::compile::{Global, Initial, Op};
use crate::syntax::{Place, Symbol, SymbolMap, Type, did_you_mean};
use crate::value::{self, Handle, Result, Value, fail};

#[derive(Default)]
pub struct Globals {
    /// By index. Code refers to a global by its index, which is never given to another.
    pub values: Vec<Value>,
    infos: Vec<GlobalInfo>,
    by_name: SymbolMap<u32>,
    /// Indices that a compilation may take, and how many the present one has.
    spare: Vec<u32>,
    spare_taken: usize,
    /// Variables whose names a reload has given to new ones.
    orphans: Vec<u32>,
}

pub struct GlobalInfo {
    pub global: Global,
    /// For one that lives in the host's memory.
    pub accessor: Option<Rc<dyn Accessor>>,
    /// Whether an array has had its first size.
    pub is_sized: bool,
    /// Whether typed code has the value of this constant built in.
    pub is_inlined: bool,
    /// The files that name it.
    pub users: Vec<String>,
    pub declared_at: Option<Place>,
}

impl Globals {
    pub fn info(&self, index: u32) -> &GlobalInfo {
        &self.infos[index as usize]
    }

    pub fn info_mut(&mut self, index: u32) -> &mut GlobalInfo {
        &mut self.infos[index as usize]
    }

    pub fn named(&self, name: Symbol) -> Option<&GlobalInfo> {
        self.by_name.get(&name).map(|&index| self.info(index))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Symbol, &GlobalInfo)> {
        self.by_name.iter().map(|(&name, &index)| (name, self.info(index)))
    }

    pub fn infos_mut(&mut self) -> impl Iterator<Item = &mut GlobalInfo> {
        self.infos.iter_mut()
    }

    /// Frees the indices that a failed compilation took.
    pub fn start_compilation(&mut self) {
        self.spare_taken = 0;
    }

    pub fn reserve(&mut self) -> u32 {
        if self.spare_taken == self.spare.len() {
            let index = self.push();
            self.spare.push(index);
        }
        self.spare_taken += 1;
        self.spare[self.spare_taken - 1]
    }

    /// Keeps the indices that the present compilation took.
    pub fn commit(&mut self) {
        self.spare.drain(..std::mem::take(&mut self.spare_taken));
    }

    /// Gives a name to an index. True if the variable is new.
    pub fn bind(&mut self, name: Symbol, global: Global) -> bool {
        let index = global.index;
        self.info_mut(index).global = global;
        let old = self.by_name.insert(name, index);
        self.orphans.extend(old.filter(|&old| old != index));
        old != Some(index)
    }

    fn push(&mut self) -> u32 {
        let index = self.values.len() as u32;
        self.values.push(Value::Void);
        self.infos.push(GlobalInfo {
            global: Global {
                index,
                ty: Type::Void,
                is_const: false,
                is_builtin: false,
                value: None,
            },
            accessor: None,
            is_sized: false,
            is_inlined: false,
            users: Vec::new(),
            declared_at: None,
        });
        index
    }
}

impl Vm {
    /// Empties the replaced variables that no code names any more.
    pub(super) fn free_orphaned_globals(&mut self) {
        if self.globals.orphans.is_empty() {
            return;
        }
        let properties = self.classes.iter().flat_map(|(_, class)| class.properties.values());
        let initializers = properties.filter_map(|it| {
            if let Initial::Method(method) = &it.initial { Some(&**method) } else { None }
        });
        let running = self.all_fibers().flat_map(|fiber| fiber.calls()).map(|call| call.function);
        let functions =
            self.methods.scripts.values().map(|it| &**it).chain(initializers).chain(running);
        let named = functions.flat_map(|function| &function.code.ops).filter_map(|op| match *op {
            Op::GetGlobal { global, .. }
            | Op::SetGlobal { global, .. }
            | Op::SizeGlobal { global, .. } => Some(global),
            _ => None,
        });
        let named: foldhash::HashSet<u32> = named.collect();
        for orphan in self.globals.orphans.extract_if(.., |orphan| !named.contains(orphan)) {
            self.globals.values[orphan as usize] = Value::Void;
        }
    }

    pub(crate) fn find_global(&mut self, name: Symbol) -> Option<u32> {
        if !self.globals.by_name.contains_key(&name) {
            let define = self.library.globals.get(&self.symbols[name])?;
            define(self, name).ok()?;
            let index = *self.globals.by_name.get(&name)?;
            self.globals.info_mut(index).global.is_builtin = true;
        }
        self.globals.by_name.get(&name).copied()
    }

    /// The global with this name, or the error that there is none.
    pub(crate) fn global_named(&mut self, name: &str) -> Result<u32> {
        let is_builtin = self.library.globals.contains_key(name);
        let symbol =
            if is_builtin { Some(self.symbols.intern(name)) } else { self.symbols.find(name) };
        match symbol.and_then(|symbol| self.find_global(symbol)) {
            Some(index) => Ok(index),
            None => fail!("unknown global `{name}`{}", did_you_mean(name, self.global_names())),
        }
    }

    /// The same, with an error for one that is `const`.
    pub(crate) fn changeable_global(&mut self, name: &str) -> Result<u32> {
        let index = self.global_named(name)?;
        if self.globals.info(index).global.is_const {
            fail!("cannot change `{name}`: it is const");
        }
        Ok(index)
    }

    pub(crate) fn global_names(&self) -> impl Iterator<Item = &str> {
        let own = self.globals.by_name.keys().map(|&name| &self.symbols[name]);
        own.chain(self.library.globals.keys().map(String::as_str))
    }

    /// Adds a global of the host's or the library's. It may replace a built-in, but no other.
    pub(crate) fn add_global(&mut self, name: Symbol, ty: Type, is_const: bool) -> Result<u32> {
        let existing = self.globals.by_name.get(&name);
        if existing.is_some_and(|&index| !self.globals.info(index).global.is_builtin) {
            fail!("there is already a global named `{}`", &self.symbols[name]);
        }
        let index = self.globals.push();
        self.globals.bind(name, Global { index, ty, is_const, is_builtin: false, value: None });
        self.globals.info_mut(index).users.push("the host".to_owned());
        Ok(index)
    }

    pub(crate) fn add_constant(&mut self, name: Symbol, value: Value) -> Result<()> {
        let index = self.add_global(name, value.ty(), true)?;
        self.globals.info_mut(index).global.value = Some(value.clone());
        self.globals.values[index as usize] = value;
        Ok(())
    }

    #[inline]
    pub(crate) fn read_global(&mut self, index: u32) -> Result<Value> {
        match self.globals.info(index).accessor.clone() {
            Some(accessor) => accessor.get(self, Handle::NULL),
            None => Ok(self.globals.values[index as usize].clone()),
        }
    }

    pub(crate) fn write_global(&mut self, index: u32, value: Value) -> Result<()> {
        let value = self.storable(value, self.globals.info(index).global.ty)?;
        let info = self.globals.info_mut(index);
        info.is_sized = true;
        if let Some(accessor) = info.accessor.clone() {
            return accessor.set(self, Handle::NULL, value);
        }
        if info.is_inlined && !value::is_identical(&self.globals.values[index as usize], &value) {
            self.drop_typed_code();
        }
        value::assign(&mut self.globals.values[index as usize], value)
    }
}
