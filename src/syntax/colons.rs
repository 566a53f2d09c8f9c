//! Decides which colons reach into a value, as in `v:x`, and turns those into dots.

use super::token::{Spanned, Token};
use super::{Diagnostics, Span};

/// The question marks and colons met so far in one expression, at one level of brackets.
#[derive(Default)]
pub struct Colons {
    /// In a `case` label or before a `foreach` colon, no colon is a member colon.
    pub is_in_label: bool,
    /// Token positions of each `?` that no colon has closed yet.
    open_questions: Vec<usize>,
    /// Token positions of the tight colons that may have to close one.
    undecided: Vec<usize>,
}

impl Colons {
    pub fn question(&mut self, position: usize) {
        self.open_questions.push(position);
    }

    /// Takes note of the colon at `position`. One that is not tight is never a member colon.
    pub fn colon(&mut self, tokens: &mut [Spanned], position: usize, is_tight: bool) {
        if !is_tight || self.is_in_label {
            self.is_in_label &= self.open_questions.pop().is_some();
        } else if self.open_questions.is_empty() {
            tokens[position].1 = Token::Dot;
        } else {
            self.undecided.push(position);
        }
    }

    /// Settles the tight colons, at the end of the expression.
    #[inline]
    pub fn settle(&mut self, tokens: &mut [Spanned], diagnostics: &mut Diagnostics) {
        if !self.undecided.is_empty() {
            self.settle_undecided(tokens, diagnostics);
        }
        self.open_questions.clear();
    }

    fn settle_undecided(&mut self, tokens: &mut [Spanned], diagnostics: &mut Diagnostics) {
        let first_open = self.open_questions.first().copied().unwrap_or(usize::MAX);
        let mut members = self.undecided.partition_point(|&colon| colon < first_open);
        let spare = (self.undecided.len() - members).saturating_sub(self.open_questions.len());
        if spare > 0 {
            let (start, _, end) = tokens[self.undecided[members]];
            diagnostics.error(
                Span::new(start, end),
                "more than one colon could belong to the `?`: put blanks around the one that does",
            );
            members += spare;
        }
        for &colon in &self.undecided[..members] {
            tokens[colon].1 = Token::Dot;
        }
        self.undecided.clear();
    }
}
