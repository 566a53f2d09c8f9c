//! Values as C sees them: plain data, copied across the boundary.

use std::ffi::c_char;

use super::{State, required, slice, text, text_or_empty};
use crate::bind::{Data, FromScript, FunctionRef, IntoScript, RippleRef, Scope};
use crate::syntax::Type;
use crate::value::{Handle, Heap, Result, Str, Value, error, fail};
use crate::vm::{Runtime, Vm};

/// An object's handle, or 0 for null. A dead one is safe to use, and is an error.
pub type TinObject = u64;

/// One of the constants below.
pub type TinType = u32;
pub const TIN_VOID: TinType = 0;
pub const TIN_INT: TinType = 1;
pub const TIN_FLOAT: TinType = 2;
pub const TIN_BOOL: TinType = 3;
pub const TIN_VECTOR: TinType = 4;
pub const TIN_OBJECT: TinType = 5;
pub const TIN_FUNCTION: TinType = 6;
pub const TIN_RIPPLE: TinType = 7;
pub const TIN_STRING: TinType = 8;
pub const TIN_TABLE: TinType = 9;
pub const TIN_STRUCT: TinType = 10;
/// In a signature: whatever the value is, unconverted.
pub const TIN_ANY: TinType = 11;
/// In a signature, add an element type: `TIN_ARRAY | TIN_INT`. Alone, it is any array.
pub const TIN_ARRAY: TinType = 16;

/// UTF-8 text. What Tin gives also ends in a NUL; what it takes need not.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TinText {
    pub data: *const c_char,
    pub size: usize,
}

/// The `count` elements of an array. For a table, `count` entries: each a key (a string, or an
/// array of strings) and then its value. For a struct, the same with the names of its fields.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TinList {
    pub items: *const TinValue,
    pub count: usize,
    /// Only a struct has one.
    pub name: *const c_char,
}

/// A function, or a method of `object`. Or a ripple: the proxy of `object`, else that of the class
/// `scope`, else the standard one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TinName {
    pub name: *const c_char,
    pub object: TinObject,
    pub scope: *const c_char,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub union TinPayload {
    pub integer: i32,
    pub real: f32,
    pub truth: bool,
    pub vector: [f32; 3],
    pub object: TinObject,
    pub text: TinText,
    pub list: TinList,
    pub name: TinName,
}

/// Any script value. Tin copies what it is given. What a result points to lasts until the next
/// call on the VM, and what an argument points to until its callback returns.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TinValue {
    pub kind: TinType,
    pub data: TinPayload,
}

pub const VOID: TinValue = TinValue { kind: TIN_VOID, data: TinPayload { integer: 0 } };

pub fn script_type(ty: TinType) -> Result<Type> {
    use Type::*;
    let types: [Type; TIN_ANY as usize + 1] =
        [Void, Int, Float, Bool, Vector, Object, Function, Ripple, String, Table, Any, Any];
    match (types.get((ty & !TIN_ARRAY) as usize), ty & TIN_ARRAY != 0) {
        (Some(Void | Any), true) => Ok(Any),
        (Some(element), true) => Ok(element.array()),
        (Some(&ty), false) => Ok(ty),
        (None, _) => Err(error!("{ty} is not a TinType")),
    }
}

/// Keeps what values that have gone to the host point to.
#[derive(Default)]
pub struct Arena(Option<Box<Kept>>);

#[derive(Default)]
struct Kept {
    texts: Vec<Vec<u8>>,
    lists: Vec<Vec<TinValue>>,
}

impl Arena {
    pub fn text(&mut self, text: &str) -> *const c_char {
        let bytes = [text.as_bytes(), &[0]].concat();
        let pointer = bytes.as_ptr().cast();
        self.0.get_or_insert_default().texts.push(bytes);
        pointer
    }

    /// A value that needs no VM to be read: a number, a bool, a vector, an object or a string.
    #[inline(always)]
    pub fn export_scalar(&mut self, value: &Value, out: &mut TinValue) -> bool {
        match *value {
            Value::Void => out.kind = TIN_VOID,
            Value::Int(integer) => (out.kind, out.data.integer) = (TIN_INT, integer),
            Value::Float(real) => (out.kind, out.data.real) = (TIN_FLOAT, real),
            Value::Bool(truth) => (out.kind, out.data.truth) = (TIN_BOOL, truth),
            Value::Vector(vector) => (out.kind, out.data.vector) = (TIN_VECTOR, vector.to_array()),
            Value::Object(object) => (out.kind, out.data.object) = (TIN_OBJECT, object.0),
            Value::String(ref text) => *out = self.string(text),
            _ => return false,
        }
        true
    }

