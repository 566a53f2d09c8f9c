//! What the compiler needs to know, and what it makes of one source.

use super::{Code, Param};
use crate::syntax::ast::ClassKind;
use crate::syntax::{Span, Symbol, Type};
use crate::value::{Context, EditMode, Value};

/// What exists before a source is compiled.
pub trait Scope: Context {
    fn intern(&mut self, name: &str) -> Symbol;
    fn global(&mut self, name: Symbol) -> Option<Global>;
    /// Sets aside an index for a new global.
    fn reserve_global(&mut self) -> u32;
    fn has_function(&self, name: Symbol) -> bool;
    fn is_struct(&self, name: Symbol) -> bool;
    /// The names of the globals and functions, for suggestions.
    fn known_names(&self) -> Vec<String>;
    /// The name of a source other than `file` that uses the global.
    fn other_user(&self, global: u32, file: &str) -> Option<String>;
}

/// A global variable, as the compiler sees it.
#[derive(Clone)]
pub struct Global {
    pub index: u32,
    pub ty: Type,
    pub is_const: bool,
    /// A script's own declaration replaces a built-in.
    pub is_builtin: bool,
    /// The value of a constant, if it is known.
    pub value: Option<Value>,
}

/// A compiled source. Nothing of it is in force until it is installed.
pub struct Unit {
    pub main: Code,
    /// Every global that the source names.
    pub globals: Vec<GlobalUse>,
    pub functions: Vec<Code>,
    pub links: Vec<Link>,
    pub interfaces: Vec<Requirement>,
    pub classes: Vec<Class>,
    /// The ripples declared at file level, with their parameters.
    pub ripples: Vec<(Symbol, Vec<Param>)>,
    /// In a reload, the edits that live objects and values must catch up with.
    pub migrations: Vec<Migration>,
    /// In a reload, what all earlier versions declared, for the next reload.
    pub earlier_declarations: super::Declarations,
}

pub struct GlobalUse {
    pub name: Symbol,
    pub global: Global,
    /// Where the source first declares it, if it does.
    pub declared_at: Option<Span>,
}

/// A parent list, or a `LinkNamespaces` that a reload must make or refuse with the rest.
pub struct Link {
    /// Whether the parents' hooks run by themselves.
    pub is_listed: bool,
    pub child: Symbol,
    pub parents: Vec<Symbol>,
    pub span: Span,
}

/// One `interface` declaration.
#[derive(Clone)]
pub struct Requirement {
    pub interface: Symbol,
    pub method: Symbol,
    pub params: Vec<Type>,
    pub extends: Vec<Symbol>,
}

pub struct Class {
    pub name: Symbol,
    pub kind: ClassKind,
    pub properties: Vec<Property>,
    pub span: Span,
}

#[derive(Clone)]
pub enum PropertyKind {
    Plain,
    Lazy,
    Computed,
    Callback,
    Ripple(Vec<Param>),
}

pub struct Property {
    pub name: Symbol,
    pub ty: Type,
    pub kind: PropertyKind,
    pub mode: EditMode,
    pub initial: Initial<Code>,
}

/// How a property or a member gets its value.
#[derive(Clone)]
pub enum Initial<F> {
    /// It starts empty or zero.
    Zero,
    Constant(Value),
    /// A method works it out and returns it. Unless the property is computed, it stores it too.
    Method(F),
}

/// A member that a namespace's `OnCreate` declares directly, as a new version of the file has it.
pub struct Migration {
    pub namespace: Symbol,
    pub name: Symbol,
    pub ty: Type,
    pub initial: Initial<Code>,
    /// The constant that the old version gave it.
    pub old_default: Option<Value>,
}
