//! Cuts text into tokens, and works out the values of literals.

use logos::{Lexer, Logos};

use super::token::{Spanned, Token};
use super::{Diagnostics, Span, Symbols};

/// The value of a number literal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i32),
    Float(f32),
    /// Digits that are too many for an int, though they make a good float.
    Oversized(f32),
}

/// Parses one number literal, with a sign and blanks allowed.
pub fn parse_number(text: &str) -> Option<Number> {
    let text = text.trim();
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text).trim_start();
    let mut lexer = Token::lexer(digits);
    let token = lexer.next()?.ok().filter(|_| lexer.span() == (0..digits.len()))?;
    number(token, digits, text.starts_with('-'))
}

fn number(token: Token, text: &str, is_negative: bool) -> Option<Number> {
    let sign = if is_negative { -1 } else { 1 };
    let float = |text: &str| text.parse::<f32>().ok().filter(|value| value.is_finite());
    let radix = match (token, text.as_bytes().get(1)) {
        (Token::Int(_), Some(b'x' | b'X')) => 16,
        (Token::Int(_), Some(b'b' | b'B')) => 2,
        (Token::Int(_), _) => {
            let wide = text.parse::<i64>().ok();
            return match wide.and_then(|wide| i32::try_from(wide * i64::from(sign)).ok()) {
                Some(value) => Some(Number::Int(value)),
                None => Some(Number::Oversized(float(text)? * sign as f32)),
            };
        }
        (Token::Float(_), _) => {
            return Some(Number::Float(float(text.trim_end_matches(['f', 'F']))? * sign as f32));
        }
        _ => return None,
    };
    let bits = u32::from_str_radix(&text[2..], radix).ok()?;
    Some(Number::Int(bits.cast_signed().wrapping_mul(sign)))
}

/// What a stretch of text is, for colouring it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lexeme {
    Keyword,
    Type,
    Name,
    Number,
    Text,
    Comment,
    Other,
}

/// Classifies text that need not be valid.
pub fn lexemes(text: &str) -> impl Iterator<Item = (Lexeme, std::ops::Range<usize>)> {
    Token::lexer(text).spanned().map(|(token, range)| {
        let slice = &text[range.clone()];
        let lexeme = match token {
            Ok(Token::Name(_)) => Lexeme::Name,
            Ok(Token::Type(_)) => Lexeme::Type,
            Ok(Token::Int(_) | Token::Float(_)) => Lexeme::Number,
            _ if slice.starts_with(['"', '\'', '`']) => Lexeme::Text,
            _ if slice.starts_with("//") || slice.starts_with("/*") => Lexeme::Comment,
            Ok(_) if slice.starts_with(char::is_alphabetic) => Lexeme::Keyword,
            _ => Lexeme::Other,
        };
        (lexeme, range)
    })
}

/// All the tokens of the source. Mistakes are reported and, where possible, stepped over.
pub fn tokenize(
    symbols: &mut Symbols,
    diagnostics: &mut Diagnostics,
    must_stop: impl Fn() -> bool,
) -> Vec<Spanned> {
    let source = diagnostics.source().clone();
    let mut lexer = Token::lexer(source.text());
    if source.text().starts_with("#!") {
        lexer.bump(source.text().find('\n').unwrap_or(source.text().len()));
    }
    let mut tokens: Vec<Spanned> = Vec::with_capacity(source.text().len() / 4);
    while let Some(token) = lexer.next().filter(|_| !must_stop()) {
        let span = Span::new(lexer.span().start as u32, lexer.span().end as u32);
        let text = lexer.slice();
        let token = match token {
            Ok(Token::Comment) => continue,
            Ok(Token::Name(_)) => Token::Name(symbols.intern_transient(text)),
            Ok(token @ (Token::Int(_) | Token::Float(_))) => {
                number_token(token, text, lexer.remainder(), &tokens).unwrap_or_else(|message| {
                    diagnostics.error(span, message);
                    token
                })
            }
            Ok(token) => token,
            Err(()) => {
                diagnostics.error(span, unexpected(text));
                if !text.starts_with(['"', '\'', '`']) {
                    continue;
                }
                Token::Null
            }
        };
        tokens.push((span.start, token, span.end));
    }
    tokens
}

