//! The built-ins that print what exists. A filter keeps the lines that contain it, in any case.

use crate::compile::{Access, FunctionName};
use crate::objects::Storage;
use crate::syntax::{KEYWORDS, Symbol};
use crate::value::{self, Handle, Result, Value, quoted};
use crate::vm::{Callee, Library, Vm, Work};

pub fn register(library: &mut Library) {
    library.add("ListObjects(filter) // Prints every object.", |vm: &mut Vm, filter: &str| {
        print_objects(vm, vm.store.select(|_| true), filter)
    });
    library.add("ListGlobals(filter) // Prints the global variables, with their values.", globals);
    library.add(
        "ListVariables(filter) // Prints an object's members or, given text, the globals.",
        |vm: &mut Vm, subject: &Value| match subject {
            Value::Object(_) | Value::Int(_) => {
                vm.handle_in(subject.clone()).and_then(|object| members(vm, object, ""))
            }
            _ => value::text_of(subject, vm).and_then(|filter| globals(vm, &filter)),
        },
    );
    library.add(
        "ListFunctions(filter) // Prints the global functions.",
        |vm: &mut Vm, filter: &str| print_functions(vm, &[String::new()], filter),
    );
    for declaration in [
        "ListMethods(filter) // Prints the methods of every namespace.",
        "FindMethod(filter) // The same as ListMethods.",
    ] {
        library.add(declaration, |vm: &mut Vm, filter: &str| {
            print_functions(vm, &sorted(vm.namespace_names()), filter)
        });
    }
    library.add("ListNamespaces(filter) // Prints the namespaces, with their parents.", namespaces);
    library
        .add("ListKeywords(filter) // Prints the reserved words.", |vm: &mut Vm, filter: &str| {
            print_lines(vm, sorted(KEYWORDS.iter().copied()), filter)
        });
    library.add("ListSchedules(filter) // Prints the pending requests and the tasks.", requests);
    library.add(
        "PrintObject(o) // Prints an object and its members.",
        |vm: &mut Vm, object: Handle| {
            vm.store.find(object)?;
            print_objects(vm, vec![object], "").and_then(|()| members(vm, object, ""))
        },
    );
    library.add("CScriptObject::ListMembers(filter) // Prints its members, with their kinds, modes and values.", members);
    library.add(
        "CScriptObject::ListMethods(filter) // Prints its methods.",
        |vm: &mut Vm, object: Handle, filter: &str| {
            let order: Vec<String> =
                vm.chain_order(object).iter().map(|&it| vm.symbols[it].to_owned()).collect();
            print_functions(vm, &order, filter)
        },
    );
}

fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names: Vec<String> = names.map(str::to_owned).collect();
    names.sort();
    names.dedup();
    names
}

fn print_lines(vm: &mut Vm, lines: Vec<String>, filter: &str) -> Result<()> {
    let filter = filter.to_lowercase();
    lines.iter().filter(|line| line.to_lowercase().contains(&filter)).try_for_each(|line| {
        vm.heap.check_stop()?;
        vm.print_line(line)
    })
}

pub fn print_objects(vm: &mut Vm, objects: Vec<Handle>, filter: &str) -> Result<()> {
    let lines = objects.into_iter().map(|object| vm.summary(object)).collect();
    print_lines(vm, lines, filter)
}

fn print_functions(vm: &mut Vm, namespaces: &[String], filter: &str) -> Result<()> {
    let mut lines = Vec::new();
    for namespace in namespaces {
        lines.extend(
            vm.functions_in(namespace).iter().map(|function| function.declaration(&vm.symbols)),
        );
    }
    print_lines(vm, lines, filter)
}

fn globals(vm: &mut Vm, filter: &str) -> Result<()> {
    let own = vm.globals.iter().filter(|(_, info)| !info.global.is_builtin);
    let own: Vec<_> = own.map(|(name, info)| (name, info.global.clone())).collect();
    let mut lines = Vec::new();
    for (name, global) in own {
        let (value, keyword) =
            (vm.read_global(global.index)?, if global.is_const { "const " } else { "" });
        lines.push(format!(
            "{keyword}{} {} = {}",
            global.ty.name(&vm.symbols),
            &vm.symbols[name],
            vm.shown(&value)
        ));
    }
    print_lines(vm, lines, filter)
}

fn members(vm: &mut Vm, object: Handle, filter: &str) -> Result<()> {
    let members: Vec<_> = vm.shapes.members(vm.store.find(object)?.shape).collect();
    let mut lines = Vec::new();
    for (name, member) in members {
        let value = vm.peek(object, name)?.filter(|_| member.mode.allows_reading());
        let value = value.map(|value| format!(" = {}", vm.shown(&value))).unwrap_or_default();
        lines.push(format!("{} {}{value}", vm.member_kind(member), &vm.symbols[name]));
    }
    print_lines(vm, lines, filter)
}

