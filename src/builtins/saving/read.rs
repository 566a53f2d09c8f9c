//! JSON as a snapshot. It changes no object, and each mistake is given its line.
//!
//! The text is taken apart a level at a time, so that no depth of it can overflow the stack, and
//! so that every piece still knows where it is.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use serde_json::value::RawValue;

use super::json::{Fields, Json};
use super::snapshot::{Snapshot, State, gather};
use super::{FORMAT, VERSION};
use crate::syntax::ast::MAX_NESTING;
use crate::syntax::{Symbol, Type, sym};
use crate::value::{
    self, Array, Charge, Entry, Handle, Key, Result, RippleScope, Str, Table, Value, Vec3, quoted,
};
use crate::vm::reload::{self, Pending};
use crate::vm::{Runtime, lifecycle, program};

pub fn read(vm: &mut Runtime, text: &str, replace: Handle) -> Result<Snapshot> {
    let mut file = Json::parse(text)?.fields()?;
    match file.optional("format").map(Json::get::<Cow<str>>) {
        Some(Ok(format)) if format == FORMAT => {}
        _ => value::fail!("it is not a Tin save file: it lacks \"format\": \"{FORMAT}\""),
    }
    let version = file.required("version")?;
    match version.get()? {
        VERSION => {}
        newer if newer > VERSION => {
            return Err(version.error(format!(
                "it has format version {newer}, which is newer than this Tin's {VERSION}"
            )));
        }
        _ => return Err(version.error("there is no such format version")),
    }
    let (root, objects) = (file.required("root")?, file.required("objects")?.items()?);
    file.finish()?;
    let going = if replace.is_null() {
        HashSet::default()
    } else {
        gather(vm, replace)?.into_iter().collect()
    };
    let charge = Charge::new(&vm.heap, objects.len() * 64)?;
    let mut reader =
        Reader { vm, going, positions: HashMap::default(), initializers: Pending::new() };
    // An object may refer to a later one, so all ids come first.
    for (position, object) in objects.iter().enumerate() {
        reader.vm.heap.check_stop()?;
        let id = object.fields()?.required("id")?;
        if reader.positions.insert(stand_in(id)?, position).is_some() {
            return Err(id.error("another object has this id"));
        }
    }
    let root = reader.inner(root)?;
    let mut snapshot = Snapshot {
        root,
        objects: Vec::new(),
        positions: HashMap::default(),
        is_from_file: true,
        initializers: Pending::new(),
        charge,
    };
    for object in &objects {
        reader.vm.heap.check_stop()?;
        snapshot.push(reader.object(object.fields()?)?)?;
    }
    (snapshot.positions, snapshot.initializers) = (reader.positions, reader.initializers);
    check_ties(vm, &snapshot).map_err(|(position, problem)| objects[position].error(problem))?;
    Ok(snapshot)
}

/// Index 0 is no live object's, so a stand-in is never taken for a real handle.
fn stand_in(id: Json) -> Result<Handle> {
    Some(id.get::<i32>()?)
        .filter(|&id| id > 0)
        .map(|id| Handle::new(0, id as u32))
        .ok_or_else(|| id.error("an id is above 0"))
}

/// Checks that the objects form trees, and that worlds and sets are what they are said to be.
fn check_ties(vm: &Runtime, snapshot: &Snapshot) -> Result<(), (usize, &'static str)> {
    let Snapshot { objects, positions, .. } = snapshot;
    let is_a = |position: usize, class| vm.shapes[objects[position].chain].order.contains(&class);
    let mut has_parent = vec![false; objects.len()];
    for (position, state) in objects.iter().enumerate() {
        let own_world = if is_a(position, sym::WORLD) { state.handle } else { state.world };
        let problem = if !state.contents.is_empty()
            && (!is_a(position, sym::OBJECT_SET) || is_a(position, sym::OBJECT_GROUP))
        {
            Some("it has contents, but its class is not a set")
        } else if positions
            .get(&state.world)
            .is_some_and(|&world| !is_a(world, sym::WORLD) || own_world != state.world)
        {
            Some("its world is not a world, or it is one itself")
        } else if state.iterates.is_null() == is_a(position, sym::GROUP_ITERATOR)
            || positions
                .get(&state.iterates)
                .is_some_and(|&set| set >= position || !is_a(set, sym::OBJECT_SET))
            || (vm.store.is_alive(state.iterates) && vm.store.set(state.iterates).is_none())
        {
            Some("an iterator, and nothing else, needs a set that is older than it")
        } else {
            state.children.iter().map(|child| positions[child]).find_map(|child| {
                let is_misplaced = objects[child].handle == snapshot.root
                    || objects[child].world != own_world
                    || is_a(child, sym::WORLD);
                (std::mem::replace(&mut has_parent[child], true) || is_misplaced)
                    .then_some("one of its children has another parent or world, or is the root")
            })
        };
        problem.map_or(Ok(()), |problem| Err((position, problem)))?;
    }
    let mut pending: Vec<usize> =
        (0..objects.len()).filter(|&position| !has_parent[position]).collect();
    while let Some(position) = pending.pop() {
        has_parent[position] = false;
        pending.extend(objects[position].children.iter().map(|child| positions[child]));
    }
    has_parent
        .iter()
        .position(|&is_unreached| is_unreached)
        .map_or(Ok(()), |it| Err((it, "its parents form a cycle")))
}

