//! The tokens that the grammar reads.

use logos::Logos;

use super::ast::{BinaryOp, Modifier};
use super::{Symbol, Type};

/// The reserved words.
#[rustfmt::skip]
pub const KEYWORDS: &[&str] = &[
    "if", "else", "do", "while", "for", "foreach", "switch", "case", "default", "break", "continue",
    "return", "create", "create_local", "destroy", "self", "super", "include", "interface", "class",
    "struct", "const", "true", "false", "null", "void", "int", "float", "bool", "string",
    "vector3f", "object", "function", "hashtable", "ripple",
];

/// The lexer gives literals and names a placeholder, which [`super::lexer`] then fills in.
#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[\s\u{feff}]+")]
#[rustfmt::skip]
pub enum Token {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*", |_| Symbol::default())]
    Name(Symbol),
    #[regex(r"[0-9]+|0[xX][0-9a-fA-F]+|0[bB][01]+", |_| 0)]
    Int(i32),
    #[regex(r"([0-9]*\.[0-9]+([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+)[fF]?|[0-9]+[fF]", |_| 0.0)]
    Float(f32),
    #[regex("[\"'`]", super::lexer::skip_string)]
    Text,
    #[regex("//|/\\*", super::lexer::skip_comment)]
    Comment,

    #[token("int", |_| Type::Int)] #[token("float", |_| Type::Float)]
    #[token("bool", |_| Type::Bool)] #[token("string", |_| Type::String)]
    #[token("vector3f", |_| Type::Vector)] #[token("object", |_| Type::Object)]
    #[token("function", |_| Type::Function)] #[token("hashtable", |_| Type::Table)]
    #[token("ripple", |_| Type::Ripple)] #[token("void", |_| Type::Void)]
    Type(Type),
    #[token("true", |_| true)] #[token("false", |_| false)]
    Bool(bool),

    #[token("if")] If,
    #[token("else")] Else,
    #[token("do")] Do,
    #[token("while")] While,
    #[token("for")] For,
    #[token("foreach")] Foreach,
    #[token("switch")] Switch,
    #[token("case")] Case,
    #[token("default")] Default,
    #[token("break")] Break,
    #[token("continue")] Continue,
    #[token("return")] Return,
    #[token("create")] Create,
    #[token("create_local")] CreateLocal,
    #[token("destroy")] Destroy,
    #[token("self")] This,
    #[token("super")] Super,
    #[token("include")] Include,
    #[token("interface")] Interface,
    #[token("class")] Class,
    #[token("struct")] Struct,
    #[token("const")] Const,
    #[token("null")] Null,

    #[token("(")] OpenParen,
    #[token(")")] CloseParen,
    #[token("[")] OpenBracket,
    #[token("]")] CloseBracket,
    #[token("{")] OpenBrace,
    #[token("}")] CloseBrace,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
    #[token(".")] Dot,
    #[token(":")] Colon,
    #[token("::")] Scope,
    #[token("?")] Question,
    #[token("=")] Assign,
    #[token("!")] Not,
    #[token("~")] Tilde,
    #[token("&&")] And,
    #[token("||")] Or,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("<")] Less,
    #[token(">")] Greater,
    #[token("&")] BitAnd,
    #[token("^")] BitXor,
    #[token("|")] BitOr,

    #[token("++", |_| BinaryOp::Add)] #[token("--", |_| BinaryOp::Subtract)]
    Step(BinaryOp),
    #[token("*", |_| BinaryOp::Multiply)] #[token("/", |_| BinaryOp::Divide)]
    #[token("%", |_| BinaryOp::Remainder)]
    Product(BinaryOp),
    #[token("<<", |_| BinaryOp::ShiftLeft)] #[token(">>", |_| BinaryOp::ShiftRight)]
    Shift(BinaryOp),
    #[token("<=", |_| BinaryOp::LessOrEqual)] #[token(">=", |_| BinaryOp::GreaterOrEqual)]
    Bound(BinaryOp),
    #[token("==", |_| BinaryOp::Equal)] #[token("!=", |_| BinaryOp::NotEqual)]
    Equality(BinaryOp),
    #[token("+=", |_| BinaryOp::Add)] #[token("-=", |_| BinaryOp::Subtract)]
    #[token("*=", |_| BinaryOp::Multiply)] #[token("/=", |_| BinaryOp::Divide)]
    #[token("%=", |_| BinaryOp::Remainder)] #[token("&=", |_| BinaryOp::BitAnd)]
    #[token("|=", |_| BinaryOp::BitOr)] #[token("^=", |_| BinaryOp::BitXor)]
    #[token("<<=", |_| BinaryOp::ShiftLeft)] #[token(">>=", |_| BinaryOp::ShiftRight)]
    Update(BinaryOp),

    // The token pass makes these out of names.
    StructName(Symbol),
    Modifier(Modifier),
    Callback,
    Limited,
}

impl Token {
    /// Whether an expression can end with this token.
    pub fn ends_operand(self) -> bool {
        use Token::*;
        matches!(self, Name(_) | Int(_) | Float(_) | Text | Bool(_) | This | Null)
            || matches!(self, CloseParen | CloseBracket | Step(_))
    }
}

/// A token between its start and end offsets, as the parser takes it.
pub type Spanned = (u32, Token, u32);
