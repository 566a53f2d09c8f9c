//! The line of text that names a native, its parameters and their defaults, and gives its help.

use crate::compile::{FunctionName, Param, Signature};
use crate::syntax::{Lexeme, Symbol, Symbols, Type, lexemes, sym};
use crate::value::{self, Heap, Result, Str, Value, fail};
use crate::vm::Names;
use crate::vm::stack::{Native, NativeCall};

/// What a Rust or C function says about itself.
pub struct Prototype {
    /// In a method, the first is the receiver.
    pub params: Vec<Type>,
    pub is_variadic: bool,
    pub result: Type,
    pub call: NativeCall,
    /// Whether it is given the VM, and so may do anything.
    pub takes_vm: bool,
}

/// `"Ns::Name(a, b = 1) // Help."`, where all but the name may be left out.
#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub params: Option<&'a str>,
    pub help: &'a str,
}

impl<'a> Declaration<'a> {
    pub fn parse(text: &'a str) -> Declaration<'a> {
        let name_end = text.find(['(', '/']).unwrap_or(text.len());
        let (path, rest) = text.split_at(name_end);
        let (namespace, name) = path.trim().split_once("::").unwrap_or(("", path.trim()));
        // A default in quotes may hold slashes of its own.
        let comment = match rest.contains(['"', '\'']) {
            true => {
                lexemes(rest).find(|(lexeme, _)| *lexeme == Lexeme::Comment).map(|(_, it)| it.start)
            }
            false => rest.find("//"),
        };
        let (params, help) = rest.split_at(comment.unwrap_or(rest.len()));
        let params = params.trim().strip_prefix('(').map(|it| it.strip_suffix(')').unwrap_or(it));
        Declaration { namespace, name, params, help: help.trim_start_matches('/').trim() }
    }

    /// Fails unless scripts can write the name.
    pub fn check_name(name: &str) -> Result<()> {
        match lexemes(name).collect::<Vec<_>>()[..] {
            [(Lexeme::Name | Lexeme::Keyword | Lexeme::Type, ref range)]
                if range.len() == name.len() =>
            {
                Ok(())
            }
            _ => fail!("{} is not a name that scripts can write", value::quoted(name)),
        }
    }

    pub fn native(
        self,
        prototype: Prototype,
        symbols: &mut Symbols,
        heap: &Heap,
    ) -> Result<Native> {
        self.native_with(prototype, symbols, heap, |_| None)
    }

    /// [`Declaration::native`], where a default may also name a constant.
    pub fn native_with(
        self,
        prototype: Prototype,
        symbols: &mut Symbols,
        heap: &Heap,
        constant: impl Fn(Symbol) -> Option<Value>,
    ) -> Result<Native> {
        let Prototype { params: types, is_variadic, result, call, takes_vm } = prototype;
        // Converting a struct may run its initialisers.
        let is_simple = |ty: &Type| ty.is_plain() || *ty == Type::String;
        let is_leaf = !takes_vm && types.iter().chain([&result]).all(is_simple);
        Declaration::check_name(self.name)?;
        let namespace = Some(symbols.intern(self.namespace)).filter(|&it| it != sym::NONE);
        let is_method = namespace.is_some();
        let mut written = self.written_params();
        written.retain(|(name, _)| !name.ends_with("..."));
        let Some(wanted) = types.len().checked_sub(is_method.into()) else {
            fail!("the method `{}` needs a first parameter for its object", self.name);
        };
        if self.params.is_some() && written.len() != wanted {
            fail!(
                "`{}` is declared with {} parameters, but takes {wanted}",
                self.name,
                written.len()
            );
        }
        let mut params = Vec::with_capacity(types.len());
        for (position, ty) in types.into_iter().enumerate() {
            let (name, default) = match position.checked_sub(is_method.into()) {
                None => (sym::SELF, None),
                Some(own) => match written.get(own) {
                    Some(&(name, default)) => (symbols.intern(name), default),
                    None => (symbols.intern(&format!("arg{}", own + 1)), None),
                },
            };
            let default =
                default.map(|text| default_value(text, ty, symbols, heap, &constant)).transpose();
            let default =
                default.map_err(|it| it.context(format_args!("a default of `{}`", self.name)))?;
            params.push(Param { name, ty, default });
        }
        Ok(Native {
            name: FunctionName { namespace, ..FunctionName::global(symbols.intern(self.name)) },
            signature: Signature { params, is_method, is_variadic, result },
            help: self.help.to_owned(),
            call,
            changes_receiver: false,
            is_leaf,
            intrinsic: None,
        })
    }

    /// Each parameter's name, and the text of its default.
    fn written_params(self) -> Vec<(&'a str, Option<&'a str>)> {
        let text = self.params.unwrap_or_default();
        let commas =
            lexemes(text).filter(|(_, range)| &text[range.clone()] == ",").map(|(_, it)| it.start);
        let mut start = 0;
        let pieces = commas
            .chain([text.len()])
            .map(|end| &text[std::mem::replace(&mut start, end + 1)..end]);
        let split = |piece: &'a str| match piece.split_once('=') {
            Some((name, default)) => (name.trim(), Some(default.trim())),
            None => (piece.trim(), None),
        };
        pieces.filter(|piece| !piece.trim().is_empty()).map(split).collect()
    }
}

/// A number, `true`, `false`, `null`, a string in quotes or a constant, as a `ty`.
fn default_value(
    text: &str,
    ty: Type,
    symbols: &Symbols,
    heap: &Heap,
    constant: &dyn Fn(Symbol) -> Option<Value>,
) -> Result<Value> {
    let quoted =
        ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    let value = match (text, quoted) {
        ("null", _) => Value::NULL,
        ("true" | "false", _) => Value::Bool(text == "true"),
        (_, Some(inside)) => Value::String(Str::new(inside, heap)?),
        _ if let Some(value) = symbols.find(text).and_then(constant) => value,
        _ => match crate::syntax::parse_number(text) {
            Some(crate::syntax::Number::Int(number)) => Value::Int(number),
            Some(crate::syntax::Number::Float(number)) => Value::Float(number),
            _ => {
                fail!(
                    "expected a number, true, false, null, a string in quotes or a constant, found `{text}`"
                )
            }
        },
    };
    value::convert(value, ty, &mut Names { symbols, heap: heap.clone() })
}
