//! Drives the generated parser, and puts its errors into words.

use lalrpop_util::{ErrorRecovery, ParseError, lalrpop_mod};
use logos::Logos;

use super::ast::Ast;
use super::builder::Builder;
use super::token::{KEYWORDS, Token};
use super::{Diagnostics, Span, Symbols, lexer, token_pass};

lalrpop_mod!(
    #[allow(clippy::all)]
    tin
);

/// The parser gives up with this once it has reported as many errors as are kept.
pub struct TooManyErrors;

pub type Recovery = ErrorRecovery<u32, Token, TooManyErrors>;

/// Parses the source of `diagnostics`. After a mistake, the tree holds what could be made out.
pub fn parse(symbols: &mut Symbols, diagnostics: &mut Diagnostics) -> Ast {
    parse_until(symbols, diagnostics, &|| false)
}

/// [`parse`] that gives up, with an error, once `must_stop` says so.
pub fn parse_until(
    symbols: &mut Symbols,
    diagnostics: &mut Diagnostics,
    must_stop: &dyn Fn() -> bool,
) -> Ast {
    let is_stopped = std::cell::Cell::new(false);
    let ast = parse_tokens(symbols, diagnostics, || {
        is_stopped.set(is_stopped.get() || must_stop());
        is_stopped.get()
    });
    if is_stopped.get() {
        diagnostics.error(Span::default(), "compiling was stopped");
    }
    ast
}

fn parse_tokens(
    symbols: &mut Symbols,
    diagnostics: &mut Diagnostics,
    must_stop: impl Fn() -> bool,
) -> Ast {
    let mut tokens = lexer::tokenize(symbols, diagnostics, &must_stop);
    if !token_pass::run(&mut tokens, symbols, diagnostics) {
        return Ast::default();
    }
    let mut builder = Builder { ast: Ast::default(), diagnostics };
    let tokens = token_pass::with_omitted_void(&tokens)
        .map(|token| if must_stop() { Err(TooManyErrors) } else { Ok(token) });
    match tin::FileParser::new().parse(&mut builder, tokens) {
        Ok(top_level) => Ast { top_level, ..builder.ast },
        Err(error) => {
            report(error, diagnostics);
            Ast::default()
        }
    }
}

/// Whether the text stops in the middle of something, so that a REPL should ask for more.
pub fn is_unfinished(text: &str) -> bool {
    // A doc comment is waiting for what it documents.
    if text.lines().next_back().is_some_and(|last| last.trim_start().starts_with("///")) {
        return true;
    }
    let mut lexer = Token::lexer(text);
    let (mut depth, mut first, mut last) = (0, None, Token::Semicolon);
    let (mut has_assignment, mut has_parameters, mut statement) = (false, false, text);
    while let Some(token) = lexer.next() {
        match token {
            Ok(Token::Comment) => continue,
            Ok(Token::OpenParen | Token::OpenBracket | Token::OpenBrace) => depth += 1,
            Ok(Token::CloseParen | Token::CloseBracket | Token::CloseBrace) => depth -= 1,
            Ok(Token::Assign | Token::Dot | Token::Colon) if depth == 0 && !has_parameters => {
                has_assignment = true;
            }
            Ok(_) => {}
            Err(()) => return lexer.slice().starts_with(['"', '\'', '`', '/']),
        }
        last = token.unwrap_or(last);
        has_parameters |= depth == 0 && last == Token::CloseParen;
        if depth == 0 && matches!(last, Token::Semicolon | Token::CloseBrace) {
            (first, has_assignment, has_parameters) = (None, false, false);
            statement = lexer.remainder();
            continue;
        }
        first.get_or_insert((last, Token::lexer(lexer.remainder()).next()));
    }
    if depth != 0 || matches!(last, Token::Semicolon | Token::CloseBrace) {
        return depth > 0;
    }
    // A head whose body starts on the next line.
    let is_head = match first {
        Some((Token::If | Token::While | Token::For | Token::Foreach | Token::Switch, _)) => {
            last == Token::CloseParen && ends_with_first_parenthesis(statement)
        }
        Some((Token::Class | Token::Struct, _) | (_, Some(Ok(Token::Class)))) => true,
        Some((Token::Type(_), Some(Ok(Token::OpenParen)))) => false,
        Some((Token::Type(_), _) | (Token::Name(_), Some(Ok(Token::Scope | Token::Name(_))))) => {
            has_parameters && !has_assignment
        }
        _ => false,
    };
    is_head || !(last.ends_operand() || matches!(last, Token::Break | Token::Return))
}

