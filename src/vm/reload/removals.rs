//! Refusing a reload that takes away something which loaded code still uses, as a file that is
//! saved half-way does.

use std::rc::Rc;

use foldhash::HashSet;

use crate::compile::{Code, FunctionName, Op, Operand, Pc, Search};
use crate::objects::ChainId;
use crate::syntax::{Diagnostic, Place, Severity, Symbol, SymbolMap, Type};
use crate::value::{Error, Handle, Result, Value};
use crate::vm::bytecode::HOOKS_AND_EVENTS;
use crate::vm::schedule::Work;
use crate::vm::stack::{Fiber, Function};
use crate::vm::{Runtime, program};

/// The built-ins that call what a string names.
const CALLERS_BY_NAME: [&str; 5] = ["schedule", "repeat", "execute", "Start", "Try"];
/// Those with which a function shows that it can do without something.
const GUARDS: [&str; 3] = ["IsFunction", "HasMethod", "ObjectHasMethod"];

/// What the new version of a file no longer has.
#[derive(Default)]
pub struct Removals {
    /// With the computed properties and the ripples of classes, which live objects lose too.
    pub functions: Vec<FunctionName>,
    pub classes: Vec<Symbol>,
}

/// A method that a namespace has lost, and does not inherit.
struct LostMethod {
    namespace: Symbol,
    /// Whether any other namespace has one of that name, which a call may mean.
    has_namesake: bool,
    /// The chains of the live objects that have lost it.
    losers: Vec<ChainId>,
}

/// What is gone, with nothing in its place.
struct Losses {
    functions: HashSet<Symbol>,
    methods: SymbolMap<Vec<LostMethod>>,
    classes: HashSet<Symbol>,
}

/// Takes the new definitions to be in force, and `main` to be their top level. Uses in the files
/// that are `excused` do not count, since those are about to be reloaded too.
pub fn check_removals(
    vm: &Runtime,
    removals: &Removals,
    main: &Rc<Function>,
    excused: &[String],
) -> Result<()> {
    let losses = Losses::of(vm, removals);
    if losses.functions.is_empty() && losses.methods.is_empty() && losses.classes.is_empty() {
        return Ok(());
    }
    let defined = vm.program.script_functions().chain([main]).map(|function| (&**function, 0));
    let defined = defined.filter(|(it, _)| {
        it.code.source.name() == main.code.source.name()
            || excused.iter().all(|file| file != it.code.source.name())
    });
    let running = vm.stack.fibers().flat_map(Fiber::calls).map(|call| (call.function, call.pc + 1));
    let mut seen = HashSet::default();
    for (function, start) in defined.chain(running) {
        vm.heap.check_stop()?;
        if seen.insert((std::ptr::from_ref(function), start)) {
            losses.check_code(vm, &function.code, start)?;
        }
    }
    // A repeat or a handler outlives an error, but a single scheduled call would be lost.
    for (_, request) in vm.schedule.requests() {
        if let Work::Call { period: None, place, .. } = &request.work
            && let Some(lost) =
                request.callee_name().and_then(|it| losses.on(vm, request.owner, it))
        {
            return Err(refusal(vm, lost, "which is still scheduled", place.clone()));
        }
    }
    Ok(())
}

fn refusal(vm: &Runtime, lost: FunctionName, why: &str, place: Option<Place>) -> Error {
    let message = format!("the reload would remove `{}`, {why}", lost.text(&vm.symbols));
    Error::compile(vec![Diagnostic::new(Severity::Error, message, place)])
}

/// Whether a namespace itself has a method or a property with this name.
fn provides(vm: &Runtime, namespace: Symbol, name: Symbol) -> bool {
    program::is_defined(vm, &vm.symbols[namespace], &vm.symbols[name])
        || vm.program.classes().get(namespace).is_some_and(|it| it.properties.contains_key(&name))
}

fn ancestry(vm: &Runtime, namespace: Symbol) -> Vec<Symbol> {
    vm.program.namespaces().order(namespace, &vm.symbols).unwrap_or_default()
}

impl Losses {
    fn of(vm: &Runtime, removals: &Removals) -> Losses {
        let has_methods =
            |class| vm.program.methods().names().any(|it| it.namespace == Some(class));
        let classes = removals
            .classes
            .iter()
            .copied()
            .filter(|&class| vm.program.classes().get(class).is_none() && !has_methods(class));
        let mut losses = Losses {
            functions: HashSet::default(),
            methods: SymbolMap::default(),
            classes: classes.collect(),
        };
        let mut live = None;
        for &FunctionName { namespace, name, .. } in
            removals.functions.iter().filter(|it| it.event_target.is_none())
        {
            let is_in = |order: &[Symbol]| order.iter().any(|&it| provides(vm, it, name));
            match namespace {
                None if !program::is_defined(vm, "", &vm.symbols[name]) => {
                    _ = losses.functions.insert(name)
                }
                Some(namespace) if !is_in(&ancestry(vm, namespace)) => {
                    let live: &HashSet<ChainId> = live.get_or_insert_with(|| {
                        vm.store.iter().map(|(_, object)| vm.shapes[object.shape].chain).collect()
                    });
                    let loses = |&chain: &ChainId| {
                        vm.shapes[chain].order.contains(&namespace)
                            && !is_in(&vm.shapes[chain].order)
                    };
                    let mut namespaces = program::namespace_names(vm);
                    losses.methods.entry(name).or_default().push(LostMethod {
                        namespace,
                        has_namesake: namespaces
                            .any(|it| program::is_defined(vm, it, &vm.symbols[name]))
                            || vm.program.classes().iter().any(|(it, _)| provides(vm, it, name)),
                        losers: live.iter().copied().filter(loses).collect(),
                    });
                }
                _ => {}
            }
        }
        losses
    }