struct Reader<'a> {
    vm: &'a mut Runtime,
    /// The objects that go with the one to be replaced, and so cannot be referred to.
    going: HashSet<Handle>,
    positions: HashMap<Handle, usize>,
    initializers: Pending,
}

impl Reader<'_> {
    fn object(&mut self, mut fields: Fields) -> Result<State> {
        let class = fields.required("class")?;
        let named = fields.optional("namespace").map(Json::get::<Cow<str>>).transpose()?;
        let chain =
            program::known_namespace(self.vm, &class.get::<Cow<str>>()?).and_then(|known| {
                let named =
                    named.map(|named| program::known_namespace(self.vm, &named)).transpose()?;
                lifecycle::chain_with(self.vm, named, known)
            });
        let chain = chain.map_err(|error| class.error(error.message()))?;
        let mut state =
            State { handle: stand_in(fields.required("id")?)?, chain, ..State::default() };
        if let Some(name) = fields.optional("name") {
            state.name = self.text(name)?;
        }
        state.world =
            fields.optional("world").map_or(Ok(Handle::NULL), |world| self.inner(world))?;
        state.last_made =
            fields.optional("last_made").map_or(Ok(Handle::NULL), |last| self.inner(last))?;
        state.made_for =
            fields.optional("made_for").map_or(Ok(Handle::NULL), |holder| self.inner(holder))?;
        state.iterates =
            fields.optional("iterates").map_or(Ok(Handle::NULL), |set| self.reference(set))?;
        for child in fields.optional("children").map_or(Ok(Vec::new()), Json::items)? {
            state.children.push(self.inner(child)?);
        }
        for item in fields.optional("contents").map_or(Ok(Vec::new()), Json::items)? {
            state.contents.push(self.reference(item)?);
        }
        if let Some(members) = fields.optional("members") {
            state.members = self.named_values(members, 0)?;
        }
        fields.finish().map(|()| state)
    }

    fn named_values(&mut self, json: Json, depth: usize) -> Result<Vec<(Symbol, Value)>> {
        let mut values = Vec::new();
        for (name, value) in json.fields()?.into_all() {
            values.push((self.vm.intern_charged(&name)?, self.typed(value, depth)?));
        }
        let mut names: smallvec::SmallVec<[Symbol; 16]> =
            values.iter().map(|(name, _)| *name).collect();
        names.sort_unstable();
        match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => {
                Err(json.error(format!("{} is here twice", quoted(&self.vm.symbols[pair[0]]))))
            }
            None => Ok(values),
        }
    }

    /// `{"int": 5}`.
    fn typed(&mut self, json: Json, depth: usize) -> Result<Value> {
        let mut all = json.fields()?.into_all();
        let (Some((name, payload)), None) = (all.next(), all.next()) else {
            return Err(json.error("expected one type and its value, as in {\"int\": 5}"));
        };
        let ty = Type::from_name(&name, &self.vm.symbols).filter(|&ty| {
            match ty.element().unwrap_or(ty) {
                Type::Struct(name) => self.vm.program.classes().layout(name).is_some(),
                element => element != Type::Void && ty != Type::Any,
            }
        });
        self.payload(
            ty.ok_or_else(|| json.error(format!("unknown type {}", quoted(&name))))?,
            payload,
            depth,
        )
    }

    fn payload(&mut self, ty: Type, json: Json, depth: usize) -> Result<Value> {
        if ty.is_container() && depth >= MAX_NESTING {
            return Err(
                json.error(format!("this value nests deeper than the limit of {MAX_NESTING}"))
            );
        }
        crate::syntax::stack::with_room(depth, || match ty {
            Type::Array(element) => self.array(element.ty(), json, depth + 1),
            Type::Table => self.table(json, depth + 1),
            Type::Struct(name) => {
                let fields = self.named_values(json, depth + 1)?;
                reload::struct_from_fields(self.vm, name, fields, &mut self.initializers)
            }
            Type::Any => self.typed(json, depth),
            _ => self.scalar(ty, json),
        })
    }

    fn scalar(&mut self, ty: Type, json: Json) -> Result<Value> {
        Ok(match ty {
            Type::Int => Value::Int(json.get()?),
            Type::Bool => Value::Bool(json.get()?),
            Type::Float => Value::Float(float(json)?),
            Type::String => Value::String(self.text(json)?),
            Type::Object => Value::Object(self.reference(json)?),
            Type::Vector => match json.items()?[..] {
                [x, y, z] => Value::Vector(Vec3::new(float(x)?, float(y)?, float(z)?)),
                _ => return Err(json.error("a vector3f is three numbers")),
            },
            _ if json.raw() == "null" => Value::zero(ty, &self.vm.heap)?,
            _ => {
                let (name, scope) = self.bound(json, ty == Type::Ripple)?;
                if ty == Type::Ripple {
                    Value::Ripple(name, scope.pack())
                } else {
                    Value::Function(name, Handle(scope.pack()))
                }
            }
        })
    }

    /// A function's or a ripple's name, and whose it is.
    fn bound(&mut self, json: Json, may_be_of_class: bool) -> Result<(Symbol, RippleScope)> {
        if json.raw().starts_with('"') {
            return Ok((self.vm.intern_charged(&json.get::<Cow<str>>()?)?, RippleScope::Standard));
        }
        let mut fields = json.fields()?;
        let name = self.vm.intern_charged(&fields.required("name")?.get::<Cow<str>>()?)?;
        let scope = match may_be_of_class.then(|| fields.optional("class")).flatten() {
            Some(class) => RippleScope::Class(
                program::known_namespace(self.vm, &class.get::<Cow<str>>()?)
                    .map_err(|it| class.error(it.message()))?,
            ),
            None => RippleScope::Proxy(self.reference(fields.required("of")?)?),
        };
        fields.finish().map(|()| (name, scope))
    }

    fn array(&mut self, element: Type, json: Json, depth: usize) -> Result<Value> {
        let heap = self.vm.heap.clone();
        heap.check_room(json.raw().len() * size_of::<&RawValue>() / 2)?;
        Array::collect(
            element,
            &heap,
            json.items()?.into_iter().map(|item| self.payload(element, item, depth)),
        )
        .map(Value::from)
    }

    fn table(&mut self, json: Json, depth: usize) -> Result<Value> {
        let mut table = Table::new(&self.vm.heap)?;
        for item in json.items()? {
            self.vm.heap.check_stop()?;
            let mut fields = item.fields()?;
            let key = self.key(fields.required("key")?)?;
            let is_declared = fields.optional("declared").map_or(Ok(false), Json::get)?;
            let value = self.typed(fields.required("value")?, depth)?;
            fields.finish()?;
            if table.get(&key).is_some() {
                return Err(item.error("another entry has this key"));
            }
            table.push(key, Entry { value, is_declared })?;
        }
        Ok(table.into())
    }

    fn key(&mut self, json: Json) -> Result<Key> {
        let parts = if json.raw().starts_with('[') { json.items()? } else { vec![json] };
        let parts = parts
            .into_iter()
            .map(|part| self.text(part).map(Value::String))
            .collect::<Result<Vec<_>>>()?;
        Key::new(&parts, self.vm).map_err(|error| json.error(error.message()))
    }

    fn text(&self, json: Json) -> Result<Str> {
        Str::new(&json.get::<Cow<str>>()?, &self.vm.heap)
    }

    /// An object of the file.
    fn inner(&self, id: Json) -> Result<Handle> {
        Some(stand_in(id)?)
            .filter(|it| self.positions.contains_key(it))
            .ok_or_else(|| id.error("no object in the file has this id"))
    }

    fn reference(&mut self, json: Json) -> Result<Handle> {
        if json.raw() == "null" {
            return Ok(Handle::NULL);
        } else if !json.raw().starts_with('{') {
            return self.inner(json);
        }
        let mut fields = json.fields()?;
        let (found, what) = match fields.optional("limited") {
            Some(class) => {
                let name = class.get::<Cow<str>>()?;
                let class = self.vm.symbols.find(&name).unwrap_or_default();
                (
                    lifecycle::limited_object(
                        self.vm,
                        class,
                        self.vm.schedule.clock().current_world(),
                    ),
                    format!("object of the limited class {name}"),
                )
            }
            None => {
                let name = fields.required("name")?.get::<Cow<str>>()?;
                (self.vm.store.named(&name), format!("object named {}", quoted(&name)))
            }
        };
        fields.finish()?;
        match found.is_null() || self.going.contains(&found) {
            true => Err(json.error(format!("it refers to an {what}, and there is none"))),
            false => Ok(found),
        }
    }
}

/// Read from its own digits, so that it is rounded only once.
fn float(json: Json) -> Result<f32> {
    let number = match json.raw() {
        word @ ("\"nan\"" | "\"inf\"" | "\"-inf\"") => word.trim_matches('"').parse().ok(),
        digits => digits.parse().ok().filter(|number: &f32| number.is_finite()),
    };
    number.ok_or_else(|| json.error("expected a float"))
}
