//! Completion, hints and help, from the live VM. None of it runs a script.

use crate::builtins::lists::functions_in;
use crate::compile::{Access, FunctionName};
use crate::syntax::{KEYWORDS, Lexeme, did_you_mean, lexemes};
use crate::value::{Result, Value, fail};
use crate::vm::Runtime;
use crate::vm::bytecode::{self, BUILTIN_RIPPLES, Reading};
use crate::vm::program::{self, namespace_of};
use crate::vm::stack::Callable;

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Where the word that ends the text starts.
pub fn word_start(text: &str) -> usize {
    text.trim_end_matches(is_word_character).len()
}

/// What may finish the word that ends `before`.
pub fn completions(vm: &mut Runtime, before: &str) -> Vec<String> {
    let (context, partial) = before.split_at(word_start(before));
    let receiver = receiver(vm, context);
    let mut names: Vec<&str> = match &receiver {
        Some(Value::Object(object)) => {
            let ripples = BUILTIN_RIPPLES
                .iter()
                .filter(|_| vm.store.is_alive(*object))
                .map(|&it| &vm.symbols[it]);
            bytecode::member_names(vm, *object)
                .chain(program::method_names(vm, *object))
                .chain(ripples)
                .collect()
        }
        Some(value) => {
            let fields = namespace_of(value.ty())
                .and_then(|it| vm.program.classes().get(it))
                .map(|it| it.properties.keys());
            let axes = ["x", "y", "z"].into_iter().filter(|_| matches!(value, Value::Vector(_)));
            let methods = namespace_of(value.ty())
                .into_iter()
                .flat_map(|it| program::function_names(vm, &vm.symbols[it]));
            fields
                .into_iter()
                .flatten()
                .map(|&it| &vm.symbols[it])
                .chain(methods)
                .chain(axes)
                .collect()
        }
        None if let Some(path) = context.strip_suffix("::") => {
            program::function_names(vm, &path[word_start(path)..]).collect()
        }
        None if context.ends_with('.') => Vec::new(),
        None if context.trim() == ":" => vec!["help", "quit"],
        None if context.trim_end().ends_with("create") => program::namespace_names(vm).collect(),
        None => program::global_names(vm)
            .chain(program::function_names(vm, ""))
            .chain(program::namespace_names(vm))
            .chain(KEYWORDS.iter().copied())
            .collect(),
    };
    names.retain(|name| name.starts_with(partial));
    names.sort_unstable();
    names.dedup();
    names.into_iter().map(str::to_owned).collect()
}

/// The value before a final `.` or member colon, if it is a global or an id and then stored parts.
fn receiver(vm: &mut Runtime, context: &str) -> Option<Value> {
    let path = context.strip_suffix(['.', ':']).filter(|_| !context.ends_with("::"))?;
    let start = path.trim_end_matches(|c| is_word_character(c) || ".:[]".contains(c)).len();
    let mut steps = path[start..].split(['.', ':', '[']);
    let root = steps.next()?;
    let mut value = match root.parse() {
        Ok(id) => Value::Object(vm.store.with_id(id)),
        Err(_) => program::global_named(vm, root)
            .and_then(|global| program::read_global(vm, global))
            .ok()?,
    };
    for step in steps {
        value = match step.strip_suffix(']') {
            Some(index) => {
                bytecode::read_index(vm, &value, &[Value::Int(index.parse().ok()?)]).ok()?
            }
            None => match bytecode::read_part(vm, &value, vm.symbols.find(step)?, Access::Inside)
                .ok()?
            {
                Reading::Value(part) => part,
                Reading::Getter(_) => return None,
            },
        };
    }
    Some(value)
}

/// The signature of the call whose arguments are being typed.
pub fn hint(vm: &mut Runtime, before: &str) -> Option<String> {
    let mut open = Vec::new();
    for (_, range) in lexemes(before).filter(|(lexeme, _)| *lexeme == Lexeme::Other) {
        match &before[range.clone()] {
            "(" => open.push(range.start),
            ")" => _ = open.pop(),
            _ => {}
        }
    }
    let callee = before[..open.pop()?].trim_end();
    let (context, name) = callee.split_at(word_start(callee));
    let namespaces = match receiver(vm, context) {
        Some(Value::Object(object)) => program::chain_order(vm, object).to_vec(),
        Some(value) => vec![namespace_of(value.ty())?],
        None if context.ends_with(['.', ':']) => return None,
        None => vec![crate::syntax::sym::NONE],
    };
    let function = namespaces.into_iter().find_map(|it| {
        let namespace = vm.symbols[it].to_owned();
        definition(vm, &namespace, name)
    });
    Some(function?.declaration(&vm.symbols))
}

fn definition(vm: &mut Runtime, namespace: &str, name: &str) -> Option<Callable> {
    program::is_defined(vm, namespace, name).then_some(())?;
    let namespace = Some(vm.symbols.intern(namespace)).filter(|_| !namespace.is_empty());
    let name = FunctionName { namespace, ..FunctionName::global(vm.symbols.intern(name)) };
    program::find_definition(vm, name)
}

/// `:help NAME`, for `Name`, `Ns::Name`, `object.Name`, a class or a global.
pub fn help(vm: &mut Runtime, topic: &str) -> Result<String> {
    let topic = topic.trim_end_matches("()");
    let (context, name) = topic.split_at(word_start(topic));
    let mut namespaces: Vec<String> = match (receiver(vm, context), context.strip_suffix("::")) {
        (Some(Value::Object(object)), _) => {
            program::chain_order(vm, object).iter().map(|&it| vm.symbols[it].to_owned()).collect()
        }
        (_, Some(namespace)) => vec![namespace.to_owned()],
        _ if program::is_defined(vm, "", name) => vec![String::new()],
        _ => program::namespace_names(vm)
            .chain(vm.program.library().functions.keys().copied())
            .map(str::to_owned)
            .collect(),
    };
    let mut seen = foldhash::HashSet::default();
    namespaces.retain(|namespace| seen.insert(namespace.clone()));
    let functions: Vec<Callable> =
        namespaces.iter().filter_map(|namespace| definition(vm, namespace, name)).collect();
    let mut sections: Vec<String> =
        functions.iter().map(|it| documented(it.declaration(&vm.symbols), &it.help())).collect();
    if let Some(namespace) = program::namespace_named(vm, topic) {
        let class = vm.program.classes().get(namespace);
        let own = class
            .and_then(|it| it.declared_at.as_ref())
            .map(|it| it.source.doc_above(it.span.start as usize));
        let doc = own.or_else(|| Some(class?.native.as_ref()?.help.clone())).unwrap_or_default();
        sections.push(documented(format!("class {topic}"), &doc));
        sections
            .extend(functions_in(vm, topic).iter().map(|method| method.declaration(&vm.symbols)));
    }
    if let Ok(index) = program::global_named(vm, topic) {
        let info = vm.program.globals().info(index);
        let doc = info.declared_at.as_ref().map(|it| it.source.doc_above(it.span.start as usize));
        sections.push(documented(
            format!("{} {topic}", info.global.ty.name(&vm.symbols)),
            &doc.unwrap_or_default(),
        ));
    }
    if sections.is_empty() {
        fail!(
            "nothing is named `{topic}`{}",
            did_you_mean(name, program::function_names(vm, "").chain(program::namespace_names(vm)))
        );
    }
    Ok(sections.join("\n"))
}

fn documented(declaration: String, doc: &str) -> String {
    doc.lines().fold(declaration, |text, line| format!("{text}\n    {line}"))
}
