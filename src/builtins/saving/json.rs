//! A piece of JSON that knows where in its file it is.

use std::borrow::Cow;
use std::fmt::Display;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::value::{Error, Result, error, quoted};

#[derive(Clone, Copy)]
pub struct Json<'a> {
    file: &'a str,
    raw: &'a str,
}

/// The entries of an object that have not been asked for yet.
pub struct Fields<'a> {
    whole: Json<'a>,
    entries: Entries<'a>,
}

type Entries<'a> = smallvec::SmallVec<[(Cow<'a, str>, &'a RawValue); 8]>;

impl<'a> Json<'a> {
    /// Checks the syntax of the whole text.
    pub fn parse(file: &'a str) -> Result<Json<'a>> {
        let cause = match serde_json::from_str::<&RawValue>(file) {
            Ok(raw) => return Ok(Json { file, raw: raw.get() }),
            Err(cause) => cause,
        };
        // A file that stops inside a number is wrong only for want of a digit.
        let with_digit =
            || serde_json::from_str::<&RawValue>(&format!("{file}0")).is_err_and(|it| it.is_eof());
        match cause.is_eof() || with_digit() {
            true => Err(error!("it is cut short, at line {}", cause.line())),
            false => Err(error!("it is not valid JSON: {cause}")),
        }
    }

    pub fn raw(self) -> &'a str {
        self.raw
    }

    #[cold]
    pub fn error(self, problem: impl Display) -> Error {
        let offset = self.raw.as_ptr().addr() - self.file.as_ptr().addr();
        error!("line {}: {problem}", self.file[..offset].matches('\n').count() + 1)
    }

    pub fn get<T: Deserialize<'a>>(self) -> Result<T> {
        serde_json::from_str(self.raw).map_err(|cause| self.unexpected(&cause))
    }

    pub fn items(self) -> Result<Vec<Json<'a>>> {
        Ok(self
            .get::<Vec<&RawValue>>()?
            .into_iter()
            .map(|raw| Json { raw: raw.get(), ..self })
            .collect())
    }

    pub fn fields(self) -> Result<Fields<'a>> {
        let entries = serde_json::Deserializer::from_str(self.raw).deserialize_map(EntriesVisitor);
        Ok(Fields { whole: self, entries: entries.map_err(|cause| self.unexpected(&cause))? })
    }

    /// The parser's own position counts from this piece, so it is left out.
    fn unexpected(self, cause: &serde_json::Error) -> Error {
        let cause = cause.to_string();
        self.error(format_args!(
            "{:.200}",
            cause.rsplit_once(" at line ").map_or(&*cause, |(problem, _)| problem)
        ))
    }
}

impl<'a> Fields<'a> {
    pub fn optional(&mut self, key: &str) -> Option<Json<'a>> {
        let position = self.entries.iter().position(|(name, _)| name == key)?;
        Some(Json { raw: self.entries.swap_remove(position).1.get(), ..self.whole })
    }

    pub fn required(&mut self, key: &str) -> Result<Json<'a>> {
        self.optional(key).ok_or_else(|| self.whole.error(format_args!("\"{key}\" is missing")))
    }

    pub fn into_all(self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> {
        self.entries
            .into_iter()
            .map(move |(name, raw)| (name, Json { raw: raw.get(), ..self.whole }))
    }

    /// Fails if any entry is left, since a mistyped key would otherwise lose its value unseen.
    pub fn finish(self) -> Result<()> {
        match self.into_all().next() {
            Some((name, json)) => Err(json
                .error(format_args!("{} does not belong here, or is here twice", quoted(&name)))),
            None => Ok(()),
        }
    }
}

/// Keeps the entries in order, repeated keys included.
struct EntriesVisitor;

impl<'a> Visitor<'a> for EntriesVisitor {
    type Value = Entries<'a>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("{…}")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Entries<'a>, M::Error> {
        let mut entries = Entries::new();
        while let Some(key) = map.next_key_seed(KeyVisitor)? {
            entries.push((key, map.next_value()?));
        }
        Ok(entries)
    }
}

/// Borrows a key from the file, unless it has escapes.
struct KeyVisitor;

impl<'a> DeserializeSeed<'a> for KeyVisitor {
    type Value = Cow<'a, str>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Cow<'a, str>, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'a> Visitor<'a> for KeyVisitor {
    type Value = Cow<'a, str>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a key")
    }

    fn visit_borrowed_str<E>(self, key: &'a str) -> Result<Cow<'a, str>, E> {
        Ok(Cow::Borrowed(key))
    }

    fn visit_str<E>(self, key: &str) -> Result<Cow<'a, str>, E> {
        Ok(Cow::Owned(key.to_owned()))
    }
}