    #[inline(always)]
    pub fn export(&mut self, value: &Value, vm: &Runtime, out: &mut TinValue) -> Result<()> {
        match *value {
            Value::Int(integer) => (out.kind, out.data.integer) = (TIN_INT, integer),
            Value::Float(real) => (out.kind, out.data.real) = (TIN_FLOAT, real),
            _ => self.export_other(value, vm, out)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn export_other(&mut self, value: &Value, vm: &Runtime, out: &mut TinValue) -> Result<()> {
        if !self.export_scalar(value, out) {
            *out = self.data(&Data::from_typed(value, vm)?);
        }
        Ok(())
    }

    #[inline(never)]
    pub fn string(&mut self, text: &str) -> TinValue {
        TinValue {
            kind: TIN_STRING,
            data: TinPayload { text: TinText { data: self.text(text), size: text.len() } },
        }
    }

    fn list(&mut self, kind: TinType, name: &str, count: usize, items: Vec<TinValue>) -> TinValue {
        let list = TinList { items: items.as_ptr(), count, name: self.text(name) };
        self.0.get_or_insert_default().lists.push(items);
        TinValue { kind, data: TinPayload { list } }
    }

    fn named(&mut self, kind: TinType, name: &str, object: Handle, scope: &str) -> TinValue {
        TinValue {
            kind,
            data: TinPayload {
                name: TinName { name: self.text(name), object: object.0, scope: self.text(scope) },
            },
        }
    }

    fn data(&mut self, data: &Data) -> TinValue {
        let mut out = VOID;
        let scalar = match data {
            Data::Void => Value::Void,
            Data::Int(number) => Value::Int(*number),
            Data::Float(number) => Value::Float(*number),
            Data::Bool(truth) => Value::Bool(*truth),
            Data::Vector(vector) => Value::Vector(*vector),
            Data::Object(object) => Value::Object(*object),
            Data::String(text) => return self.string(text),
            Data::Function(function) => {
                return self.named(TIN_FUNCTION, &function.name, function.object, "");
            }
            Data::Ripple(RippleRef { name, scope }) => {
                return match scope {
                    Scope::Standard => self.named(TIN_RIPPLE, name, Handle::NULL, ""),
                    Scope::Class(class) => self.named(TIN_RIPPLE, name, Handle::NULL, class),
                    Scope::Proxy(object) => self.named(TIN_RIPPLE, name, *object, ""),
                };
            }
            Data::Array(items) => {
                let items: Vec<TinValue> = items.iter().map(|item| self.data(item)).collect();
                return self.list(TIN_ARRAY, "", items.len(), items);
            }
            Data::Table(entries) => {
                let key = |parts: &[String]| match parts {
                    [only] => Data::String(only.clone()),
                    _ => Data::Array(parts.iter().cloned().map(Data::String).collect()),
                };
                let items = entries
                    .iter()
                    .flat_map(|(parts, it)| [self.data(&key(parts)), self.data(it)])
                    .collect();
                return self.list(TIN_TABLE, "", entries.len(), items);
            }
            Data::Struct(name, fields) => {
                let items = fields
                    .iter()
                    .flat_map(|(field, it)| [self.string(field), self.data(it)])
                    .collect();
                return self.list(TIN_STRUCT, name, fields.len(), items);
            }
        };
        self.export_scalar(&scalar, &mut out);
        out
    }
}

/// Writes a result for the host, unless it wants none.
#[inline(always)]
pub unsafe fn give(value: &Value, vm: &Runtime, state: &State, out: *mut TinValue) -> Result<()> {
    let Some(out) = out.as_mut() else { return Ok(()) };
    let mut arena = Arena::default();
    arena.export(value, vm, out)?;
    if arena.0.is_some() {
        state.keep(arena);
    }
    Ok(())
}

impl TinValue {
    /// A value that needs no VM to be made. An object's handle is not checked yet.
    #[inline]
    pub unsafe fn import_scalar(&self, heap: &Heap) -> Option<Result<Value>> {
        Some(Ok(match self.kind {
            TIN_VOID => Value::Void,
            TIN_INT => Value::Int(self.data.integer),
            TIN_FLOAT => Value::Float(self.data.real),
            // Any byte may be there, and only two are a Rust `bool`.
            TIN_BOOL => Value::Bool(*(&raw const self.data).cast::<u8>() != 0),
            TIN_VECTOR => Value::Vector(self.data.vector.into()),
            TIN_STRING => {
                return Some(self.text().and_then(|text| Str::new(text, heap)).map(Value::String));
            }
            _ => return None,
        }))
    }

    #[inline]
    pub unsafe fn import(&self, vm: &mut Runtime) -> Result<Value> {
        match self.import_scalar(&vm.heap) {
            Some(scalar) => scalar,
            None if self.kind == TIN_OBJECT => Handle(self.data.object).into_script(vm),
            None => self.to_data(vm, 0)?.into_script(vm),
        }
    }

    unsafe fn text(&self) -> Result<&str> {
        if self.kind != TIN_STRING {
            fail!("a key or a field's name must be a string");
        }
        let bytes = slice(self.data.text.data.cast::<u8>(), self.data.text.size, "a string")?;
        str::from_utf8(bytes).map_err(|_| error!("a string from the host is not UTF-8"))
    }

    unsafe fn items(&self, each: usize) -> Result<&[TinValue]> {
        slice(self.data.list.items, self.data.list.count.saturating_mul(each), "a list")
    }

    #[inline(never)]
    unsafe fn to_data(self, vm: &mut Runtime, depth: usize) -> Result<Data> {
        crate::value::check_depth(depth.saturating_sub(1), "copy")?;
        let mut inner = |item: &TinValue| item.to_data(vm, depth + 1);
        Ok(match self.kind {
            TIN_FUNCTION => Data::Function(self.data.name.function()?),
            TIN_RIPPLE => Data::Ripple(self.data.name.ripple()?),
            TIN_TABLE => {
                let parts = |key: &TinValue| -> Result<Vec<String>> {
                    let parts = if key.kind == TIN_ARRAY {
                        key.items(1)?
                    } else {
                        std::slice::from_ref(key)
                    };
                    parts.iter().map(|part| part.text().map(str::to_owned)).collect()
                };
                Data::Table(
                    self.items(2)?
                        .chunks(2)
                        .map(|it| Ok((parts(&it[0])?, inner(&it[1])?)))
                        .collect::<Result<_>>()?,
                )
            }
            TIN_STRUCT => {
                let fields = self
                    .items(2)?
                    .chunks(2)
                    .map(|it| Ok((it[0].text()?.to_owned(), inner(&it[1])?)));
                Data::Struct(
                    text(self.data.list.name, "a struct's name")?.to_owned(),
                    fields.collect::<Result<_>>()?,
                )
            }
            kind if kind & TIN_ARRAY != 0 && script_type(kind).is_ok() => {
                Data::Array(self.items(1)?.iter().map(inner).collect::<Result<_>>()?)
            }
            TIN_VOID..=TIN_STRING => Data::from_typed(&self.import(vm)?, vm)?,
            other => fail!("{other} is not the type of a value"),
        })
    }
}

impl TinName {
    pub unsafe fn function(&self) -> Result<FunctionRef> {
        Ok(FunctionRef::method(Handle(self.object), text_or_empty(self.name, "a function's name")?))
    }

    pub unsafe fn ripple(&self) -> Result<RippleRef> {
        let scope = match (Handle(self.object), text_or_empty(self.scope, "a ripple's scope")?) {
            (Handle::NULL, "") => Scope::Standard,
            (Handle::NULL, class) => Scope::Class(class.to_owned()),
            (object, _) => Scope::Proxy(object),
        };
        Ok(RippleRef::new(text_or_empty(self.name, "a ripple's name")?, scope))
    }
}

/// The arguments of a call from the host.
pub struct Given<'a>(&'a [TinValue]);

impl Given<'_> {
    #[inline]
    pub unsafe fn new(args: *const TinValue, count: usize) -> Result<Self> {
        slice(args, count, "the arguments").map(Given)
    }
}

impl crate::bind::Arguments for Given<'_> {
    fn types() -> Option<Vec<Type>> {
        None
    }

    fn count(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn for_each(self, vm: &mut Runtime, mut take: impl FnMut(&mut Runtime, Value)) -> Result<()> {
        // SAFETY: `new` was given valid values.
        unsafe {
            for arg in self.0 {
                // Apart, so that a number goes straight to its slot.
                match arg.kind {
                    TIN_INT => take(vm, Value::Int(arg.data.integer)),
                    TIN_FLOAT => take(vm, Value::Float(arg.data.real)),
                    _ => arg.import(vm).map(|value| take(vm, value))?,
                }
            }
        }
        Ok(())
    }
}

/// A value that the host must give.
pub unsafe fn import(vm: &Vm, value: *const TinValue) -> Result<Value> {
    vm.with(|vm| (*required(value, "the value")?).import(vm))
}
