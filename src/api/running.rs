//! Making a VM, setting it up, and running sources in it.

use std::io;
use std::rc::Rc;

use crate::bind::FromScript;
use crate::builtins::LIBRARY;
use crate::syntax::{Diagnostic, Source};
use crate::value::{Error, Result, Value};
use crate::vm::reload::{self, Loader, Mode};
use crate::vm::typed::WARM_UP;
use crate::vm::{Chance, InterruptHandle, Limits, Vm, schedule};
use crate::world::drawing::{self, Picture};

/// How far a VM goes to make scripts fast. Results are the same in every tier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tier {
    /// The interpreter, which specialises warm functions for the types that they meet.
    #[default]
    Interpreter,
    /// For testing Tin itself: plain bytecode only.
    #[doc(hidden)]
    Bytecode,
    /// For testing Tin itself: the interpreter, specialising at the first chance.
    #[doc(hidden)]
    EagerInterpreter,
    /// The interpreter, and machine code for what is hot. See [`Vm::set_jit`].
    Native,
    /// For testing Tin itself: compiling at the first chance, and reporting what cannot be.
    #[doc(hidden)]
    EagerNative,
}

impl Default for Vm {
    fn default() -> Vm {
        Vm::new()
    }
}

impl Vm {
    /// A VM with the built-ins, a fixed random seed, the default [`Limits`](crate::Limits) and no
    /// access to files.
    pub fn new() -> Vm {
        Vm::with_library(&LIBRARY)
    }

    /// False if the tier is not to be had, and the interpreter runs in its place.
    pub fn set_tier(&mut self, tier: Tier) -> bool {
        self.with_infallible(|vm| {
            vm.deoptimise_all();
            vm.typed.set_warm_up(match tier {
                Tier::Interpreter | Tier::Native => Some(WARM_UP),
                Tier::Bytecode => None,
                Tier::EagerInterpreter | Tier::EagerNative => Some(1),
            });
            let wants_native = matches!(tier, Tier::Native | Tier::EagerNative);
            #[cfg(feature = "jit")]
            let is_native = vm.jit.turn(wants_native, tier == Tier::EagerNative);
            #[cfg(not(feature = "jit"))]
            let is_native = false;
            is_native == wants_native
        })
    }

    /// Compiles hot code to machine code, or stops doing so. True if it will now: that takes the
    /// feature `jit`, an x86-64 processor, and a platform that allows it.
    pub fn set_jit(&mut self, is_on: bool) -> bool {
        self.set_tier(if is_on { Tier::Native } else { Tier::Interpreter }) && is_on
    }

    /// For testing Tin itself: how often the interpreter has handed over to machine code.
    #[doc(hidden)]
    #[cfg(feature = "jit")]
    pub fn jit_entries(&self) -> u64 {
        self.with_infallible(|vm| vm.jit.entries())
    }

    /// For testing Tin itself: checks the invariants that the faster tiers rely on.
    #[doc(hidden)]
    pub fn verify_heap(&self) -> Result<()> {
        self.with(|vm| vm.verify_heap())
    }

    /// For testing Tin itself: frees unused names at every chance.
    #[doc(hidden)]
    pub fn collect_names_eagerly(&mut self) {
        self.with_infallible(|vm| vm.collect_names_eagerly())
    }

    pub fn set_seed(&mut self, seed: i32) {
        self.with_infallible(|vm| {
            vm.chance = Chance::seeded(seed);
        })
    }

    /// Takes each line that scripts print, without its newline, in place of standard output.
    pub fn on_print(&mut self, mut sink: impl FnMut(&str) + 'static) {
        self.on_fallible_print(move |line| {
            sink(line);
            Ok(())
        });
    }

    /// The same for a sink that can fail. A broken pipe ends the script quietly.
    pub fn on_fallible_print(&mut self, sink: impl FnMut(&str) -> io::Result<()> + 'static) {
        self.with_infallible(|vm| {
            vm.output.set_print_sink(sink);
        })
    }

    /// Takes the warnings, and the errors that no call returns, in place of standard error. Those
    /// are the errors of scheduled calls, tasks, events, handlers and files that scripts run.
    pub fn on_error(&mut self, sink: impl FnMut(&Diagnostic) + 'static) {
        self.with_infallible(|vm| {
            vm.output.set_error_sink(sink);
        })
    }

