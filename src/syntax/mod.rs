//! From text to a syntax tree: the lexer, the token pass, the parser and diagnostics.

pub mod ast;
mod builder;
mod colons;
mod diagnostic;
mod lexer;
mod parser;
mod source;
pub mod stack;
mod symbol;
mod token;
mod token_pass;
mod types;

pub use diagnostic::{Diagnostic, Diagnostics, Severity, StackEntry, did_you_mean};
pub use lexer::{Lexeme, Number, lexemes, parse_number};
pub use parser::{is_unfinished, parse, parse_until, with_semicolon};
pub use source::{Place, Source, Span, decode};
pub use symbol::{Marks, Symbol, SymbolMap, Symbols, sym};
pub use token::KEYWORDS;
pub use types::{Element, Tag, Type};
