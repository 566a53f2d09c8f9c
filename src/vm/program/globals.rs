//! Global variables.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::classes::Accessor;
use crate::compile::Global;
use crate::syntax::{Place, Source, Span, Symbol, SymbolMap, Type, did_you_mean};
use crate::value::{self, Handle, Result, Value, fail};
use crate::vm::Runtime;

#[derive(Clone, Default)]
pub struct Globals {
    /// By index. Code refers to a global by its index, which is never given to another.
    /// Each has its declared type, unless it lives in the host's memory or no code names it.
    values: Vec<Value>,
    infos: Vec<GlobalInfo>,
    by_name: SymbolMap<u32>,
    /// Indices that a compilation may take, and how many the present one has.
    spare: Vec<u32>,
    spare_taken: usize,
    /// Variables whose names a reload has given to new ones.
    orphans: Vec<u32>,
}

#[derive(Clone)]
pub struct GlobalInfo {
    pub global: Global,
    /// Whether the host or the library has made it.
    is_native: bool,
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

    fn info_mut(&mut self, index: u32) -> &mut GlobalInfo {
        &mut self.infos[index as usize]
    }

    pub fn named(&self, name: Symbol) -> Option<&GlobalInfo> {
        self.by_name.get(&name).map(|&index| self.info(index))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Symbol, &GlobalInfo)> {
        self.by_name.iter().map(|(&name, &index)| (name, self.info(index)))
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
            is_native: false,
            accessor: None,
            is_sized: false,
            is_inlined: false,
            users: Vec::new(),
            declared_at: None,
        });
        index
    }

    #[cfg(feature = "jit")]
    pub(super) const VALUES: usize = std::mem::offset_of!(Globals, values);

    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// For typed code, which writes only values of the declared types.
    #[inline(always)]
    pub fn values_pointer(&mut self) -> *mut Value {
        self.values.as_mut_ptr()
    }

    /// Whether a name stands for this very variable already.
    pub fn is_bound(&self, name: Symbol, index: u32) -> bool {
        self.by_name.get(&name) == Some(&index)
    }

    /// Gives a name to a variable. One that is new needs a `first` value.
    pub fn bind(&mut self, name: Symbol, global: Global, first: Option<Value>) {
        let (index, info) = (global.index, &mut self.infos[global.index as usize]);
        let value = &mut self.values[index as usize];
        assert!(first.is_none() || info.global.ty == Type::Void, "a variable is made only once");
        first.into_iter().for_each(|first| *value = first);
        assert!(value.ty() == global.ty || info.accessor.is_some(), "a variable keeps its type");
        info.global = global;
        let old = self.by_name.insert(name, index);
        self.orphans.extend(old.filter(|&old| old != index));
    }

    /// Records that a source names a variable and, if there is a span, declares it there.
    pub fn add_user(&mut self, index: u32, source: &Arc<Source>, declaration: Option<Span>) {
        let info = self.info_mut(index);
        let is_own = info.declared_at.as_ref().is_none_or(|it| it.file() == source.name());
        if let Some(span) = declaration.filter(|_| is_own) {
            info.declared_at = Some(Place::new(source, span));
        }
        if source.is_file() && info.users.iter().all(|user| user != source.name()) {
            info.users.push(source.name().to_owned());
        }
    }

    pub fn remove_user(&mut self, file: &str) {
        self.infos.iter_mut().for_each(|info| info.users.retain(|user| user != file));
    }

    pub fn mark_sized(&mut self, index: u32) {
        self.info_mut(index).is_sized = true;
    }

    /// The value of a constant, for typed code to have built in. Changing it then drops that code.
    pub fn inline(&mut self, index: u32) -> Value {
        self.info_mut(index).is_inlined = true;
        self.values[index as usize].clone()
    }

    pub fn forget_inlined(&mut self) {
        self.infos.iter_mut().for_each(|info| info.is_inlined = false);
    }

    /// Takes over the variables that a later version has made. Code that names them may still be
    /// running, so those of scripts stay as orphans.
    pub(super) fn keep_variables_of(&mut self, later: Globals) {
        self.spare.clear();
        self.spare_taken = 0;
        let named = later.by_name.into_iter().map(|(name, index)| (index, name));
        let names: HashMap<u32, Symbol> = named.collect();
        for (index, (info, value)) in (0..).zip(later.infos.into_iter().zip(later.values)) {
            if index as usize == self.infos.len() {
                self.push();
            }
            if self.info(index).global.ty != Type::Void {
                continue;
            }
            match names.get(&index) {
                _ if info.global.ty == Type::Void => self.spare.push(index),
                Some(&name) if info.is_native => _ = self.by_name.insert(name, index),
                _ => self.orphans.push(index),
            }
            (self.infos[index as usize], self.values[index as usize]) = (info, value);
        }
    }
}

