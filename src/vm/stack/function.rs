//! What can be called: script functions and natives.

use std::rc::Rc;

use foldhash::HashSet;

use super::Stack;
use super::feedback::FeedbackTable;
use super::fiber::Fiber;
use crate::compile::{Code, FunctionName, Op, Param, Signature};
use crate::syntax::{Symbols, Type, sym};
use crate::value::{Handle, Heap, Result, Value};
use crate::vm::{Names, Runtime, Tiers};

#[derive(Clone)]
pub enum Callable {
    Script(Rc<Function>),
    Native(Rc<Native>),
}

/// A script function, with what the VM has learnt from running it. Only [`Stack`] makes one.
pub struct Function {
    pub tiers: Tiers,
    pub feedback: FeedbackTable,
    pub code: Code,
    pub role: Role,
    changed_structs: Vec<u32>,
    /// What the code's `CallPart` operations call.
    pub parts: Vec<Callable>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// The statements of a file.
    TopLevel,
    /// `OnCreate` or `OnDestroy`.
    Hook,
    /// Works out a property.
    Getter,
    /// Calls a run of hooks. It is the VM's own, and call stacks leave it out.
    Sequence,
    /// Calls the handlers of a ripple. It is the VM's own too.
    Firing,
}

impl Role {
    /// Whether scripts and their call stacks know nothing of it.
    pub fn is_hidden(self) -> bool {
        matches!(self, Role::Sequence | Role::Firing)
    }

    /// That of a function which a file defines.
    pub fn of_definition(code: &Code) -> Role {
        let is_hook = matches!(code.name.name, sym::ON_CREATE | sym::ON_DESTROY);
        if is_hook && code.signature.is_method { Role::Hook } else { Role::Plain }
    }
}

/// A Rust function as scripts call it. Its arguments have the types of its signature.
pub type NativeCall = Box<dyn Fn(&mut Runtime, &[&Value]) -> Result<Value>>;

pub struct Native {
    pub name: FunctionName,
    pub signature: Signature,
    pub help: String,
    pub call: NativeCall,
    /// Whether it changes the array, table or vector that it is a method of.
    pub changes_receiver: bool,
    /// Whether it runs no script, looks at no frame, makes no object and changes no definition or
    /// shape. The faster tiers call it without writing their frames first.
    pub is_leaf: bool,
    pub intrinsic: Option<Intrinsic>,
}

/// A built-in that typed code does itself, for as long as no script replaces it.
#[derive(Clone, Copy, Debug)]
pub enum Intrinsic {
    OfFloat(fn(f32) -> f32),
    Sqrt,
    Floor,
    Square,
    Abs,
    Min,
    Max,
    Clamp,
    Dot,
    Length,
    IsObject,
    CharCount,
    Count,
    HasKey,
    Push,
    Fire,
    MakeStruct,
    /// A move of a set's own cursor to the next object.
    NextInSet,
}

impl Function {
    /// Whether it may change the struct that it is given as this parameter.
    pub fn may_change(&self, param: u32) -> bool {
        self.changed_structs.contains(&param)
    }

    /// Whether it gives a property the value that it returns, which must then not be a copy.
    #[inline]
    pub fn returns_stored_value(&self) -> bool {
        self.role == Role::Getter
            && self.code.ops.iter().any(|op| matches!(op, Op::Initialize { .. }))
    }

    /// Whether a call of it counts towards the limit on calls in progress.
    pub fn counts_as_call(&self) -> bool {
        self.role != Role::TopLevel && !self.role.is_hidden()
    }

    /// Whether a caller may pass this parameter its own struct, and not a copy.
    pub fn may_borrow(&self, param: u32) -> bool {
        matches!(self.code.signature.params[param as usize].ty, Type::Struct(_))
            && self.role != Role::Getter
            && !self.may_change(param)
    }
}

impl Callable {
    pub fn name(&self) -> FunctionName {
        match self {
            Callable::Script(function) => function.code.name,
            Callable::Native(native) => native.name,
        }
    }

    #[inline]
    pub fn signature(&self) -> &Signature {
        match self {
            Callable::Script(function) => &function.code.signature,
            Callable::Native(native) => &native.signature,
        }
    }

    /// How many of `count` arguments it takes, as a handler that may leave out trailing ones.
    #[inline]
    pub fn wanted(&self, count: usize) -> usize {
        let signature = self.signature();
        if signature.is_variadic { count } else { count.min(signature.params.len()) }
    }

