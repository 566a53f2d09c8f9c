//! Every way in which a folder of `vm` reaches one that is built on it.

use std::rc::Rc;

#[cfg(feature = "jit")]
use super::jit;
use super::lifecycle::Destruction;
use super::stack::{Deferred, Function, Step};
use super::typed::{self, Linked, Lowered, OsrCounters, Profile};
use super::{Runtime, bytecode, events, program, schedule};
use crate::compile::{Code, Pc};
use crate::syntax::Type;
use crate::value::{Error, Result, RippleScope, Value};

/// Where typed code goes on in a frame.
pub type Ip = *const Linked;

/// What the faster tiers keep with each function.
pub struct Tiers {
    pub typed: Profile,
    #[cfg(feature = "jit")]
    pub jit: jit::JitEntries,
}

impl Tiers {
    pub fn new(code: &Code) -> Tiers {
        Tiers {
            typed: Profile::new(code),
            #[cfg(feature = "jit")]
            jit: Default::default(),
        }
    }

    /// The [`Ip`] of a frame that is not running typed code.
    #[inline(always)]
    pub fn untyped() -> Ip {
        typed::leave()
    }
}

/// For `stack`.
impl Runtime {
    #[inline]
    pub(super) fn omitted_argument(&mut self, ty: Type) -> Result<Value> {
        program::default_value(self, ty)
    }

    pub(super) fn start_deferred(&mut self, call: Deferred) -> Result<Step> {
        Ok(match call {
            Deferred::Hook(object, name, args) => match program::method_of(self, object, name) {
                Ok(Some(hook)) => self.stack.stage_handler(hook, object, &args)?,
                _ => Step::Again,
            },
            Deferred::Fire(object, name, args) => {
                if self.store.is_alive(object) {
                    events::start_firing(self, name, RippleScope::Proxy(object), args)?;
                }
                Step::Again
            }
            Deferred::Destroy(object) => self.stack.run_first(Destruction::of([object])),
            Deferred::Wake(task) => Step::Wake(task),
        })
    }

    #[inline]
    pub(super) fn task_suspended(&mut self, task: u32) {
        schedule::finish_cancelling(self, task);
    }

    pub(super) fn task_ended(&mut self, task: u32) {
        self.schedule.remove(task);
    }

    /// Lets the top frame's operation deal with an error, or else ends that frame.
    pub(super) fn clean_up_call(&mut self, error: Error) -> Result<()> {
        bytecode::clean_up_call(self, error)
    }
}

/// For `program`, `schedule` and `events`.
impl Runtime {
    /// Forgets all that was worked out from the old definitions. Calls in progress go on in them.
    pub(super) fn redefined(&mut self) {
        self.drop_caches();
        self.output.forget_reported();
    }

    pub(super) fn drop_caches(&mut self) {
        self.deoptimise_all();
        self.program.forget_lookups();
        self.lifecycle.forget_blueprints();
        self.stack.free_unused_functions();
    }

    /// Moves every frame to bytecode, and frees all typed code and machine code.
    pub(crate) fn deoptimise_all(&mut self) {
        for _function in typed::drop_typed_code(self) {
            #[cfg(feature = "jit")]
            self.jit.retire_all(&_function);
        }
    }

    pub(super) fn task_stopped_listening(&mut self, connection: i32) {
        events::disconnect_id(self, connection);
    }
}

/// For `bytecode` and `typed`.
impl Runtime {
    /// At the start of a function or of a loop's body, moves the top frame to typed code if it can.
    #[inline]
    pub(super) fn try_typed_code(&mut self, function: &Rc<Function>, pc: Pc) -> bool {
        typed::try_typed_code(self, function, pc)
    }

    /// The counters of a function's ways into machine code. `None` while that tier is off.
    #[cfg_attr(not(feature = "jit"), expect(unused_variables))]
    pub(super) fn osr_counters(
        &self,
        function: &Function,
        lowered: &Lowered,
    ) -> Option<OsrCounters> {
        #[cfg(feature = "jit")]
        return self.jit.counters(function, lowered);
        #[cfg(not(feature = "jit"))]
        None
    }

    /// Runs the top frame in machine code from this operation on, or works towards that.
    #[inline]
    #[cfg_attr(not(feature = "jit"), expect(unused_variables))]
    pub(super) fn try_machine_code(&mut self, pc: Pc) -> Result<()> {
        #[cfg(feature = "jit")]
        jit::enter_machine_code(self, pc)?;
        Ok(())
    }
}
