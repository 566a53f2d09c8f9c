//! Retags the tokens whose meaning depends on their neighbours, so that the grammar stays LALR(1).

use super::ast::{MAX_NESTING, Modifier};
use super::colons::Colons;
use super::token::{Spanned, Token};
use super::{Diagnostics, Source, Span, Symbols, Type};

/// An open bracket, or the file itself.
#[derive(Default)]
struct Level {
    opened_at: usize,
    colons: Colons,
    is_class_body: bool,
}

/// Runs the pass. False if brackets nest too deeply to go on.
pub fn run(tokens: &mut [Spanned], symbols: &mut Symbols, diagnostics: &mut Diagnostics) -> bool {
    let source = diagnostics.source().clone();
    let mut outer: Vec<Level> = Vec::new();
    let mut level = Level::default();
    let mut last_opened_at = 0;
    let mut is_in_class_head = false;
    for position in 0..tokens.len() {
        unreserve(tokens, position, symbols, &source);
        let (start, token, end) = tokens[position];
        let previous = before(tokens, position, 1);
        let next = tokens.get(position + 1).copied();
        match token {
            Token::Name(name) => match next.map(|(_, next, _)| next) {
                Some(Token::Class) if &symbols[name] == "limited" => {
                    tokens[position].1 = Token::Limited;
                }
                Some(Token::Name(_) | Token::Type(_))
                    if level.is_class_body
                        && let Some(word) = modifier(&symbols[name]) =>
                {
                    tokens[position].1 = word;
                }
                _ => retag_type_name(tokens, position, position + 1),
            },
            Token::OpenParen | Token::OpenBracket | Token::OpenBrace => {
                if outer.len() >= MAX_NESTING {
                    let message = format!("brackets nest deeper than the limit of {MAX_NESTING}");
                    diagnostics.error(Span::new(start, end), message);
                    return false;
                }
                outer.push(std::mem::take(&mut level));
                level.opened_at = position;
                level.colons.is_in_label = previous == Token::Foreach;
                level.is_class_body = std::mem::take(&mut is_in_class_head);
            }
            Token::CloseParen | Token::CloseBracket | Token::CloseBrace => {
                level.colons.settle(tokens, diagnostics);
                last_opened_at = level.opened_at;
                level = outer.pop().unwrap_or_default();
                if token == Token::CloseBracket && last_opened_at > 0 {
                    retag_type_name(tokens, last_opened_at - 1, position + 1);
                }
            }
            Token::Comma | Token::Semicolon => level.colons.settle(tokens, diagnostics),
            Token::Question => level.colons.question(position),
            Token::Case | Token::Default => level.colons.is_in_label = true,
            Token::Class | Token::Struct => is_in_class_head = true,
            Token::Colon => {
                let opens_parent_list = is_in_class_head
                    || (outer.is_empty()
                        && previous == Token::CloseParen
                        && is_method_head(tokens, last_opened_at));
                let is_tight = position > 0
                    && tokens[position - 1].2 == start
                    && next.is_some_and(|next| next.0 == end && word(next, &source).is_some());
                level.colons.colon(tokens, position, is_tight && !opens_parent_list);
            }
            _ => {}
        }
    }
    level.colons.settle(tokens, diagnostics);
    // A colon that was settled late may be followed by a reserved word.
    for position in 1..tokens.len() {
        unreserve(tokens, position, symbols, &source);
    }
    true
}

/// Puts back the `void` that may be left out before a file-level `Ns::Name`.
pub fn with_omitted_void(tokens: &[Spanned]) -> impl Iterator<Item = Spanned> {
    let (mut position, mut depth, mut is_restored) = (0, 0, false);
    std::iter::from_fn(move || {
        let spanned @ (start, token, _) = *tokens.get(position)?;
        match token {
            Token::OpenBrace | Token::OpenParen => depth += 1,
            Token::CloseBrace | Token::CloseParen => depth -= 1,
            Token::Name(_) if depth == 0 && !is_restored && lacks_void(tokens, position) => {
                is_restored = true;
                return Some((start, Token::Type(Type::Void), start));
            }
            _ => {}
        }
        is_restored = false;
        position += 1;
        Some(spanned)
    })
}

fn lacks_void(tokens: &[Spanned], position: usize) -> bool {
    matches!(tokens.get(position + 1), Some((_, Token::Scope, _)))
        && matches!(before(tokens, position, 1), Token::Semicolon | Token::CloseBrace)
}

/// After `.`, `::` or a member colon, any word is a name.
#[inline]
fn unreserve(tokens: &mut [Spanned], position: usize, symbols: &mut Symbols, source: &Source) {
    if matches!(before(tokens, position, 1), Token::Dot | Token::Scope)
        && !matches!(tokens[position].1, Token::Name(_))
        && let Some(word) = word(tokens[position], source)
    {
        tokens[position].1 = Token::Name(symbols.intern_transient(word));
    }
}

fn word((start, _, end): Spanned, source: &Source) -> Option<&str> {
    let text = source.slice(Span::new(start, end));
    text.starts_with(|c: char| c.is_alphabetic() || c == '_').then_some(text)
}

/// The token `distance` places back. The file is taken to follow a semicolon.
fn before(tokens: &[Spanned], position: usize, distance: usize) -> Token {
    position.checked_sub(distance).map_or(Token::Semicolon, |index| tokens[index].1)
}

/// Whether the parenthesis at `position` holds the parameters of `Ns::Name`.
fn is_method_head(tokens: &[Spanned], position: usize) -> bool {
    use Token::*;
    before(tokens, position, 2) == Scope
        && matches!(
            before(tokens, position, 4),
            Type(_) | StructName(_) | CloseBracket | Interface | Semicolon | CloseBrace
        )
}

/// A name is a type where a declaration can start and the thing declared comes at `follower`.
fn retag_type_name(tokens: &mut [Spanned], position: usize, follower: usize) {
    use Token::*;
    if let (Name(name), Some((_, Name(_) | This | Int(_), _))) =
        (tokens[position].1, tokens.get(follower))
        && matches!(
            before(tokens, position, 1),
            Semicolon
                | OpenBrace
                | CloseBrace
                | OpenParen
                | CloseParen
                | Comma
                | Colon
                | Else
                | Do
                | Const
                | Interface
                | Modifier(_)
        )
    {
        tokens[position].1 = StructName(name);
    }
}

fn modifier(word: &str) -> Option<Token> {
    Some(Token::Modifier(match word {
        "lazy" => Modifier::Lazy,
        "computed" => Modifier::Computed,
        "private" => Modifier::Private,
        "readonly" => Modifier::Readonly,
        "writeonly" => Modifier::Writeonly,
        "callback" => return Some(Token::Callback),
        _ => return None,
    }))
}
