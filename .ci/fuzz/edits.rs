//! Edits such as people make to a running game. Random bytes would seldom still compile.

use std::hash::{DefaultHasher, Hash, Hasher};

const TYPES: [&str; 9] =
    ["int", "float", "bool", "string", "object", "vector3f", "function", "hashtable", "int[]"];
const INITIALISERS: [&str; 7] = [
    "",
    " = 1",
    " = 'north'",
    " = RandomInt(9)",
    " = Missing()",
    " = create CScriptObject()",
    " = {1, 2}",
];
const KINDS: [&str; 7] = ["", "", "", "lazy", "computed", "private", "readonly"];
/// Each with a member that native code relies on, or that a descendant's does.
const BUILT_IN: [(&str, &str); 12] = [
    ("CInstance", "position"),
    ("CInstance", "depth"),
    ("CInstance", "visible"),
    ("CInstance", "angle"),
    ("CWallPlayer", "angle"),
    ("CWallPlayer", "radius"),
    ("CMockPlayer", "width"),
    ("CWallLayer", "paused"),
    ("CWall", "speed"),
    ("CVector3f", "x"),
    ("CScriptObject", "velocity"),
    ("CObjectSet", "extra"),
];

/// Its choices follow from the input, so that a finding can be repeated.
pub struct Editor {
    text: String,
    dice: DefaultHasher,
}

impl Editor {
    pub fn new(input: &[u8]) -> Editor {
        let mut dice = DefaultHasher::new();
        input.hash(&mut dice);
        Editor { text: String::from_utf8_lossy(input).into_owned(), dice }
    }

    /// The text with one or two edits.
    pub fn next_version(&mut self) -> Vec<u8> {
        let mut text = self.text.clone();
        (0..=self.below(2)).for_each(|_| self.edit(&mut text));
        text.into_bytes()
    }

    fn edit(&mut self, text: &mut String) {
        match self.below(8) {
            0 => text.truncate(self.place_after(text, "\n")),
            1 => {
                let start = self.place_after(text, "\n");
                let length = text[start..].find('\n').unwrap_or_default();
                text.replace_range(start..start + length, "");
            }
            2 => {
                let (old, new) = (self.pick(&TYPES), self.pick(&TYPES));
                let end = self.place_after(text, old);
                if text[..end].ends_with(old) {
                    text.replace_range(end - old.len()..end, new);
                }
            }
            3 => {
                let digit = self.below(10).to_string();
                text.insert_str(self.place_after(text, &digit), "1");
            }
            4 | 5 => {
                let (keyword, name) = self.pick(&[
                    ("class ", "added"),
                    ("struct ", "added"),
                    ("::OnCreate", "self.added"),
                ]);
                let start = self.place_after(text, keyword);
                if let Some(brace) = text[start..].find('{') {
                    text.insert_str(start + brace + 1, &self.declaration(name));
                }
            }
            6 => *text += &format!("\n{}", self.declaration("gAdded")),
            _ => {
                let ((class, member), kind) = (self.pick(&BUILT_IN), self.pick(&KINDS));
                let declaration = self.declaration(member);
                *text += &format!(
                    "\nclass {class} {{ {kind} {declaration} }} object gMade = create {class}();"
                );
            }
        }
    }

    fn declaration(&mut self, name: &str) -> String {
        format!("{} {name}{};", self.pick(&TYPES), self.pick(&INITIALISERS))
    }

    /// The end of some occurrence of `part`, or else of the text.
    fn place_after(&mut self, text: &str, part: &str) -> usize {
        let ends: Vec<usize> = text.match_indices(part).map(|(at, _)| at + part.len()).collect();
        if ends.is_empty() { text.len() } else { self.pick(&ends) }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn below(&mut self, bound: usize) -> usize {
        self.dice.write_u8(0);
        self.dice.finish() as usize % bound
    }
}
