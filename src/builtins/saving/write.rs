//! A snapshot as JSON. `docs/saving.md` describes the format.

use super::snapshot::{Snapshot, State};
use super::{FORMAT, VERSION};
use crate::syntax::{Symbol, sym};
use crate::value::{Handle, Result, RippleScope, TextBuffer, Value, error, fail};
use crate::vm::{Runtime, lifecycle, program};

pub fn write(vm: &mut Runtime, snapshot: &Snapshot) -> Result<String> {
    let mut writer = Writer { out: TextBuffer::new(&vm.heap), vm, snapshot, quoted: Vec::new() };
    writer.out.push(&format!(
        "{{\n  \"format\": \"{FORMAT}\",\n  \"version\": {VERSION},\n  \"root\": "
    ))?;
    writer.reference(snapshot.root)?;
    writer.out.push(",\n  \"objects\": [")?;
    for (position, state) in snapshot.objects.iter().enumerate() {
        writer.vm.heap.check_stop()?;
        writer.out.push(if position == 0 { "\n    {" } else { ",\n    {" })?;
        writer.object(state)?;
    }
    writer.out.push("\n  ]\n}\n")?;
    Ok(writer.out.into_string())
}

struct Writer<'a> {
    vm: &'a mut Runtime,
    snapshot: &'a Snapshot,
    out: TextBuffer,
    quoted: Vec<u8>,
}