/// A prompt's input, with the last semicolon that it may leave out.
pub fn with_semicolon(text: &str) -> String {
    let tokens = Token::lexer(text).spanned().filter(|(token, _)| *token != Ok(Token::Comment));
    match tokens.last() {
        None | Some((Ok(Token::Semicolon) | Err(()), _)) => text.to_owned(),
        Some((_, last)) => format!("{};{}", &text[..last.end], &text[last.end..]),
    }
}

fn ends_with_first_parenthesis(text: &str) -> bool {
    let mut depth = 0;
    let mut tokens = Token::lexer(text).flatten().filter(|token| *token != Token::Comment);
    tokens.by_ref().find(|token| {
        depth += i32::from(*token == Token::OpenParen) - i32::from(*token == Token::CloseParen);
        depth == 0 && *token == Token::CloseParen
    });
    tokens.next().is_none()
}

pub(super) fn report(error: ParseError<u32, Token, TooManyErrors>, diagnostics: &mut Diagnostics) {
    let source = diagnostics.source().clone();
    let (mut span, expected) = match error {
        ParseError::UnrecognizedToken { token: (start, _, end), expected } => {
            (Span::new(start, end), expected)
        }
        // A string or a comment that never ends has taken the rest, and has been reported.
        ParseError::UnrecognizedEof { .. }
            if Token::lexer(source.text()).last() == Some(Err(())) =>
        {
            return;
        }
        ParseError::UnrecognizedEof { location, expected } => {
            (Span::new(location, location), expected)
        }
        ParseError::InvalidToken { .. }
        | ParseError::ExtraToken { .. }
        | ParseError::User { error: TooManyErrors } => return,
    };
    let found = match source.slice(span) {
        "" => "the end of the input".to_owned(),
        text if text.starts_with(['"', '\'', '`']) => "a string".to_owned(),
        text if KEYWORDS.contains(&text) => format!("the reserved word `{text}`"),
        text => format!("`{text}`"),
    };
    let expected = in_words(&expected);
    // A semicolon is missing from the end of its own line, not from the start of the next.
    let before = source.text()[..span.start as usize].trim_end();
    if expected.starts_with("`;`")
        && source.text()[before.len()..span.start as usize].contains('\n')
    {
        span = Span::new(before.len() as u32, before.len() as u32);
    }
    diagnostics.error(span, format!("expected {expected}, found {found}"));
}

/// Sums up the grammar's terminals as a person would.
fn in_words(terminals: &[String]) -> String {
    let terminals: Vec<&str> = terminals.iter().map(|name| name.trim_matches('"')).collect();
    let has = |terminal| terminals.contains(&terminal);
    let mut words: Vec<String> = Vec::new();
    let mut punctuation =
        [";", "]", ")", "}", ":", ",", "(", "{", "=", "::", ">", "while"].to_vec();
    if has("if") {
        words.push("a statement".into());
        punctuation = vec!["}"];
    } else if has("float literal") {
        words.push("an expression".into());
        punctuation = vec![")", "]"];
    } else if has("||") {
        // Any operator could go on with the expression, but what is missing is its end.
        punctuation.truncate(6);
    } else {
        for (terminal, word) in [("type", "a type"), ("name", "a name"), ("text", "a string")] {
            words.extend(has(terminal).then(|| word.into()));
        }
    }
    words.extend(punctuation.into_iter().filter(|mark| has(mark)).map(|mark| format!("`{mark}`")));
    match words.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} or {last}", others.join(", ")),
        None => "something else".to_owned(),
    }
}
