//! Script values as plain Rust data, which belongs to no VM.

use super::scalars::{FromScript, IntoScript, ScriptType, unexpected};
use crate::syntax::{Symbol, Type, stack, sym};
use crate::value::{self, Array, Handle, Key, Result, RippleScope, Table, Value, Vec3, fail};
use crate::vm::{Runtime, bytecode, program};

/// A copy of any script value.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Data {
    /// The result of a `void` function.
    #[default]
    Void,
    Int(i32),
    Float(f32),
    Bool(bool),
    String(String),
    Vector(Vec3),
    Object(Handle),
    Function(FunctionRef),
    Ripple(RippleRef),
    /// Given to a script, it converts to the array that is wanted, as a `{…}` list does.
    Array(Vec<Data>),
    /// In order. A key has one part, or several as in `h["a", "b"]`.
    Table(Vec<(Vec<String>, Data)>),
    /// The struct's name, and its stored fields. Fields that are left out get their defaults.
    Struct(String, Vec<(String, Data)>),
}

/// A `function` value: a global function, or a method of `object` if that is not null.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionRef {
    /// Empty for a null function.
    pub name: String,
    pub object: Handle,
}

/// A `ripple` value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RippleRef {
    pub name: String,
    pub scope: Scope,
}

/// Whose ripple it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// The whole VM's.
    #[default]
    Standard,
    /// That of a class and its descendants.
    Class(String),
    /// One object's.
    Proxy(Handle),
}

impl FunctionRef {
    pub fn global(name: &str) -> FunctionRef {
        FunctionRef::method(Handle::NULL, name)
    }

    pub fn method(object: Handle, name: &str) -> FunctionRef {
        FunctionRef { name: name.to_owned(), object }
    }
}

impl RippleRef {
    pub fn new(name: &str, scope: Scope) -> RippleRef {
        RippleRef { name: name.to_owned(), scope }
    }

    pub(crate) fn resolve(&self, vm: &mut Runtime) -> Result<(Symbol, RippleScope)> {
        let scope = match &self.scope {
            Scope::Standard => RippleScope::Standard,
            Scope::Class(class) => RippleScope::Class(program::known_namespace(vm, class)?),
            Scope::Proxy(object) if object.id() <= 0 => {
                return Err(crate::objects::Store::missing(0));
            }
            Scope::Proxy(object) => RippleScope::Proxy(vm.store.admit(*object)),
        };
        Ok((vm.intern_charged(&self.name)?, scope))
    }
}

impl Data {
    /// The entry of a table under a one-part key, or the field of a struct.
    pub fn get(&self, key: &str) -> Option<&Data> {
        match self {
            Data::Table(entries) => {
                entries.iter().find(|(parts, _)| *parts == [key]).map(|(_, it)| it)
            }
            Data::Struct(_, fields) => {
                fields.iter().find(|(name, _)| name == key).map(|(_, it)| it)
            }
            _ => None,
        }
    }

    fn read(value: &Value, vm: &Runtime, depth: usize) -> Result<Data> {
        if value.ty().is_container() {
            value::check_depth(depth, "copy")?;
        }
        let read = |part: &Value| stack::with_room(depth, || Data::read(part, vm, depth + 1));
        let name = |symbol: Symbol| vm.symbols[symbol].to_owned();
        Ok(match value {
            Value::Void | Value::Cursor(_) => Data::Void,
            Value::Int(number) => Data::Int(*number),
            Value::Float(number) => Data::Float(*number),
            Value::Bool(truth) => Data::Bool(*truth),
            Value::String(text) => Data::String(text.to_string()),
            Value::Vector(vector) => Data::Vector(*vector),
            Value::Object(object) => Data::Object(*object),
            Value::Function(..) => Data::Function(FunctionRef::from_typed(value, vm)?),
            Value::Ripple(..) => Data::Ripple(RippleRef::from_typed(value, vm)?),
            Value::Array(_, array) => {
                Data::Array(array.borrow().iter().map(|it| read(&it?)).collect::<Result<_>>()?)
            }
            Value::Table(table) => {
                let entry =
                    |(key, entry): &(Key, value::Entry)| Ok((key.parts(), read(&entry.value)?));
                Data::Table(table.borrow().iter().map(entry).collect::<Result<_>>()?)
            }
            Value::Struct(owner, record) => {
                let record = record.borrow();
                let fields = record.layout().fields.iter().zip(record.fields());
                Data::Struct(
                    name(*owner),
                    fields
                        .map(|(field, it)| Ok((name(field.name), read(it)?)))
                        .collect::<Result<_>>()?,
                )
            }
        })
    }

