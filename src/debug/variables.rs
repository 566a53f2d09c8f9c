//! The tree of variables: showing it, and setting what is in it.

use super::client::{Arguments, Client};
use super::previews::{preview, request_label};
use super::stack::Frame;
use super::wire::{Json, json};
use crate::compile::Access;
use crate::objects::Object;
use crate::value::{Handle, Result, Value, error, fail};
use crate::vm::bytecode::{self, Reading};
use crate::vm::schedule::Work;
use crate::vm::{Runtime, program};

/// Something with variables in it.
#[derive(Clone)]
pub enum Node {
    Locals(Frame),
    Globals,
    /// Those that have no parent.
    Roots,
    Children(Handle),
    /// The objects in a set.
    Contents(Handle),
    Requests,
    /// By id.
    Request(i32),
    /// An object or a container.
    Value(Value),
}

struct Variable {
    name: String,
    shown: Shown,
}

enum Shown {
    Value(Value),
    Text(String, Option<Node>),
}

fn variable(name: impl ToString, value: Value) -> Variable {
    Variable { name: name.to_string(), shown: Shown::Value(value) }
}

fn text(name: impl ToString, text: impl ToString, node: Option<Node>) -> Variable {
    Variable { name: name.to_string(), shown: Shown::Text(text.to_string(), node) }
}

impl Node {
    /// The object whose members these are, or null for the globals.
    pub fn holder(&self) -> Option<Handle> {
        match self {
            Node::Globals => Some(Handle::NULL),
            Node::Value(Value::Object(object)) => Some(*object),
            _ => None,
        }
    }

    fn objects(&self, vm: &Runtime) -> Option<Vec<Handle>> {
        Some(match *self {
            Node::Roots => vm
                .store
                .select(|it: &Object| it.links.as_ref().is_none_or(|it| it.parent.is_null())),
            Node::Children(parent) => vm.store.children(parent).collect(),
            Node::Contents(set) => vm.store.set(set)?.objects.keys().copied().collect(),
            _ => return None,
        })
    }

    /// How many variables there are in one that may be long, and that a client fetches in pages.
    fn length(&self, vm: &Runtime) -> Option<usize> {
        match self {
            Node::Value(Value::Array(_, array)) => Some(array.borrow().count()),
            Node::Value(Value::Table(table)) => Some(table.borrow().len()),
            Node::Requests => Some(vm.schedule.requests().count()),
            _ => self.objects(vm).map(|objects| objects.len()),
        }
    }

    fn variables(&self, vm: &mut Runtime, range: (usize, usize)) -> Result<Vec<Variable>> {
        fn page<T>(
            all: impl IntoIterator<Item = T>,
            (skipped, most): (usize, usize),
        ) -> impl Iterator<Item = T> {
            all.into_iter().skip(skipped).take(most)
        }
        Ok(match self {
            Node::Locals(frame) => frame
                .locals(vm)?
                .into_iter()
                .map(|local| variable(&vm.symbols[local.name], local.value))
                .collect(),
            Node::Globals => {
                let own = vm.program.globals().iter().filter(|(_, info)| !info.global.is_builtin);
                let own: Vec<_> = own
                    .map(|(name, info)| (vm.symbols[name].to_owned(), info.global.index))
                    .collect();
                own.into_iter()
                    .map(|(name, index)| read(name, program::read_global(vm, index)))
                    .collect()
            }
            Node::Roots | Node::Children(_) | Node::Contents(_) => {
                let objects = page(self.objects(vm).unwrap_or_default(), range);
                objects.map(|object| variable(object.id(), Value::Object(object))).collect()
            }
            Node::Requests => {
                let mut requests: Vec<_> = vm.schedule.requests().map(|it| it.1).collect();
                requests.sort_by_key(|request| request.id);
                page(requests, range)
                    .map(|it| text(it.id, request_label(vm, it), Some(Node::Request(it.id))))
                    .collect()
            }
            Node::Request(id) => {
                let request = vm.schedule.request(*id).map(|it| it.1);
                let request = request.ok_or_else(|| error!("the request is over"))?;
                let args =
                    if let Work::Call { args, .. } = &request.work { &args[..] } else { &[] };
                let args = (1..)
                    .zip(args)
                    .map(|(number, arg)| variable(format!("argument {number}"), arg.clone()));
                [variable("object", Value::Object(request.owner))].into_iter().chain(args).collect()
            }
            Node::Value(Value::Object(object)) => members(vm, *object)?,
            Node::Value(Value::Array(_, array)) => {
                let array = array.borrow();
                page(0..array.count() as i32, range)
                    .map(|index| read(format!("[{index}]"), array.get(index)))
                    .collect()
            }
            Node::Value(Value::Table(table)) => {
                let table = table.borrow();
                page(table.iter(), range)
                    .map(|(key, it)| variable(key.text(), it.value.clone()))
                    .collect()
            }
            Node::Value(Value::Struct(_, record)) => {
                let record = record.borrow();
                let fields = record.layout().fields.iter().zip(record.fields());
                fields
                    .map(|(field, value)| variable(&vm.symbols[field.name], value.clone()))
                    .collect()
            }
            Node::Value(_) => Vec::new(),
        })
    }

