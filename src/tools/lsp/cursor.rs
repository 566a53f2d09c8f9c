//! Reading the text around a cursor, which seldom parses while it is being typed.

use std::ops::Range;

use crate::syntax::{Lexeme, lexemes};

/// One step on the way to a receiver.
#[derive(Clone, Copy, PartialEq)]
pub enum Step<'a> {
    /// With whether it is called.
    Name(&'a str, bool),
    Index,
    Text,
    /// Something that is not followed.
    Unknown,
}

/// What comes before a name.
pub enum Before<'a> {
    Nothing,
    /// `Ns::` or `super::`.
    Namespace(&'a str),
    /// Steps from the left, and then a dot or a colon.
    Receiver(Vec<Step<'a>>),
    Create,
}

type Word<'a> = (Lexeme, &'a str, Range<usize>);

fn words(text: &str) -> Vec<Word<'_>> {
    let code = lexemes(text).filter(|(lexeme, _)| *lexeme != Lexeme::Comment);
    code.map(|(lexeme, range)| (lexeme, &text[range.clone()], range)).collect()
}

fn is_name(lexeme: Lexeme) -> bool {
    matches!(lexeme, Lexeme::Name | Lexeme::Keyword | Lexeme::Type)
}

/// Where the word that ends at `offset` starts. `None` within a comment or a string.
pub fn word_start(text: &str, offset: usize) -> Option<usize> {
    match lexemes(text).take_while(|(_, range)| range.start < offset).last() {
        Some((Lexeme::Comment, range))
            if offset < range.end
                || !text[range.clone()].ends_with("*/") && offset == range.end =>
        {
            None
        }
        Some((Lexeme::Text, range))
            if offset < range.end
                || !text[range.start + 1..range.end]
                    .ends_with(&text[range.start..=range.start]) =>
        {
            None
        }
        Some((lexeme, range)) if is_name(lexeme) && offset <= range.end => Some(range.start),
        _ => Some(offset),
    }
}

/// `line` is the text from the start of a line up to a name, which may be on a later one.
pub fn before_name(line: &str) -> Before<'_> {
    let mut words = words(line);
    match words.pop() {
        Some((_, "create" | "create_local", _)) => Before::Create,
        Some((_, "::", _)) => Before::Namespace(words.last().map_or("", |word| word.1)),
        Some((_, ".", _)) => Before::Receiver(receiver(words)),
        // A member colon has no blank on either side.
        Some((_, ":", range))
            if range.end == line.len()
                && words.last().is_some_and(|word| word.2.end == range.start)
                && !matches!(words[0].1, "case" | "default") =>
        {
            Before::Receiver(receiver(words))
        }
        _ => Before::Nothing,
    }
}

fn receiver(mut words: Vec<Word<'_>>) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
    while let Some((lexeme, word, _)) = words.pop() {
        if matches!(word, ")" | "]") {
            skip_brackets(&mut words);
        }
        steps.push(match (lexeme, word) {
            (_, "]") => Step::Index,
            (_, ")") => {
                words.pop_if(|it| is_name(it.0)).map_or(Step::Unknown, |it| Step::Name(it.1, true))
            }
            (Lexeme::Text, _) => Step::Text,
            _ if is_name(lexeme) => Step::Name(word, false),
            _ => Step::Unknown,
        });
        let is_tight =
            |words: &[Word]| matches!(words, [.., a, (_, ":", colon)] if a.2.end == colon.start);
        if word != "]" {
            let goes_on = words.last().is_some_and(|it| it.1 == ".") || is_tight(&words);
            if !goes_on {
                break;
            }
            words.pop();
        }
    }
    steps.reverse();
    steps
}

/// Takes off all back to the bracket that opens the one which has just been taken.
fn skip_brackets(words: &mut Vec<Word>) {
    let mut depth = 1;
    while depth > 0
        && let Some((_, word, _)) = words.pop()
    {
        depth += i32::from(matches!(word, ")" | "]")) - i32::from(matches!(word, "(" | "["));
    }
}

/// The name of the innermost call whose arguments the text ends in, and which argument that is.
pub fn open_call(text: &str) -> Option<(Range<usize>, u32)> {
    let (mut open, mut previous) = (Vec::new(), None);
    for (lexeme, word, range) in words(text) {
        match word {
            "(" | "[" | "{" => open.push((previous.take().filter(|_| word == "("), 0)),
            ")" | "]" | "}" => _ = open.pop(),
            "," => open.last_mut().into_iter().for_each(|(_, commas)| *commas += 1),
            ";" => open.clear(),
            _ => {}
        }
        previous = matches!(lexeme, Lexeme::Name | Lexeme::Type).then_some(range);
    }
    open.into_iter().rev().find_map(|(name, commas)| Some((name?, commas)))
}

/// Where each parameter is in a declaration.
pub fn parameters(label: &str) -> Vec<Range<usize>> {
    let (mut found, mut depth, mut current) = (Vec::new(), 0, None::<Range<usize>>);
    for (_, word, range) in words(label) {
        depth -= i32::from(word == ")");
        match (depth, word) {
            (0, _) | (1, ",") => found.extend(current.take()),
            _ => current.get_or_insert(range.clone()).end = range.end,
        }
        depth += i32::from(word == "(");
    }
    found
}

/// On one line.
pub fn without_comments(code: &str) -> String {
    let (mut text, mut end) = (String::new(), 0);
    for (_, word, range) in words(code) {
        text += if range.start > end && !text.is_empty() { " " } else { "" };
        text += word;
        end = range.end;
    }
    text
}

/// The text with its open blocks closed, and with nothing left of the statement at the cursor but
/// the variables that it declares. All else keeps its place.
pub fn repaired(text: &str, cursor: Option<usize>) -> String {
    let (words, mut repaired) = (words(text), text.to_owned());
    if let Some(cursor) = cursor {
        let Range { start, end } = statement_at(text, &words, cursor);
        repaired.replace_range(start..end, &" ".repeat(end - start));
        let within: Vec<&Word> =
            words.iter().filter(|word| start <= word.2.start && word.2.end <= end).collect();
        for triple in within.windows(3) {
            if let [
                (Lexeme::Type | Lexeme::Name, _, ty),
                (Lexeme::Name, ..),
                (_, "=" | ":" | "," | ";" | ")", after),
            ] = triple
            {
                repaired.replace_range(
                    ty.start..after.end,
                    &format!("{};", &text[ty.start..after.start]),
                );
            }
        }
    }
    let count = |brace| words.iter().filter(|word| word.1 == brace).count();
    repaired + "\n" + &"}".repeat(count("{").saturating_sub(count("}")))
}

/// It ends with the cursor's line at the latest.
fn statement_at(text: &str, words: &[Word], cursor: usize) -> Range<usize> {
    let line_end = text[cursor..].find('\n').map_or(text.len(), |length| cursor + length);
    let (mut start, mut head_semicolons) = (0, 0);
    for (_, word, range) in words.iter().take_while(|word| word.2.start < line_end) {
        match *word {
            "for" => head_semicolons = 2,
            ";" if head_semicolons > 0 => head_semicolons -= 1,
            ";" | "{" | "}" if range.start >= cursor => return start..range.start,
            ";" | "{" | "}" => (start, head_semicolons) = (range.end, 0),
            _ => {}
        }
    }
    start..line_end
}
