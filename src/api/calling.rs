//! Calling scripts, and reading and writing their globals.

use std::cell::RefCell;
use std::marker::PhantomData;

use crate::bind::{Arguments, FromScript, IntoScript};
use crate::objects::ShapeId;
use crate::syntax::{Symbol, Type};
use crate::value::{Handle, Heap, Result, Value, can_convert, fail, mismatch};
use crate::vm::stack::{self, Callable};
use crate::vm::{Runtime, Vm, program};

/// A global function, looked up and checked once. It follows redefinition.
pub struct Function<A, R>(Target, PhantomData<fn(A) -> R>);

/// A method's name, for calling it on any object that has it. It follows redefinition.
pub struct Method<A, R>(Target, PhantomData<fn(A) -> R>);

/// A name, and what it last found.
pub(super) struct Target {
    name: Symbol,
    /// Tells its VM from any other.
    heap: Heap,
    found: RefCell<Option<(u64, ShapeId, Callable)>>,
}

impl Target {
    pub fn new(vm: &mut Runtime, name: &str) -> Result<Target> {
        Ok(Target {
            name: vm.symbols.intern(name),
            heap: vm.heap.clone(),
            found: RefCell::default(),
        })
    }

    /// The global function if `receiver` is `None`, and otherwise that object's method.
    #[inline(always)]
    pub fn callee(&self, vm: &mut Runtime, receiver: Option<Handle>) -> Result<Callable> {
        if self.heap.id() != vm.heap.id() {
            fail!("this function was looked up in another VM");
        }
        let shape = receiver
            .map_or(Ok(ShapeId::DEAD), |object| vm.store.find(object).map(|it| it.shape))?;
        match &*self.found.borrow() {
            Some((epoch, known, callee)) if (*epoch, *known) == (vm.program.epoch(), shape) => {
                return Ok(callee.clone());
            }
            _ => {}
        }
        self.look_up(vm, receiver, shape)
    }

    #[cold]
    fn look_up(
        &self,
        vm: &mut Runtime,
        receiver: Option<Handle>,
        shape: ShapeId,
    ) -> Result<Callable> {
        let callee = program::callee_of(vm, self.name, receiver.unwrap_or_default())?;
        self.found.replace(Some((vm.program.epoch(), shape, callee.clone())));
        Ok(callee)
    }

    #[inline]
    pub fn call<R: FromScript>(
        &self,
        vm: &mut Runtime,
        receiver: Option<Handle>,
        args: impl Arguments,
    ) -> Result<R> {
        let callee = self.callee(vm, receiver)?;
        call_from_host(vm, &callee, receiver, args, |vm| match *vm.stack.slot(0) {
            Value::Int(number) => R::from_script(Value::Int(number), vm),
            Value::Float(number) => R::from_script(Value::Float(number), vm),
            _ => R::from_script(vm.stack.slot_mut(0).take(), vm),
        })
    }
}

impl<A: Arguments, R: FromScript> Function<A, R> {
    #[inline]
    pub fn call(&self, vm: &mut Vm, args: A) -> Result<R> {
        vm.with(|vm| self.0.call(vm, None, args))
    }
}

impl<A: Arguments, R: FromScript> Method<A, R> {
    #[inline]
    pub fn call(&self, vm: &mut Vm, object: Handle, args: A) -> Result<R> {
        vm.with(|vm| self.0.call(vm, Some(object), args))
    }
}

impl Vm {
    /// Looks a global function up, and checks that it can take `A` and give `R`.
    pub fn get_function<A: Arguments, R: FromScript>(
        &mut self,
        name: &str,
    ) -> Result<Function<A, R>> {
        self.with(|vm| {
            let target = Target::new(vm, name)?;
            let callee = target.callee(vm, None)?;
            check_signature(vm, &callee, A::types().as_deref(), R::script_type())?;
            Ok(Function(target, PhantomData))
        })
    }

    /// Looks a method's name up, and checks that some method of that name can take `A` and give
    /// `R`.
    pub fn get_method<A: Arguments, R: FromScript>(&mut self, name: &str) -> Result<Method<A, R>> {
        self.with(|vm| {
            check_method(vm, name, A::types().as_deref(), R::script_type())?;
            Ok(Method(Target::new(vm, name)?, PhantomData))
        })
    }