    /// Stores a value as a script would, though whatever the edit mode.
    fn store(&self, vm: &mut Runtime, name: &str, value: Value) -> Result<()> {
        let unknown = || error!("there is no variable `{name}` here");
        match self {
            Node::Locals(frame) => {
                let local =
                    frame.locals(vm)?.into_iter().find(|local| vm.symbols[local.name] == *name);
                frame.store(vm, &local.ok_or_else(unknown)?, value)
            }
            Node::Globals => {
                let global = program::changeable_global(vm, name)?;
                program::write_global(vm, global, value)
            }
            Node::Value(holder @ (Value::Object(_) | Value::Struct(..))) => {
                let name = vm.symbols.find(name).ok_or_else(unknown)?;
                bytecode::initialize(vm, holder, name, value)
            }
            Node::Value(array @ Value::Array(..)) => {
                let index = name.trim_matches(['[', ']']).parse().map_err(|_| unknown())?;
                bytecode::write_index(vm, array, &[Value::Int(index)], value)
            }
            Node::Value(Value::Table(table)) => {
                let key = table.borrow().keys().find(|key| key.text() == name).cloned();
                bytecode::write_entry(vm, table, key.ok_or_else(unknown)?, value)
            }
            _ => fail!("this cannot be changed"),
        }
    }
}

fn read(name: impl ToString, value: Result<Value>) -> Variable {
    match value {
        Ok(value) => variable(name, value),
        Err(error) => text(name, format!("<{}>", error.message()), None),
    }
}

/// Looking at an object runs none of its getters.
fn members(vm: &mut Runtime, object: Handle) -> Result<Vec<Variable>> {
    let members: Vec<_> = vm.shapes.members(vm.store.find(object)?.shape).collect();
    let member = |(name, _)| {
        let label = vm.symbols[name].to_owned();
        match bytecode::read_member(vm, object, name, Access::Inside) {
            Ok(Reading::Getter(_)) => text(label, "<evaluate it to see it>", None),
            Ok(Reading::Value(value)) => variable(label, value),
            Err(error) => read(label, Err(error)),
        }
    };
    let mut variables: Vec<Variable> = members.into_iter().map(member).collect();
    let contents = (!vm.store.is_group(object)).then_some(("[objects]", Node::Contents(object)));
    for (name, node) in contents.into_iter().chain([("[children]", Node::Children(object))]) {
        variables.extend(
            node.length(vm).filter(|&count| count > 0).map(|count| text(name, count, Some(node))),
        );
    }
    Ok(variables)
}

impl Client {
    pub(super) fn node(&self, args: Arguments) -> Result<Node> {
        let number = args.number("variablesReference")?;
        let node = number.checked_sub(1).and_then(|position| self.nodes.get(position));
        node.cloned().ok_or_else(|| error!("there are no variables with the reference {number}"))
    }

    /// Gives a description the number that its variables can be fetched by, if it has any.
    fn with_node(&mut self, vm: &Runtime, mut described: Json, node: Option<Node>) -> Json {
        described["variablesReference"] = node.as_ref().map_or(0, |_| self.nodes.len() + 1).into();
        if let Some(length) = node.as_ref().and_then(|node| node.length(vm)) {
            described["indexedVariables"] = length.into();
        }
        self.nodes.extend(node);
        described
    }

    /// `field` is what the protocol calls the text, which differs between requests.
    fn describe(&mut self, vm: &Runtime, field: &str, shown: Shown) -> Json {
        match shown {
            Shown::Text(text, node) => self.with_node(vm, json!({ field: text }), node),
            Shown::Value(value) => {
                let described =
                    json!({ field: preview(vm, &value), "type": value.ty().name(&vm.symbols) });
                let has_parts = value.ty().is_container() || vm.store.is_alive(value.handle());
                self.with_node(vm, described, has_parts.then_some(Node::Value(value)))
            }
        }
    }

    pub(super) fn scopes(&mut self, vm: &Runtime, args: Arguments) -> Result<Json> {
        self.selected = self.frame(args)?;
        let locals = self.selected.map(|frame| ("Locals", Node::Locals(frame)));
        let others =
            [("Globals", Node::Globals), ("Objects", Node::Roots), ("Requests", Node::Requests)];
        let scope = |(name, node): (&str, Node)| {
            let is_expensive = matches!(node, Node::Roots | Node::Requests);
            self.with_node(vm, json!({ "name": name, "expensive": is_expensive }), Some(node))
        };
        Ok(json!({ "scopes": locals.into_iter().chain(others).map(scope).collect::<Vec<_>>() }))
    }

    pub(super) fn variables(&mut self, vm: &mut Runtime, args: Arguments) -> Result<Json> {
        let node = self.node(args)?;
        let other_kind = if node.length(vm).is_some() { "named" } else { "indexed" };
        let mut described = Vec::new();
        if args.optional_text("filter") != Some(other_kind) {
            for Variable { name, shown } in node.variables(vm, args.page("start", "count"))? {
                let mut variable = self.describe(vm, "value", shown);
                variable["name"] = name.into();
                described.push(variable);
            }
        }
        Ok(json!({ "variables": described }))
    }

    pub(super) fn set_variable(&mut self, vm: &mut Runtime, args: Arguments) -> Result<Json> {
        let (node, name, code) = (self.node(args)?, args.text("name")?, args.text("value")?);
        let frame = match node {
            Node::Locals(frame) => Some(frame),
            _ => self.selected,
        };
        // As a result, a list is not taken for a block.
        let value = self.evaluate(vm, frame, &format!("return {code}"))?;
        node.store(vm, name, value)?;
        // The client is not to be stopped by its own change.
        self.notice_changes(vm);
        let stored = node.variables(vm, (0, usize::MAX))?.into_iter().find(|it| it.name == name);
        Ok(self.describe(vm, "value", stored.ok_or_else(|| error!("`{name}` is gone"))?.shown))
    }

    pub(super) fn evaluate_request(&mut self, vm: &mut Runtime, args: Arguments) -> Result<Json> {
        let value = self.evaluate(vm, self.frame(args)?, args.text("expression")?)?;
        if self.is_stopped {
            self.notice_changes(vm);
        }
        Ok(self.describe(vm, "result", Shown::Value(value)))
    }
}