    /// Those of `args` that it takes as a handler, after its receiver if that is not null.
    #[inline]
    pub fn wanted_after<'a>(&self, receiver: Handle, args: &'a [Value]) -> &'a [Value] {
        let first = usize::from(!receiver.is_null());
        &args[..self.wanted(first + args.len()).saturating_sub(first)]
    }

    /// A native's help text, or the `///` lines above a script function.
    pub fn help(&self) -> String {
        match self {
            Callable::Script(it) => it.code.source.doc_above(it.code.span.start as usize),
            Callable::Native(native) => native.help.clone(),
        }
    }

    /// The signature as a script would write it.
    pub fn declaration(&self, symbols: &Symbols) -> String {
        declaration(self.name(), self.signature(), symbols)
    }
}

pub fn declaration(name: FunctionName, signature: &Signature, symbols: &Symbols) -> String {
    let mut params: Vec<String> = (signature.params.iter().skip(signature.is_method.into()))
        .map(|param| {
            let default = param
                .default
                .as_ref()
                .map(|it| format!(" = {}", literal(it, symbols)))
                .unwrap_or_default();
            let ty =
                if param.ty == Type::Any { String::new() } else { param.ty.name(symbols) + " " };
            format!("{ty}{}{default}", &symbols[param.name])
        })
        .collect();
    params.extend(signature.is_variadic.then(|| "...".to_owned()));
    format!("{} {}({})", signature.result.name(symbols), name.text(symbols), params.join(", "))
}

/// A constant as a script would write it.
pub fn literal(value: &Value, symbols: &Symbols) -> String {
    match value {
        Value::String(text) => format!("{:?}", &**text).replace("\\'", "'"),
        Value::Object(_) | Value::Function(sym::NONE, _) | Value::Ripple(..) => "null".to_owned(),
        Value::Float(number) => format!("{number:?}"),
        Value::Vector(it) => format!("vector3f({:?}, {:?}, {:?})", it.x, it.y, it.z),
        _ => {
            let names = Names { symbols, heap: Heap::default() };
            crate::value::text_of(value, &names).map(|text| text.to_string()).unwrap_or_default()
        }
    }
}

impl Stack {
    /// Makes a script function. `parts` are what its `CallPart` operations call.
    pub fn add_function(&mut self, code: Code, role: Role, parts: Vec<Callable>) -> Rc<Function> {
        let changes = |&(slot, param): &(u32, &Param)| {
            matches!(param.ty, Type::Struct(_)) && code.may_change_struct(slot)
        };
        let changed_structs = (0..).zip(&code.signature.params).filter(changes);
        let changed_structs = changed_structs.map(|(slot, _)| slot).collect();
        let (tiers, feedback) = (Tiers::new(&code), FeedbackTable::default());
        let function = Rc::new(Function { tiers, feedback, code, role, changed_structs, parts });
        self.functions.push(function.clone());
        function
    }

    /// Every function that may still run, and some that cannot but have not been freed yet.
    pub fn functions(&self) -> impl Iterator<Item = &Rc<Function>> {
        self.functions.iter()
    }

    /// Frees the functions that have no frame, and that nothing else refers to.
    pub fn free_unused_functions(&mut self) {
        let is_unused = |function: &Rc<Function>| Rc::strong_count(function) == 1;
        if !self.functions.iter().any(is_unused) {
            return;
        }
        let calls = self.fibers().flat_map(Fiber::calls);
        let running: HashSet<*const Function> = calls.map(|it| &raw const *it.function).collect();
        // A function comes after its parts, so going backwards frees those in the same pass.
        self.functions.reverse();
        self.functions.retain(|it| !is_unused(it) || running.contains(&Rc::as_ptr(it)));
        self.functions.reverse();
    }

    /// Frees a top level that has run. It cannot wait, so waiting tasks need not be searched.
    pub fn free_top_level(&mut self, function: Rc<Function>) {
        let is_it = |other: &Function| std::ptr::eq(other, &*function);
        if function.role == Role::TopLevel
            && !self.active_fibers().any(|fiber| fiber.is_running(is_it))
            && Rc::strong_count(&function) == 2
            && let Some(position) = self.functions.iter().rposition(|it| is_it(it))
        {
            self.functions.remove(position);
        }
    }
}