    fn write(&self, vm: &mut Runtime, depth: usize) -> Result<Value> {
        if matches!(self, Data::Array(_) | Data::Table(_) | Data::Struct(..)) {
            value::check_depth(depth, "copy")?;
        }
        match self {
            Data::Void => Ok(Value::Void),
            Data::Int(number) => number.into_script(vm),
            Data::Float(number) => number.into_script(vm),
            Data::Bool(truth) => truth.into_script(vm),
            Data::String(text) => vm.text(text),
            Data::Vector(vector) => vector.into_script(vm),
            Data::Object(object) => object.into_script(vm),
            Data::Function(function) => function.clone().into_script(vm),
            Data::Ripple(ripple) => ripple.clone().into_script(vm),
            Data::Array(items) => {
                if items.iter().any(|item| matches!(item, Data::Array(_) | Data::Void)) {
                    fail!("an array cannot hold arrays or voids");
                }
                let heap = vm.heap.clone();
                Array::collect(Type::Any, &heap, items.iter().map(|item| item.write(vm, depth + 1)))
                    .map(Value::from)
            }
            Data::Table(entries) => {
                let table = Value::from(Table::new(&vm.heap)?);
                for (parts, item) in entries {
                    let parts =
                        parts.iter().map(|part| vm.text(part)).collect::<Result<Vec<_>>>()?;
                    let item = item.write(vm, depth + 1)?;
                    bytecode::write_index(vm, &table, &parts, item)?;
                }
                Ok(table)
            }
            Data::Struct(name, fields) => {
                let Some(owner) =
                    vm.symbols.find(name).filter(|&it| vm.program.classes().layout(it).is_some())
                else {
                    fail!("unknown struct `{name}`");
                };
                let record = program::default_value(vm, Type::Struct(owner))?;
                for (field, item) in fields {
                    let (field, item) = (vm.intern_charged(field)?, item.write(vm, depth + 1)?);
                    bytecode::initialize(vm, &record, field, item)?;
                }
                Ok(record)
            }
        }
    }
}

impl ScriptType for Data {
    fn script_type() -> Type {
        Type::Any
    }
}

impl ScriptType for &Data {
    fn script_type() -> Type {
        Type::Any
    }
}

impl IntoScript for Data {
    fn into_script(self, vm: &mut Runtime) -> Result<Value> {
        self.write(vm, 0)
    }
}

impl IntoScript for &Data {
    fn into_script(self, vm: &mut Runtime) -> Result<Value> {
        self.write(vm, 0)
    }
}

impl FromScript for Data {
    fn from_typed(value: &Value, vm: &Runtime) -> Result<Data> {
        Data::read(value, vm, 0)
    }
}

impl ScriptType for FunctionRef {
    fn script_type() -> Type {
        Type::Function
    }
}

impl IntoScript for FunctionRef {
    fn into_script(self, vm: &mut Runtime) -> Result<Value> {
        let name = vm.intern_charged(&self.name)?;
        Ok(Value::Function(
            name,
            if name == sym::NONE { Handle::NULL } else { vm.store.admit(self.object) },
        ))
    }
}

impl FromScript for FunctionRef {
    fn from_typed(value: &Value, vm: &Runtime) -> Result<FunctionRef> {
        match value {
            Value::Function(name, object) => Ok(FunctionRef::method(*object, &vm.symbols[*name])),
            _ => Err(unexpected(value, Type::Function, vm)),
        }
    }
}

impl ScriptType for RippleRef {
    fn script_type() -> Type {
        Type::Ripple
    }
}

impl IntoScript for RippleRef {
    fn into_script(self, vm: &mut Runtime) -> Result<Value> {
        self.resolve(vm).map(|(name, scope)| Value::Ripple(name, scope.pack()))
    }
}

impl FromScript for RippleRef {
    fn from_typed(value: &Value, vm: &Runtime) -> Result<RippleRef> {
        let Value::Ripple(name, scope) = value else {
            return Err(unexpected(value, Type::Ripple, vm));
        };
        let scope = match RippleScope::unpack(*scope) {
            RippleScope::Standard => Scope::Standard,
            RippleScope::Class(class) => Scope::Class(vm.symbols[class].to_owned()),
            RippleScope::Proxy(object) => Scope::Proxy(object),
        };
        Ok(RippleRef::new(&vm.symbols[*name], scope))
    }
}
