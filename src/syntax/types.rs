//! The types that scripts declare.

use super::{Symbol, Symbols};

/// A script type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Not known until run time: a member, a table entry or a call's result.
    Any,
    Void,
    Int,
    Float,
    Bool,
    Vector,
    Object,
    Function,
    Ripple,
    String,
    Table,
    Struct(Symbol),
    Array(Element),
}

/// Any type but an array, packed so that [`Type`] stays small and `Copy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Element(u32);

const NAMED: [(Type, &str); 11] = [
    (Type::Any, "any"),
    (Type::Void, "void"),
    (Type::Int, "int"),
    (Type::Float, "float"),
    (Type::Bool, "bool"),
    (Type::Vector, "vector3f"),
    (Type::Object, "object"),
    (Type::Function, "function"),
    (Type::Ripple, "ripple"),
    (Type::String, "string"),
    (Type::Table, "hashtable"),
];

impl Element {
    pub(crate) fn bits(self) -> u32 {
        self.0
    }

    pub fn ty(self) -> Type {
        match NAMED.get(self.0 as usize) {
            Some(&(ty, _)) => ty,
            None => Type::Struct(Symbol(self.0 - NAMED.len() as u32)),
        }
    }
}

impl Type {
    /// The array of this type. Arrays do not nest, so that of an array is the array itself.
    pub fn array(self) -> Type {
        match self {
            Type::Array(_) => self,
            Type::Struct(name) => Type::Array(Element(name.0 + NAMED.len() as u32)),
            _ => {
                Type::Array(Element(NAMED.iter().take_while(|(ty, _)| *ty != self).count() as u32))
            }
        }
    }

    pub fn element(self) -> Option<Type> {
        match self {
            Type::Array(element) => Some(element.ty()),
            _ => None,
        }
    }

    /// Whether a value of this type is only bits, which need no copying or freeing.
    pub fn is_plain(self) -> bool {
        !matches!(self, Type::Any | Type::String) && !self.is_container()
    }

    /// Whether a value of this type holds others, and so is copied by assignment.
    pub fn is_container(self) -> bool {
        matches!(self, Type::Table | Type::Struct(_) | Type::Array(_))
    }

    /// Whether this is an int, a float or a bool: 32 bits, which arrays pack tightly.
    pub fn is_word(self) -> bool {
        matches!(self, Type::Int | Type::Float | Type::Bool)
    }

    /// The type with this name, where any other known word is taken to be a struct.
    pub fn from_name(name: &str, symbols: &Symbols) -> Option<Type> {
        let element = name.strip_suffix("[]").unwrap_or(name);
        let known = NAMED.iter().find(|(_, known)| *known == element).map(|&(ty, _)| ty);
        let ty = known.or_else(|| symbols.find(element).map(Type::Struct))?;
        Some(if element == name { ty } else { ty.array() })
    }

    /// The type as a script writes it.
    pub fn name(self, symbols: &Symbols) -> String {
        match self {
            Type::Array(element) => element.ty().name(symbols) + "[]",
            Type::Struct(name) => symbols[name].to_owned(),
            _ => NAMED.iter().filter(|(ty, _)| *ty == self).map(|(_, name)| *name).collect(),
        }
    }

    /// The type with its article, for messages: "an int".
    pub fn described(self, symbols: &Symbols) -> String {
        match (self, self.name(symbols)) {
            (Type::Void, _) => "a void result".to_owned(),
            (Type::Array(element), _) if element.ty() == Type::Any => "a list".to_owned(),
            (_, name) if name.starts_with(|c| "aeiouAEIOU".contains(c)) => format!("an {name}"),
            (_, name) => format!("a {name}"),
        }
    }
}