    /// Calls a global function by name.
    pub fn call<R: FromScript>(&mut self, name: &str, args: impl Arguments) -> Result<R> {
        self.with(|vm| Target::new(vm, name)?.call(vm, None, args))
    }

    /// Calls a method by name.
    pub fn call_method<R: FromScript>(
        &mut self,
        object: Handle,
        name: &str,
        args: impl Arguments,
    ) -> Result<R> {
        self.with(|vm| Target::new(vm, name)?.call(vm, Some(object), args))
    }

    /// Calls a `function` value that a script has given.
    pub fn call_ref<R: FromScript>(
        &mut self,
        function: &crate::FunctionRef,
        args: impl Arguments,
    ) -> Result<R> {
        self.with(|vm| {
            let receiver = Some(function.object).filter(|object| !object.is_null());
            Target::new(vm, &function.name)?.call(vm, receiver, args)
        })
    }

    pub fn is_function(&self, name: &str) -> bool {
        self.with_infallible(|vm| program::is_defined(vm, "", name))
    }

    pub fn get_global<T: FromScript>(&mut self, name: &str) -> Result<T> {
        self.with(|vm| {
            let index = program::global_named(vm, name)?;
            T::from_script(program::read_global(vm, index)?, vm)
        })
    }

    pub fn set_global(&mut self, name: &str, value: impl IntoScript) -> Result<()> {
        self.with(|vm| {
            let index = program::changeable_global(vm, name)?;
            let value = value.into_script(vm)?;
            program::write_global(vm, index, value)
        })
    }
}

/// `collect` finds the result in slot 0, and must leave no reference there. A value that is
/// passed on whole costs a stall at each step, so it is read where it lies.
#[inline(always)]
pub fn call_from_host<T>(
    vm: &mut Runtime,
    callee: &Callable,
    receiver: Option<Handle>,
    args: impl Arguments,
    collect: impl FnOnce(&mut Runtime) -> Result<T>,
) -> Result<T> {
    vm.as_one_call(
        #[inline(always)]
        |vm| {
            let started = start_from_host(vm, callee, receiver, args);
            vm.run_after(started)?;
            collect(vm)
        },
    )
}

#[inline(always)]
fn start_from_host(
    vm: &mut Runtime,
    callee: &Callable,
    receiver: Option<Handle>,
    args: impl Arguments,
) -> Result<()> {
    let mut count = u32::from(receiver.is_some());
    vm.stack.reserve(count as usize + args.count())?;
    vm.stack.put(0, Value::Object(receiver.unwrap_or_default()));
    let staged = args.for_each(
        vm,
        #[inline(always)]
        |vm, arg| {
            vm.stack.put(count, arg);
            count += 1;
        },
    );
    staged.inspect_err(|_| vm.stack.clear(0..count))?;
    stack::start_call(vm, callee, count)
}

pub fn check_method(
    vm: &mut Runtime,
    name: &str,
    args: Option<&[Type]>,
    result: Type,
) -> Result<()> {
    let namespaces: Vec<String> = program::namespace_names(vm)
        .filter(|it| program::is_defined(vm, it, name))
        .map(str::to_owned)
        .collect();
    let mut outcome = Err(crate::value::error!("no namespace has a method `{name}`"));
    for namespace in namespaces {
        let full = crate::compile::FunctionName::method(
            vm.symbols.intern(&namespace),
            vm.symbols.intern(name),
        );
        if let Some(callee) = program::find_definition(vm, full).filter(|_| outcome.is_err()) {
            outcome = check_signature(vm, &callee, args, result);
        }
    }
    outcome
}

pub fn check_signature(
    vm: &Runtime,
    callee: &Callable,
    args: Option<&[Type]>,
    result: Type,
) -> Result<()> {
    let signature = callee.signature();
    let (params, args) =
        (&signature.params[signature.is_method.into()..], args.unwrap_or_default());
    let mut pairs = args
        .iter()
        .zip(params)
        .map(|(&arg, param)| (arg, param.ty))
        .chain([(signature.result, result)]);
    let problem = match pairs.find(|&(from, to)| to != Type::Void && !can_convert(from, to)) {
        Some((from, to)) => mismatch(from, to, &vm.symbols),
        None if args.len() > params.len() && !signature.is_variadic => {
            format!("it cannot take {} arguments", args.len())
        }
        None => return Ok(()),
    };
    fail!("`{}` does not fit the host's signature: {problem}", callee.declaration(&vm.symbols))
}