/// Empties the replaced variables that no code names any more.
pub fn free_orphaned_globals(vm: &mut Runtime) {
    let Globals { orphans, values, .. } = &mut vm.program.globals;
    if orphans.is_empty() {
        return;
    }
    let named: HashSet<u32> = vm.stack.functions().flat_map(|it| it.code.globals()).collect();
    for orphan in orphans.extract_if(.., |orphan| !named.contains(orphan)) {
        values[orphan as usize] = Value::Void;
    }
}

pub fn find_global(vm: &mut Runtime, name: Symbol) -> Option<u32> {
    if !vm.program.globals.by_name.contains_key(&name) {
        let define = vm.program.library.globals.get(&vm.symbols[name])?;
        define(vm, name).ok()?;
        let index = *vm.program.globals.by_name.get(&name)?;
        vm.program.globals.info_mut(index).global.is_builtin = true;
    }
    vm.program.globals.by_name.get(&name).copied()
}

/// The global with this name, or the error that there is none.
pub fn global_named(vm: &mut Runtime, name: &str) -> Result<u32> {
    let is_builtin = vm.program.library.globals.contains_key(name);
    let symbol = if is_builtin { Some(vm.symbols.intern(name)) } else { vm.symbols.find(name) };
    match symbol.and_then(|symbol| find_global(vm, symbol)) {
        Some(index) => Ok(index),
        None => fail!("unknown global `{name}`{}", did_you_mean(name, global_names(vm))),
    }
}

/// The same, with an error for one that is `const`.
pub fn changeable_global(vm: &mut Runtime, name: &str) -> Result<u32> {
    let index = global_named(vm, name)?;
    if vm.program.globals.info(index).global.is_const {
        fail!("cannot change `{name}`: it is const");
    }
    Ok(index)
}

pub fn global_names(vm: &Runtime) -> impl Iterator<Item = &str> {
    let own = vm.program.globals.by_name.keys().map(|&name| &vm.symbols[name]);
    own.chain(vm.program.library.globals.keys().map(String::as_str))
}

/// What a global of the host's or the library's holds.
pub enum NativeGlobal {
    Constant(Value),
    /// A fixed array in the host's memory.
    Array(Value),
    /// A value of this type that the host keeps.
    Behind {
        ty: Type,
        is_const: bool,
        accessor: Rc<dyn Accessor>,
    },
}

/// Adds a global of the host's or the library's. It may replace a built-in, but no other.
pub fn add_global(vm: &mut Runtime, name: Symbol, contents: NativeGlobal) -> Result<()> {
    let globals = &mut vm.program.globals;
    if globals.named(name).is_some_and(|existing| !existing.global.is_builtin) {
        fail!("there is already a global named `{}`", &vm.symbols[name]);
    }
    let index = globals.push();
    let (ty, is_const, first, accessor) = match contents {
        NativeGlobal::Constant(value) => (value.ty(), true, Some(value), None),
        NativeGlobal::Array(array) => (array.ty(), false, Some(array), None),
        NativeGlobal::Behind { ty, is_const, accessor } => (ty, is_const, None, Some(accessor)),
    };
    let info = globals.info_mut(index);
    (info.accessor, info.is_sized, info.users) = (accessor, true, vec!["the host".to_owned()]);
    info.is_native = true;
    let value = first.clone().filter(|_| is_const);
    globals.bind(name, Global { index, ty, is_const, is_builtin: false, value }, first);
    Ok(())
}

#[inline]
pub fn read_global(vm: &mut Runtime, index: u32) -> Result<Value> {
    let info = vm.program.globals.info(index);
    match (info.accessor.clone(), info.global.ty) {
        (Some(accessor), ty) => accessor.read(vm, Handle::NULL, ty),
        _ => Ok(vm.program.globals.values[index as usize].clone()),
    }
}

pub fn write_global(vm: &mut Runtime, index: u32, value: Value) -> Result<()> {
    let value = vm.storable(value, vm.program.globals.info(index).global.ty)?;
    let info = vm.program.globals.info_mut(index);
    info.is_sized = true;
    if let Some(accessor) = info.accessor.clone() {
        return accessor.set(vm, Handle::NULL, value);
    }
    if info.is_inlined && !value::is_identical(&vm.program.globals.values[index as usize], &value) {
        vm.deoptimise_all();
    }
    value::assign(&mut vm.program.globals.values[index as usize], value)
}
