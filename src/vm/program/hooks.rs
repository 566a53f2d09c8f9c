//! Parent lists: which hooks `OnCreate` and `OnDestroy` run beside their own.

use foldhash::HashSet;

use super::methods::find_definition;
use crate::compile::{Code, FunctionName, Op, Operand, Param, Search, Signature};
use crate::syntax::{Place, Source, Span, Symbol, Type, sym};
use crate::value::Value;
use crate::vm::Runtime;
use crate::vm::stack::{Callable, Role};

/// A namespace's hook, together with those that its parent list runs.
pub fn hook_with_parents(vm: &mut Runtime, namespace: Symbol, hook: Symbol) -> Option<Callable> {
    let own = find_definition(vm, FunctionName::method(namespace, hook));
    if vm.program.classes.listed_parents(namespace).is_empty() {
        return own;
    }
    let mut parts: Vec<Callable> = Vec::new();
    // Each ancestor comes once, after its own listed parents.
    let (mut pending, mut seen) = (vec![(namespace, false)], HashSet::default());
    while let Some((next, has_had_parents)) = pending.pop() {
        let body = find_definition(vm, FunctionName::method(next, hook));
        if has_had_parents {
            parts.extend(body);
        } else if seen.insert(next) {
            pending.push((next, true));
            let listed = vm.program.classes.listed_parents(next);
            let is_called_by_hand = |position: usize| match &body {
                Some(Callable::Script(body)) => body.code.called_hooks.iter().any(|&call| {
                    call == Search::From(listed[position])
                        || (position == 0 && matches!(call, Search::After(_)))
                }),
                _ => false,
            };
            for position in (0..listed.len()).rev().filter(|&it| !is_called_by_hand(it)) {
                pending.extend(nearest_with_hook(vm, listed[position], hook).map(|it| (it, false)));
            }
        }
    }
    let own_position =
        own.is_some().then(|| if hook == sym::ON_CREATE { parts.len() - 1 } else { 0 });
    if hook == sym::ON_DESTROY {
        parts.reverse();
    }
    match parts.len() {
        1 => parts.pop(),
        _ => Some(hook_sequence(vm, FunctionName::method(namespace, hook), parts, own_position)),
    }
}

/// The namespaces of a chain whose `OnCreate` runs, by a parent list or by hand. Nearest first.
pub fn creation_hooks(vm: &Runtime, order: &[Symbol]) -> Vec<Symbol> {
    let first_from = |position: usize| {
        order[position..].iter().copied().find(|&it| has_hook(vm, it, sym::ON_CREATE))
    };
    let mut called: HashSet<Symbol> = first_from(0).into_iter().collect();
    let mut running = Vec::new();
    for (position, &namespace) in order.iter().enumerate() {
        if called.contains(&namespace) {
            let body = vm.program.methods.script(FunctionName::method(namespace, sym::ON_CREATE));
            let listed = vm
                .program
                .classes
                .listed_parents(namespace)
                .iter()
                .map(|&parent| Search::From(parent));
            called.extend(
                listed
                    .chain(body.into_iter().flat_map(|it| it.code.called_hooks.clone()))
                    .filter_map(|call| match call {
                        Search::From(parent) => nearest_with_hook(vm, parent, sym::ON_CREATE),
                        Search::After(_) => first_from(position + 1),
                    }),
            );
            running.push(namespace);
        }
    }
    running
}

/// A parent list gives a namespace both hooks, written or not.
fn has_hook(vm: &Runtime, namespace: Symbol, hook: Symbol) -> bool {
    vm.program.methods.get(FunctionName::method(namespace, hook)).is_some()
        || !vm.program.classes.listed_parents(namespace).is_empty()
}

fn nearest_with_hook(vm: &Runtime, from: Symbol, hook: Symbol) -> Option<Symbol> {
    vm.program
        .namespaces
        .order(from, &vm.symbols)
        .ok()?
        .into_iter()
        .find(|&namespace| has_hook(vm, namespace, hook))
}

/// A method that calls each part on its object, passing its arguments to the part at `own`.
pub fn hook_sequence(
    vm: &mut Runtime,
    name: FunctionName,
    parts: Vec<Callable>,
    own: Option<usize>,
) -> Callable {
    let receiver = Param { name: sym::SELF, ty: Type::Object, default: None };
    let params = own.map_or(vec![receiver], |own| parts[own].signature().params.clone());
    let signature = Signature { params, is_method: true, is_variadic: false, result: Type::Void };
    let nowhere = Place::new(&Source::new("", ""), Span::default());
    let mut code = Code::new(name, signature, nowhere);
    let base = code.locals.len() as u32;
    let all: Vec<Operand> = (0..base).map(Operand::Slot).collect();
    code.frame_size = 2 * base;
    for part in 0..parts.len() {
        let args = code.add_operands(if own == Some(part) { &all } else { &all[..1] });
        code.push(Op::CallPart { base, part: part as u32, args }, code.span);
        code.push(Op::Release { slot: base }, code.span);
    }
    let src = code.add_constant(Value::Void);
    code.push(Op::Return { src }, code.span);
    Callable::Script(vm.stack.add_function(code, Role::Sequence, parts))
}