impl Writer<'_> {
    fn object(&mut self, state: &State) -> Result<()> {
        let chain = self.vm.shapes[state.chain].clone();
        self.out.push("\"id\": ")?;
        self.reference(state.handle)?;
        self.out.push(", \"class\": ")?;
        self.symbol(chain.class)?;
        if !state.name.is_empty() {
            self.out.push(", \"name\": ")?;
            self.text(&state.name)?;
        }
        if let Some(named) = chain.named {
            self.out.push(", \"namespace\": ")?;
            self.symbol(named)?;
        }
        let blame = |it: &Self, part: &str| {
            format!("cannot save {part} of {}", program::describe(it.vm, state.handle))
        };
        for (key, object) in [
            ("world", state.world),
            ("last_made", state.last_made),
            ("made_for", state.made_for),
            ("iterates", state.iterates),
        ] {
            if !object.is_null() {
                self.out.push(&format!(", \"{key}\": "))?;
                self.reference(object).map_err(|error| error.context(blame(self, "the set")))?;
            }
        }
        for (key, objects) in
            [(", \"children\": ", &state.children), (", \"contents\": ", &state.contents)]
        {
            if !objects.is_empty() {
                self.out.push(key)?;
                let written = self.list("[", objects, "]", |it, &object| it.reference(object));
                written.map_err(|error| error.context(blame(self, "the contents")))?;
            }
        }
        for (position, (name, value)) in state.members.iter().enumerate() {
            self.out.push(if position == 0 { ", \"members\": {\n      " } else { ",\n      " })?;
            let written = self.named(*name, value);
            written.map_err(|error| {
                error.context(blame(self, &format!("the member `{}`", &self.vm.symbols[*name])))
            })?;
        }
        self.out.push(if state.members.is_empty() { "}" } else { "\n    }}" })
    }

    fn named(&mut self, name: Symbol, value: &Value) -> Result<()> {
        self.symbol(name)?;
        self.out.push(": ")?;
        self.typed(value)
    }

    /// `{"int": 5}`.
    fn typed(&mut self, value: &Value) -> Result<()> {
        self.out.push("{")?;
        self.text(&value.ty().name(&self.vm.symbols))?;
        self.out.push(": ")?;
        self.payload(value)?;
        self.out.push("}")
    }

    fn payload(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Void
            | Value::Cursor(_)
            | Value::Function(sym::NONE, _)
            | Value::Ripple(sym::NONE, _) => self.out.push("null"),
            Value::Int(_) | Value::Bool(_) => self.out.push_value(value, self.vm),
            Value::Float(number) => self.float(*number),
            Value::String(text) => self.text(text),
            Value::Vector(vector) => self.list("[", vector.to_array(), "]", Self::float),
            Value::Object(object) => self.reference(*object),
            Value::Function(name, Handle::NULL) => self.symbol(*name),
            Value::Function(name, object) => self.bound(*name, *object),
            Value::Ripple(name, scope) => match RippleScope::unpack(*scope) {
                RippleScope::Standard => self.symbol(*name),
                RippleScope::Proxy(object) => self.bound(*name, object),
                RippleScope::Class(class) => self.pair(*name, "class", |it| it.symbol(class)),
            },
            Value::Array(element, array) => {
                let item = if element.ty() == crate::syntax::Type::Any {
                    Self::typed
                } else {
                    Self::payload
                };
                self.list("[", array.borrow().iter(), "]", |it, value| item(it, &value?))
            }
            Value::Table(table) => {
                self.list("[", table.borrow().iter(), "]", |it, (key, entry)| {
                    it.out.push("{\"key\": ")?;
                    match &key.parts()[..] {
                        [only] => it.text(only)?,
                        parts => it.list("[", parts, "]", |it, part| it.text(part))?,
                    }
                    it.out.push(if entry.is_declared {
                        ", \"declared\": true, \"value\": "
                    } else {
                        ", \"value\": "
                    })?;
                    it.typed(&entry.value)?;
                    it.out.push("}")
                })
            }
            Value::Struct(_, record) => {
                let record = record.borrow();
                self.list(
                    "{",
                    record.layout().fields.iter().zip(record.fields()),
                    "}",
                    |it, (field, value)| it.named(field.name, value),
                )
            }
        }
    }

    fn list<T>(
        &mut self,
        open: &str,
        items: impl IntoIterator<Item = T>,
        close: &str,
        write: impl Fn(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        self.out.push(open)?;
        for (position, item) in items.into_iter().enumerate() {
            self.vm.heap.check_stop()?;
            self.out.push(if position == 0 { "" } else { ", " })?;
            write(self, item)?;
        }
        self.out.push(close)
    }

    /// A method or a ripple of an object. That of a dead one is null.
    fn bound(&mut self, name: Symbol, object: Handle) -> Result<()> {
        match self.vm.store.is_alive(object) {
            true => self.pair(name, "of", |it| it.reference(object)),
            false => self.out.push("null"),
        }
    }

    fn pair(
        &mut self,
        name: Symbol,
        key: &str,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.out.push("{\"name\": ")?;
        self.symbol(name)?;
        self.out.push(&format!(", \"{key}\": "))?;
        write(self)?;
        self.out.push("}")
    }

    fn reference(&mut self, object: Handle) -> Result<()> {
        if let Some(&position) = self.snapshot.positions.get(&object) {
            return self.out.push_int(position as i32 + 1);
        } else if !self.vm.store.is_alive(object) {
            return self.out.push("null");
        }
        if let Some(&class) = lifecycle::limited_classes(self.vm, object)?.first() {
            self.out.push("{\"limited\": ")?;
            self.symbol(class)?;
        } else if self.vm.store.has_unique_name(object) {
            self.out.push("{\"name\": ")?;
            self.text(&self.vm.store.name(object))?;
        } else {
            fail!(
                "it refers to {}, which is outside the subtree, is not limited and has no unique name",
                program::describe(self.vm, object)
            );
        }
        self.out.push("}")
    }

    /// The shortest digits that give the same float back.
    fn float(&mut self, number: f32) -> Result<()> {
        match number.is_finite() {
            true => self.out.push(&format!("{number:?}")),
            false => self.text(&number.to_string().to_lowercase()),
        }
    }

    fn symbol(&mut self, name: Symbol) -> Result<()> {
        quote(&self.vm.symbols[name], &mut self.quoted, &mut self.out)
    }

    fn text(&mut self, text: &str) -> Result<()> {
        self.vm.heap.check_room(text.len())?;
        quote(text, &mut self.quoted, &mut self.out)
    }
}

fn quote(text: &str, buffer: &mut Vec<u8>, out: &mut TextBuffer) -> Result<()> {
    buffer.clear();
    serde_json::to_writer(&mut *buffer, text).map_err(|cause| error!("{cause}"))?;
    out.push(&String::from_utf8_lossy(buffer))
}