    /// Looks at the operations that can run from `start` on.
    fn check_code(&self, vm: &Runtime, code: &Code, start: Pc) -> Result<()> {
        let mut guarded = HashSet::default();
        for op in &code.ops {
            guarded.extend(named_by(vm, code, *op, &GUARDS));
        }
        for pc in code.reachable_from(start) {
            if let Some(lost) = self.used_by(vm, code, pc).filter(|it| !guarded.contains(&it.name))
            {
                return Err(refusal(vm, lost, "which is still used here", Some(code.place(pc))));
            }
        }
        Ok(())
    }

    fn used_by(&self, vm: &Runtime, code: &Code, pc: Pc) -> Option<FunctionName> {
        let op = code.ops[pc as usize];
        let directly = match op {
            Op::Call { name, .. } => self.function(name),
            Op::Create { class, .. } => {
                self.classes.contains(&class).then(|| FunctionName::global(class))
            }
            Op::CallMethod { name, args, .. } => {
                self.member(vm, code, pc, code.operands(args)[0], name)
            }
            Op::GetMember { holder, name, .. } => self.member(vm, code, pc, holder, name),
            Op::CallScoped { name, from, .. } => self.inherited(vm, name, from),
            _ => None,
        };
        let mut as_value = None;
        op.for_each_operand(code, |operand| {
            if let Some(&Value::Function(name, _)) = code.constant(operand) {
                as_value = as_value.or(self.function(name));
            }
        });
        let by_name = |name| {
            let method = self.method(name, |it| !it.has_namesake);
            self.function(name)
                .or(method.filter(|_| !program::is_defined(vm, "", &vm.symbols[name])))
        };
        directly.or(as_value).or_else(|| named_by(vm, code, op, &CALLERS_BY_NAME).and_then(by_name))
    }

    fn function(&self, name: Symbol) -> Option<FunctionName> {
        self.functions.contains(&name).then(|| FunctionName::global(name))
    }

    fn method(&self, name: Symbol, is_meant: impl Fn(&LostMethod) -> bool) -> Option<FunctionName> {
        let lost = self.methods.get(&name)?.iter().find(|it| is_meant(it))?;
        Some(FunctionName::method(lost.namespace, name))
    }

    /// What a call on this object, or on none, has lost.
    fn on(&self, vm: &Runtime, object: Handle, name: Symbol) -> Option<FunctionName> {
        match vm.store.get(object).map(|object| vm.shapes[object.shape].chain) {
            Some(chain) => self.method(name, |lost| lost.losers.contains(&chain)),
            None => self.function(name),
        }
    }

    /// A handle has no class that the compiler knows. So where a call may mean a namesake, it
    /// counts only if some live object would fail it.
    fn member(
        &self,
        vm: &Runtime,
        code: &Code,
        pc: Pc,
        receiver: Operand,
        name: Symbol,
    ) -> Option<FunctionName> {
        self.methods.get(&name)?;
        let own = code.name.namespace.filter(|_| receiver == Operand::Slot(0));
        match (declared_type(vm, code, pc, receiver), own) {
            (Type::Struct(holder), _) => self.method(name, |lost| lost.namespace == holder),
            (Type::Object, Some(own)) => self.method(name, |lost| {
                lost.losers.iter().any(|&chain| vm.shapes[chain].order.contains(&own))
                    || (!lost.has_namesake && is_related(vm, own, lost.namespace))
                    || (lost.namespace == own && !vm.program.namespaces().is_parent(own))
            }),
            (Type::Object | Type::Int | Type::Any, _) => {
                self.method(name, |lost| !lost.has_namesake || !lost.losers.is_empty())
            }
            _ => None,
        }
    }

    fn inherited(&self, vm: &Runtime, name: Symbol, from: Search) -> Option<FunctionName> {
        self.methods.get(&name).filter(|_| !HOOKS_AND_EVENTS.contains(&&vm.symbols[name]))?;
        let searched = match from {
            Search::From(namespace) => ancestry(vm, namespace),
            Search::After(caller) => ancestry(vm, caller.namespace?).into_iter().skip(1).collect(),
        };
        let is_found = searched.iter().any(|&it| provides(vm, it, name));
        self.method(name, |lost| !is_found && searched.contains(&lost.namespace))
    }
}

fn is_related(vm: &Runtime, one: Symbol, other: Symbol) -> bool {
    ancestry(vm, one).contains(&other) || ancestry(vm, other).contains(&one)
}

/// The name in the first string that is written out in a call of one of these built-ins.
fn named_by(vm: &Runtime, code: &Code, op: Op, builtins: &[&str]) -> Option<Symbol> {
    let (Op::Call { name, args, .. } | Op::CallMethod { name, args, .. }) = op else { return None };
    let mut constants = code.operands(args).iter().filter_map(|&arg| code.constant(arg));
    builtins.contains(&&vm.symbols[name]).then_some(())?;
    match constants.find(|it| matches!(it, Value::String(_) | Value::Function(..)))? {
        Value::String(text) => vm.symbols.find(text),
        _ => None,
    }
}

/// The type of an operand that is a local, or has just been read from a global.
fn declared_type(vm: &Runtime, code: &Code, pc: Pc, operand: Operand) -> Type {
    let (Operand::Slot(slot) | Operand::Take(slot)) = operand else {
        return code.constant(operand).map_or(Type::Any, Value::ty);
    };
    let source = || code.ops[..pc as usize].iter().rfind(|op| op.result() == Some(slot));
    match code.locals.get(slot as usize) {
        Some(&(_, ty)) => ty,
        None if let Some(&Op::GetGlobal { global, .. }) = source() => {
            vm.program.globals().info(global).global.ty
        }
        None => Type::Any,
    }
}
