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

/// The one numbering of the types. It is the discriminant of a value, the tag that the faster
/// tiers test, and how [`Element`] packs a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Tag {
    Void,
    Int,
    Float,
    Bool,
    Vector,
    Object,
    Function,
    Ripple,
    String,
    Array,
    Table,
    Struct,
    /// As a value's tag, that of a cursor, which scripts never see.
    Any,
}

impl Tag {
    /// Values with this tag or a later one hold a counted reference.
    pub const FIRST_COUNTED: Tag = Tag::String;
    const COUNT: u32 = Tag::Any as u32 + 1;

    pub const fn of(ty: Type) -> Tag {
        match ty {
            Type::Void => Tag::Void,
            Type::Int => Tag::Int,
            Type::Float => Tag::Float,
            Type::Bool => Tag::Bool,
            Type::Vector => Tag::Vector,
            Type::Object => Tag::Object,
            Type::Function => Tag::Function,
            Type::Ripple => Tag::Ripple,
            Type::String => Tag::String,
            Type::Array(_) => Tag::Array,
            Type::Table => Tag::Table,
            Type::Struct(_) => Tag::Struct,
            Type::Any => Tag::Any,
        }
    }

    /// The word after a value's tag, where that is part of its type.
    pub fn detail(ty: Type) -> u32 {
        match ty {
            Type::Array(element) => element.0,
            Type::Struct(name) => name.0,
            _ => 0,
        }
    }

    /// Whether it is that of an int, a float or a bool.
    pub fn is_word(self) -> bool {
        matches!(self, Tag::Int | Tag::Float | Tag::Bool)
    }
}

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

/// The types that have names of their own, by tag.
const BY_TAG: [Type; Tag::COUNT as usize] = {
    let (mut types, mut position) = ([Type::Any; Tag::COUNT as usize], 0);
    while let Some((_, [(ty, _), ..])) = NAMED.split_at_checked(position) {
        types[Tag::of(*ty) as usize] = *ty;
        position += 1;
    }
    types
};

impl Element {
    #[inline]
    pub fn ty(self) -> Type {
        let of_struct = || Type::Struct(Symbol(self.0 - Tag::COUNT));
        BY_TAG.get(self.0 as usize).copied().unwrap_or_else(of_struct)
    }
}

impl Type {
    /// The array of this type. Arrays do not nest, so that of an array is the array itself.
    pub fn array(self) -> Type {
        match self {
            Type::Array(_) => self,
            Type::Struct(name) => Type::Array(Element(name.0 + Tag::COUNT)),
            _ => Type::Array(Element(Tag::of(self) as u32)),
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
        Tag::of(self).is_word()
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

    /// The struct that it is, or is an array of.
    pub fn struct_name(self) -> Option<Symbol> {
        if let Type::Struct(name) = self.element().unwrap_or(self) { Some(name) } else { None }
    }
}