fn namespaces(vm: &mut Vm, filter: &str) -> Result<()> {
    let mut lines = sorted(vm.namespace_names());
    for line in &mut lines {
        let namespace = vm.known_namespace(line)?;
        let parents: Vec<&str> =
            vm.namespaces.parents(namespace).iter().map(|&it| &vm.symbols[it]).collect();
        if !parents.is_empty() {
            *line += &format!(" : {}", parents.join(", "));
        }
    }
    print_lines(vm, lines, filter)
}

fn requests(vm: &mut Vm, filter: &str) -> Result<()> {
    let lines = vm
        .request_summaries()
        .into_iter()
        .map(|(id, summary)| format!("{id}: {summary}"))
        .collect();
    print_lines(vm, lines, filter)
}

/// Descriptions that the listings share with the REPL and the debugger.
impl Vm {
    /// `57 Guard "north gate"`.
    pub(crate) fn summary(&self, object: Handle) -> String {
        let Some(&class) = self.chain_order(object).first() else {
            return if object.is_null() {
                "null".to_owned()
            } else {
                format!("{} (dead)", object.id())
            };
        };
        let name = Some(self.store.name(object))
            .filter(|name| !name.is_empty())
            .map(|name| format!(" {}", quoted(&name)));
        format!("{} {}{}", object.id(), &self.symbols[class], name.unwrap_or_default())
    }

    /// A value for a person to read, with a string in quotes.
    pub(crate) fn shown(&self, value: &Value) -> String {
        match value {
            Value::String(text) => format!("{:?}", &**text),
            _ => value::text_of(value, self)
                .map_or_else(|error| format!("({})", error.message()), |text| text.to_string()),
        }
    }

    /// A member's value, if reading it would run no script.
    pub(crate) fn peek(&mut self, object: Handle, name: Symbol) -> Result<Option<Value>> {
        match self.read_member(object, name, Access::Inside)? {
            crate::vm::Reading::Value(value) => Ok(Some(value)),
            crate::vm::Reading::Getter(_) => Ok(None),
        }
    }

    /// A member's mode, kind and type, as its class would declare them.
    pub(crate) fn member_kind(&self, member: crate::objects::Member) -> String {
        let ty = member.ty.name(&self.symbols);
        let kind = match member.storage {
            Storage::Lazy(_) => format!("lazy {ty}"),
            Storage::Computed => format!("computed {ty}"),
            Storage::Callback(_) => "callback".to_owned(),
            _ => ty,
        };
        format!("{} {kind}", member.mode.keyword()).trim().to_owned()
    }

    /// What a namespace itself defines, or the global functions if it is empty, by name.
    pub(crate) fn functions_in(&mut self, namespace: &str) -> Vec<crate::vm::Callable> {
        let owner = Some(self.symbols.intern(namespace)).filter(|_| !namespace.is_empty());
        for name in self.library.function_names(namespace) {
            let name = FunctionName {
                namespace: owner,
                ..FunctionName::global(self.symbols.intern(name))
            };
            self.definition(name);
        }
        let mut names: Vec<_> =
            self.methods.names().filter(|name| name.namespace == owner).collect();
        names.sort_by_cached_key(|name| name.text(&self.symbols));
        names.dedup();
        names.into_iter().filter_map(|name| self.methods.get(name)).collect()
    }

    /// Each request's id and what it will do, by id.
    pub(crate) fn request_summaries(&self) -> Vec<(i32, String)> {
        let mut summaries = Vec::new();
        for request in self.requests.iter() {
            let what = match &request.work {
                Work::Call { callee, period, .. } => {
                    let every =
                        period.map(|period| format!(" every {period} ms")).unwrap_or_default();
                    match callee {
                        Callee::Symbol(name) => format!("{}{every}", &self.symbols[*name]),
                        Callee::Text(name) => format!("{name}{every}"),
                        Callee::Hash(hash) => format!("hash {hash}{every}"),
                    }
                }
                Work::Task { fiber, .. } => {
                    let outermost = fiber.as_ref().and_then(|fiber| fiber.calls().last());
                    format!(
                        "task {}",
                        outermost.map_or("(running)".to_owned(), |it| it
                            .function
                            .code
                            .name
                            .text(&self.symbols))
                    )
                }
            };
            let owner = Some(request.owner)
                .filter(|it| !it.is_null())
                .map(|it| format!(" on {}", self.summary(it)));
            let left = request.due - self.worlds.time_in(request.world, self.clock.now);
            let due = request.is_queued.then(|| format!(", due in {left:.0} ms"));
            summaries.push((
                request.id,
                format!("{what}{}{}", owner.unwrap_or_default(), due.unwrap_or_default()),
            ));
        }
        summaries.sort();
        summaries
    }
}