fn number_token(token: Token, text: &str, rest: &str, before: &[Spanned]) -> Result<Token, String> {
    if let (Token::Int(_), Some(after_point)) = (token, rest.strip_prefix('.'))
        && lacks_fraction(after_point)
    {
        let suffix = after_point.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        return Err(format!(
            "a float needs a digit after its point: write `{text}.0{suffix}`, not `{text}.{suffix}`"
        ));
    }
    let is_negated = match before {
        [.., (_, left, _), (_, Token::Minus, _)] => !left.ends_operand(),
        [(_, Token::Minus, _)] => true,
        _ => false,
    };
    match number(token, text, false) {
        Some(Number::Int(value)) => Ok(Token::Int(value)),
        Some(Number::Float(value)) => Ok(Token::Float(value)),
        // The minus sign is applied later, and leaves the smallest int as it is.
        _ if is_negated && number(token, text, true) == Some(Number::Int(i32::MIN)) => {
            Ok(Token::Int(i32::MIN))
        }
        _ if matches!(token, Token::Int(_)) => Err(format!("{text} does not fit in a 32-bit int")),
        _ => Err(format!("{text} does not fit in a 32-bit float")),
    }
}

/// Whether what follows `1.` makes it a float as C writes one, rather than a member of object 1.
fn lacks_fraction(after_point: &str) -> bool {
    let word_end = after_point.find(|c: char| !c.is_alphanumeric() && c != '_');
    let (word, rest) = after_point.split_at(word_end.unwrap_or(after_point.len()));
    match word.trim_end_matches(['f', 'F']).strip_prefix(['e', 'E']) {
        Some("") => word.len() == 1 && rest.starts_with(['+', '-']),
        Some(exponent) => exponent.bytes().all(|byte| byte.is_ascii_digit()),
        None => matches!(word, "" | "f" | "F"),
    }
}

fn unexpected(text: &str) -> String {
    match text.chars().next().unwrap_or(' ') {
        quote @ ('"' | '\'' | '`') => format!("this string never ends: it needs a closing {quote}"),
        '/' => "this comment never ends: it needs a closing */".to_owned(),
        quote @ ('“' | '”' | '‘' | '’') => {
            format!("unexpected character {quote}: strings take straight quotes")
        }
        other => format!("unexpected character `{}`", other.escape_debug()),
    }
}

/// Moves past a string, having seen its opening quote. False if it never ends.
pub(super) fn skip_string(lexer: &mut Lexer<Token>) -> bool {
    let quote = lexer.slice().as_bytes()[0];
    let mut is_escaped = false;
    let end = lexer.remainder().bytes().position(|byte| {
        let closes = byte == quote && !is_escaped;
        is_escaped = quote == b'"' && byte == b'\\' && !is_escaped;
        closes
    });
    lexer.bump(end.map_or(lexer.remainder().len(), |end| end + 1));
    end.is_some()
}

/// Moves past a comment, having seen its opening. False if it never ends.
pub(super) fn skip_comment(lexer: &mut Lexer<Token>) -> bool {
    let rest = lexer.remainder();
    let end = match lexer.slice() {
        "//" => rest.find('\n').or(Some(rest.len())),
        _ => rest.find("*/").map(|end| end + 2),
    };
    lexer.bump(end.unwrap_or(rest.len()));
    end.is_some()
}

/// The text that a string literal stands for.
pub fn unquote(span: Span, diagnostics: &mut Diagnostics) -> Box<str> {
    let source = diagnostics.source().clone();
    let literal = source.slice(span);
    let mut rest = &literal[1..literal.len() - 1];
    if !literal.starts_with('"') {
        return rest.into();
    }
    let mut text = String::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        rest = after;
        if let Some((character, length)) = escape(after) {
            text.push(character);
            rest = &after[length..];
        } else {
            let start = span.end - 1 - after.len() as u32;
            let braced = after.find('}').filter(|&end| after.starts_with("u{") && end < 12);
            let letter = &after[..after.ceil_char_boundary(braced.unwrap_or(0) + 1)];
            diagnostics.error(
                Span::new(start - 1, start + letter.len() as u32),
                format!(
                    "invalid escape `\\{letter}`: the escapes are \\n \\r \\t \\\\ \\\" and \
                     \\u{{1F600}}, and a string in 'single quotes' has none"
                ),
            );
        }
    }
    (text + rest).into()
}

/// The character that follows a backslash, and how many bytes spell it.
fn escape(text: &str) -> Option<(char, usize)> {
    match text.chars().next()? {
        'n' => Some(('\n', 1)),
        'r' => Some(('\r', 1)),
        't' => Some(('\t', 1)),
        same @ ('\\' | '"') => Some((same, 1)),
        _ => {
            let inside = text.strip_prefix("u{")?;
            let (digits, rest) = inside.split_at(inside.find(|c: char| !c.is_ascii_hexdigit())?);
            let character = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
            rest.starts_with('}').then_some((character, digits.len() + 3))
        }
    }
}
