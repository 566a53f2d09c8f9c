//! Completion, hints and help, from the live VM. None of it runs a script.

use crate::compile::{Access, FunctionName};
use crate::syntax::{KEYWORDS, Lexeme, did_you_mean, lexemes};
use crate::value::{Result, Value, fail};
use crate::vm::{BUILTIN_RIPPLES, Callable, Reading, Vm, namespace_of};

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Where the word that ends the text starts.
pub fn word_start(text: &str) -> usize {
    text.trim_end_matches(is_word_character).len()
}

/// What may finish the word that ends `before`.
pub fn completions(vm: &mut Vm, before: &str) -> Vec<String> {
    let (context, partial) = before.split_at(word_start(before));
    let receiver = receiver(vm, context);
    let mut names: Vec<&str> = match &receiver {
        Some(Value::Object(object)) => {
            let ripples = BUILTIN_RIPPLES
                .iter()
                .filter(|_| vm.store.is_alive(*object))
                .map(|&it| &vm.symbols[it]);
            vm.member_names(*object).chain(vm.method_names(*object)).chain(ripples).collect()
        }
        Some(value) => {
            let fields = namespace_of(value.ty())
                .and_then(|it| vm.classes.get(it))
                .map(|it| it.properties.keys());
            let axes = ["x", "y", "z"].into_iter().filter(|_| matches!(value, Value::Vector(_)));
            let methods = namespace_of(value.ty())
                .into_iter()
                .flat_map(|it| vm.function_names(&vm.symbols[it]));
            fields
                .into_iter()
                .flatten()
                .map(|&it| &vm.symbols[it])
                .chain(methods)
                .chain(axes)
                .collect()
        }
        None if let Some(path) = context.strip_suffix("::") => {
            vm.function_names(&path[word_start(path)..]).collect()
        }
        None if context.ends_with('.') => Vec::new(),
        None if context.trim() == ":" => vec!["help", "quit"],
        None if context.trim_end().ends_with("create") => vm.namespace_names().collect(),
        None => vm
            .global_names()
            .chain(vm.function_names(""))
            .chain(vm.namespace_names())
            .chain(KEYWORDS.iter().copied())
            .collect(),
    };
    names.retain(|name| name.starts_with(partial));
    names.sort_unstable();
    names.dedup();
    names.into_iter().map(str::to_owned).collect()
}

/// The value before a final `.` or member colon, if it is a global or an id and then stored parts.
fn receiver(vm: &mut Vm, context: &str) -> Option<Value> {
    let path = context.strip_suffix(['.', ':']).filter(|_| !context.ends_with("::"))?;
    let start = path.trim_end_matches(|c| is_word_character(c) || ".:[]".contains(c)).len();
    let mut steps = path[start..].split(['.', ':', '[']);
    let root = steps.next()?;
    let mut value = match root.parse() {
        Ok(id) => Value::Object(vm.store.with_id(id)),
        Err(_) => vm.global_named(root).and_then(|global| vm.read_global(global)).ok()?,
    };
    for step in steps {
        value = match step.strip_suffix(']') {
            Some(index) => vm.read_index(&value, &[Value::Int(index.parse().ok()?)]).ok()?,
            None => match vm.read_part(&value, vm.symbols.find(step)?, Access::Inside).ok()? {
                Reading::Value(part) => part,
                Reading::Getter(_) => return None,
            },
        };
    }
    Some(value)
}

/// The signature of the call whose arguments are being typed.
pub fn hint(vm: &mut Vm, before: &str) -> Option<String> {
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
        Some(Value::Object(object)) => vm.chain_order(object).to_vec(),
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

fn definition(vm: &mut Vm, namespace: &str, name: &str) -> Option<Callable> {
    vm.is_defined(namespace, name).then_some(())?;
    let namespace = Some(vm.symbols.intern(namespace)).filter(|_| !namespace.is_empty());
    let name = FunctionName { namespace, ..FunctionName::global(vm.symbols.intern(name)) };
    vm.definition(name)
}

/// `:help NAME`, for `Name`, `Ns::Name`, `object.Name`, a class or a global.
pub fn help(vm: &mut Vm, topic: &str) -> Result<String> {
    let topic = topic.trim_end_matches("()");
    let (context, name) = topic.split_at(word_start(topic));
    let mut namespaces: Vec<String> = match (receiver(vm, context), context.strip_suffix("::")) {
        (Some(Value::Object(object)), _) => {
            vm.chain_order(object).iter().map(|&it| vm.symbols[it].to_owned()).collect()
        }
        (_, Some(namespace)) => vec![namespace.to_owned()],
        _ if vm.is_defined("", name) => vec![String::new()],
        _ => vm
            .namespace_names()
            .chain(vm.library.functions.keys().copied())
            .map(str::to_owned)
            .collect(),
    };
    let mut seen = foldhash::HashSet::default();
    namespaces.retain(|namespace| seen.insert(namespace.clone()));
    let functions: Vec<Callable> =
        namespaces.iter().filter_map(|namespace| definition(vm, namespace, name)).collect();
    let mut sections: Vec<String> =
        functions.iter().map(|it| documented(it.declaration(&vm.symbols), &it.help())).collect();
    if let Some(namespace) = vm.namespace_named(topic) {
        let class = vm.classes.get(namespace);
        let own = class
            .and_then(|it| it.declared_at.as_ref())
            .map(|it| it.source.doc_above(it.span.start as usize));
        let doc = own.or_else(|| Some(class?.native.as_ref()?.help.clone())).unwrap_or_default();
        sections.push(documented(format!("class {topic}"), &doc));
        sections
            .extend(vm.functions_in(topic).iter().map(|method| method.declaration(&vm.symbols)));
    }
    if let Ok(index) = vm.global_named(topic) {
        let info = vm.globals.info(index);
        let doc = info.declared_at.as_ref().map(|it| it.source.doc_above(it.span.start as usize));
        sections.push(documented(
            format!("{} {topic}", info.global.ty.name(&vm.symbols)),
            &doc.unwrap_or_default(),
        ));
    }
    if sections.is_empty() {
        fail!(
            "nothing is named `{topic}`{}",
            did_you_mean(name, vm.function_names("").chain(vm.namespace_names()))
        );
    }
    Ok(sections.join("\n"))
}

fn documented(declaration: String, doc: &str) -> String {
    doc.lines().fold(declaration, |text, line| format!("{text}\n    {line}"))
}
