//! The built-ins that print what exists. A filter keeps the lines that contain it, in any case.

use crate::compile::{Access, FunctionName};
use crate::objects::Storage;
use crate::syntax::{KEYWORDS, Symbol};
use crate::value::{self, Handle, Result, Value, quoted};
use crate::vm::Runtime;
use crate::vm::bytecode::{self, Reading};
use crate::vm::program::{self, Library};
use crate::vm::schedule::{Callee, Work};
use crate::vm::stack::Callable;

pub fn register(library: &mut Library) {
    library.add("ListObjects(filter) // Prints every object.", |vm: &mut Runtime, filter: &str| {
        print_objects(vm, vm.store.select(|_| true), filter)
    });
    library.add("ListGlobals(filter) // Prints the global variables, with their values.", globals);
    library.add(
        "ListVariables(filter) // Prints an object's members or, given text, the globals.",
        |vm: &mut Runtime, subject: &Value| match subject {
            Value::Object(_) | Value::Int(_) => {
                bytecode::handle_in(vm, subject.clone()).and_then(|object| members(vm, object, ""))
            }
            _ => value::text_of(subject, vm).and_then(|filter| globals(vm, &filter)),
        },
    );
    library.add(
        "ListFunctions(filter) // Prints the global functions.",
        |vm: &mut Runtime, filter: &str| print_functions(vm, &[String::new()], filter),
    );
    for declaration in [
        "ListMethods(filter) // Prints the methods of every namespace.",
        "FindMethod(filter) // The same as ListMethods.",
    ] {
        library.add(declaration, |vm: &mut Runtime, filter: &str| {
            print_functions(vm, &sorted(program::namespace_names(vm)), filter)
        });
    }
    library.add("ListNamespaces(filter) // Prints the namespaces, with their parents.", namespaces);
    library.add(
        "ListKeywords(filter) // Prints the reserved words.",
        |vm: &mut Runtime, filter: &str| print_lines(vm, sorted(KEYWORDS.iter().copied()), filter),
    );
    library.add("ListSchedules(filter) // Prints the pending requests and the tasks.", requests);
    library.add(
        "PrintObject(o) // Prints an object and its members.",
        |vm: &mut Runtime, object: Handle| {
            vm.store.find(object)?;
            print_objects(vm, vec![object], "").and_then(|()| members(vm, object, ""))
        },
    );
    library.add("CScriptObject::ListMembers(filter) // Prints its members, with their kinds, modes and values.", members);
    library.add(
        "CScriptObject::ListMethods(filter) // Prints its methods.",
        |vm: &mut Runtime, object: Handle, filter: &str| {
            let order: Vec<String> = program::chain_order(vm, object)
                .iter()
                .map(|&it| vm.symbols[it].to_owned())
                .collect();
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

fn print_lines(vm: &mut Runtime, lines: Vec<String>, filter: &str) -> Result<()> {
    let filter = filter.to_lowercase();
    lines.iter().try_for_each(|line| print_match(vm, line, &filter))
}

/// `filter` is in lower case.
fn print_match(vm: &mut Runtime, line: &str, filter: &str) -> Result<()> {
    vm.heap.check_stop()?;
    if line.to_lowercase().contains(filter) { vm.print_line(line) } else { Ok(()) }
}

pub fn print_objects(vm: &mut Runtime, objects: Vec<Handle>, filter: &str) -> Result<()> {
    let lines = objects.into_iter().map(|object| object_summary(vm, object)).collect();
    print_lines(vm, lines, filter)
}

fn print_functions(vm: &mut Runtime, namespaces: &[String], filter: &str) -> Result<()> {
    let mut lines = Vec::new();
    for namespace in namespaces {
        vm.heap.check_stop()?;
        lines.extend(
            functions_in(vm, namespace).iter().map(|function| function.declaration(&vm.symbols)),
        );
    }
    print_lines(vm, lines, filter)
}

fn globals(vm: &mut Runtime, filter: &str) -> Result<()> {
    let own = vm.program.globals().iter().filter(|(_, info)| !info.global.is_builtin);
    let own: Vec<_> = own.map(|(name, info)| (name, info.global.clone())).collect();
    let filter = filter.to_lowercase();
    for (name, global) in own {
        let (value, keyword) =
            (program::read_global(vm, global.index)?, if global.is_const { "const " } else { "" });
        let (ty, value) = (global.ty.name(&vm.symbols), shown_value(vm, &value));
        print_match(vm, &format!("{keyword}{ty} {} = {value}", &vm.symbols[name]), &filter)?;
    }
    Ok(())
}

fn members(vm: &mut Runtime, object: Handle, filter: &str) -> Result<()> {
    let members: Vec<_> = vm.shapes.members(vm.store.find(object)?.shape).collect();
    let filter = filter.to_lowercase();
    for (name, member) in members {
        let value = peek_member(vm, object, name)?.filter(|_| member.mode.allows_reading());
        let value =
            value.map(|value| format!(" = {}", shown_value(vm, &value))).unwrap_or_default();
        print_match(
            vm,
            &format!("{} {}{value}", member_kind(vm, member), &vm.symbols[name]),
            &filter,
        )?;
    }
    Ok(())
}

fn namespaces(vm: &mut Runtime, filter: &str) -> Result<()> {
    let mut lines = sorted(program::namespace_names(vm));
    for line in &mut lines {
        let namespace = program::known_namespace(vm, line)?;
        let parents: Vec<&str> =
            vm.program.namespaces().parents(namespace).iter().map(|&it| &vm.symbols[it]).collect();
        if !parents.is_empty() {
            *line += &format!(" : {}", parents.join(", "));
        }
    }
    print_lines(vm, lines, filter)
}

fn requests(vm: &mut Runtime, filter: &str) -> Result<()> {
    let lines =
        request_summaries(vm).into_iter().map(|(id, summary)| format!("{id}: {summary}")).collect();
    print_lines(vm, lines, filter)
}

/// `57 Guard "north gate"`.
pub fn object_summary(vm: &Runtime, object: Handle) -> String {
    let Some(&class) = program::chain_order(vm, object).first() else {
        return if object.is_null() {
            "null".to_owned()
        } else {
            format!("{} (dead)", object.id())
        };
    };
    let name = Some(vm.store.name(object))
        .filter(|name| !name.is_empty())
        .map(|name| format!(" {}", quoted(&name)));
    format!("{} {}{}", object.id(), &vm.symbols[class], name.unwrap_or_default())
}

/// A value for a person to read, with a string in quotes.
pub fn shown_value(vm: &Runtime, value: &Value) -> String {
    match value {
        Value::String(text) => format!("{:?}", &**text),
        _ => value::text_of(value, vm)
            .map_or_else(|error| format!("({})", error.message()), |text| text.to_string()),
    }
}

/// A member's value, if reading it would run no script.
pub fn peek_member(vm: &mut Runtime, object: Handle, name: Symbol) -> Result<Option<Value>> {
    match bytecode::read_member(vm, object, name, Access::Inside)? {
        Reading::Value(value) => Ok(Some(value)),
        Reading::Getter(_) => Ok(None),
    }
}

/// A member's mode, kind and type, as its class would declare them.
pub fn member_kind(vm: &Runtime, member: crate::objects::Member) -> String {
    let ty = member.ty.name(&vm.symbols);
    let kind = match member.storage {
        Storage::Lazy(_) => format!("lazy {ty}"),
        Storage::Computed => format!("computed {ty}"),
        Storage::Callback(_) => "callback".to_owned(),
        _ => ty,
    };
    format!("{} {kind}", member.mode.keyword()).trim().to_owned()
}

/// What a namespace itself defines, or the global functions if it is empty, by name.
pub fn functions_in(vm: &mut Runtime, namespace: &str) -> Vec<Callable> {
    let owner = Some(vm.symbols.intern(namespace)).filter(|_| !namespace.is_empty());
    for name in vm.program.library().function_names(namespace) {
        let name =
            FunctionName { namespace: owner, ..FunctionName::global(vm.symbols.intern(name)) };
        program::find_definition(vm, name);
    }
    let mut names: Vec<_> =
        vm.program.methods().names().filter(|name| name.namespace == owner).collect();
    names.sort_by_cached_key(|name| name.text(&vm.symbols));
    names.dedup();
    names.into_iter().filter_map(|name| vm.program.methods().get(name)).collect()
}

/// Each request's id and what it will do, by id.
pub fn request_summaries(vm: &Runtime) -> Vec<(i32, String)> {
    let mut summaries = Vec::new();
    for (task, request) in vm.schedule.requests() {
        let what = match &request.work {
            Work::Call { callee, period, .. } => {
                let every = period.map(|period| format!(" every {period} ms")).unwrap_or_default();
                match callee {
                    Callee::Symbol(name) => format!("{}{every}", &vm.symbols[*name]),
                    Callee::Text(name) => format!("{name}{every}"),
                    Callee::Hash(hash) => format!("hash {hash}{every}"),
                }
            }
            Work::Task { .. } => {
                let outermost = vm.stack.waiting_fiber(task).and_then(|fiber| fiber.calls().last());
                format!(
                    "task {}",
                    outermost.map_or("(running)".to_owned(), |it| it
                        .function
                        .code
                        .name
                        .text(&vm.symbols))
                )
            }
        };
        let owner = Some(request.owner)
            .filter(|it| !it.is_null())
            .map(|it| format!(" on {}", object_summary(vm, it)));
        let left = request.due - vm.schedule.clock().time_in(request.world);
        let due = request.is_queued.then(|| format!(", due in {left:.0} ms"));
        summaries.push((
            request.id,
            format!("{what}{}{}", owner.unwrap_or_default(), due.unwrap_or_default()),
        ));
    }
    summaries.sort();
    summaries
}