    /// How many errors have gone to the error sink.
    pub fn error_count(&self) -> usize {
        self.with_infallible(|vm| vm.output.error_count())
    }

    /// The bytes that count towards the memory limit.
    pub fn memory_used(&self) -> usize {
        self.with_infallible(|vm| vm.heap.held())
    }

    /// Lets scripts reach the files in a folder, and nothing outside it by `..` or by a link.
    pub fn set_root(&mut self, folder: impl AsRef<std::path::Path>) -> Result<()> {
        self.set_loader(super::folders::Root::open(folder.as_ref())?);
        Ok(())
    }

    /// Gives scripts their files from anywhere, such as a game's archive.
    pub fn set_loader(&mut self, loader: impl Loader + 'static) {
        self.with_infallible(|vm| {
            vm.files.set_loader(match loader.takes_any_path() {
                true => Rc::new(loader),
                false => Rc::new(super::folders::Confined(loader)),
            });
        })
    }

    /// Compiles and runs text. `name` stands for it in diagnostics.
    pub fn exec(&mut self, name: &str, text: &str) -> Result<()> {
        self.with(|vm| reload::run_source(vm, &Source::new(name, text), Mode::Plain).map(drop))
    }

    /// Runs text as a console does, and returns the value of its last expression. The last
    /// semicolon may be left out.
    pub fn eval<T: FromScript>(&mut self, text: &str) -> Result<T> {
        self.with(|vm| {
            let value = reload::evaluate(vm, text, &[], Vec::new())?;
            T::from_script(value, vm)
        })
    }

    /// [`Vm::eval`] for a console: the value as text, or `None` if there is none to show.
    pub fn eval_to_text(&mut self, text: &str) -> Result<Option<String>> {
        self.with(|vm| {
            Ok(match reload::evaluate(vm, text, &[], Vec::new())? {
                Value::Void => None,
                value => Some(crate::value::text_of(&value, vm)?.to_string()),
            })
        })
    }

    /// Whether text stops in the middle of a statement, so that a console should read more.
    pub fn is_unfinished(text: &str) -> bool {
        crate::syntax::is_unfinished(text)
    }

    /// Runs a file, from the root folder or the loader.
    pub fn exec_file(&mut self, path: &str) -> Result<()> {
        self.with(|vm| reload::run_file(vm, &reload::resolve_from(vm, None, path)))
    }

    /// Takes a file's new definitions, and keeps the game's state. A mistake changes nothing.
    pub fn reload(&mut self, path: &str) -> Result<()> {
        self.with(|vm| reload::reload_file(vm, &reload::resolve_from(vm, None, path)))
    }

    /// Reloads each file that is no longer as it was loaded, and returns how many took. A mistake
    /// goes to the error sink, once. It reads every file, so call it a few times a second at most.
    pub fn reload_changed(&mut self) -> Result<usize> {
        self.with(|vm| reload::reload_changed_files(vm).map(|reloaded| reloaded.len()))
    }

    /// Advances the clock, runs what is due, and runs one frame. Errors of the scripts that run go
    /// to the error sink; what comes back is an interrupt, a time limit or a wrong call.
    pub fn update(&mut self, ms: f64) -> Result<()> {
        self.with(|vm| schedule::tick(vm, ms))
    }

    /// The clock, in milliseconds.
    pub fn time(&self) -> f64 {
        self.with_infallible(|vm| vm.schedule.clock().now())
    }

    pub fn limits(&self) -> Limits {
        self.with_infallible(|vm| vm.limits())
    }

    /// A time limit starts a thread to keep it, which is all that can fail here.
    pub fn set_limits(&mut self, limits: Limits) -> Result<()> {
        self.with(|vm| vm.set_limits(limits))
    }

    pub fn interrupt_handle(&self) -> InterruptHandle {
        self.with_infallible(|vm| vm.interrupt_handle())
    }

    /// Whether any request, task, instance or wall is left.
    pub fn has_work(&mut self) -> bool {
        self.with_infallible(schedule::has_work)
    }

    /// Sends an error to the error sink. One that recurs at one place in ticks is sent only once.
    pub fn report(&mut self, error: &Error) {
        self.with_infallible(|vm| vm.report(error))
    }

    /// Runs `OnDraw` on the current world's instances, and returns all that there is to render.
    pub fn draw(&mut self) -> Result<&Picture> {
        let picture = self.with(drawing::draw)?;
        Ok(self.keep(picture))
    }
}
