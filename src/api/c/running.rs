//! Making a VM, setting it up, and running sources in it.

use std::ffi::{CString, c_char, c_void};
use std::io;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use super::errors::{TinError, view};
use super::values::{Arena, TinType, TinValue, give, script_type};
use super::{State, TinRelease, TinVm, User, attempt, enter, enter_runtime, required, slice, text};
use crate::debug::DebugAddress;
use crate::syntax::Type;
use crate::value::{self, error};
use crate::vm::reload::{self, Loader};
use crate::vm::{InterruptHandle, Limits, Runtime, Vm};

/// Makes a VM with the built-ins, a fixed random seed, the default limits and no access to files.
#[unsafe(no_mangle)]
pub extern "C" fn tin_new() -> *mut TinVm {
    let state = Rc::new(State::default());
    let vm =
        Box::into_raw(Box::new(TinVm { vm: ManuallyDrop::new(Vm::new()), state: state.clone() }));
    state.vm.set(vm);
    vm
}

/// Ends a VM. Native destructors run, and no `OnDestroy`. From a callback, it fails instead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_free(vm: *mut TinVm) -> bool {
    if vm.is_null() {
        return true;
    }
    let state = (*vm).state.clone();
    if state.depth.get() > 0 || state.is_freed.replace(true) {
        return super::errors::tin_fail(vm, c"a VM cannot be freed while it is running".as_ptr());
    }
    let last_handle = ManuallyDrop::take(&mut (*vm).vm);
    let outcome = catch_unwind(AssertUnwindSafe(|| drop(last_handle)));
    drop(Box::from_raw(vm));
    outcome.is_ok()
}

/// Compiles hot code to machine code, or stops doing so. True if it will now: the library must
/// have been built with the feature `jit`, and the platform must allow it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_set_jit(vm: *mut TinVm, is_on: bool) -> bool {
    enter(vm, |vm, _| Ok(vm.set_jit(is_on))).unwrap_or(false)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_set_seed(vm: *mut TinVm, seed: i32) -> bool {
    attempt(vm, |vm, _| {
        vm.set_seed(seed);
        Ok(())
    })
}

/// How much scripts may use. Passing a limit is an error that names it, and the VM stays usable.
#[derive(Default)]
#[repr(C)]
pub struct TinLimits {
    pub source_bytes: usize,
    /// Script calls in progress.
    pub call_depth: usize,
    /// How deeply the host and scripts may call each other.
    pub host_depth: usize,
    pub memory_bytes: usize,
    /// For one call from the host, or one tick. 0 is no limit.
    pub seconds: f64,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_get_limits(vm: *mut TinVm) -> TinLimits {
    let Some(Limits { source_bytes, call_depth, host_depth, memory_bytes, time }) =
        enter(vm, |vm, _| Ok(vm.limits()))
    else {
        return TinLimits::default();
    };
    TinLimits {
        source_bytes,
        call_depth,
        host_depth,
        memory_bytes,
        seconds: time.unwrap_or_default().as_secs_f64(),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_set_limits(vm: *mut TinVm, limits: TinLimits) -> bool {
    let TinLimits { source_bytes, call_depth, host_depth, memory_bytes, seconds } = limits;
    attempt(vm, |vm, _| {
        let time = Duration::try_from_secs_f64(seconds)
            .map_err(|_| error!("a time limit cannot be {seconds} seconds"))?;
        vm.set_limits(Limits {
            source_bytes,
            call_depth,
            host_depth,
            memory_bytes,
            time: Some(time).filter(|it| !it.is_zero()),
        })
    })
}

/// The bytes that count towards the memory limit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_memory_used(vm: *mut TinVm) -> usize {
    enter(vm, |vm, _| Ok(vm.memory_used())).unwrap_or(0)
}

/// Stops a VM's script from any thread. It may outlive the VM.
pub struct TinInterrupt(InterruptHandle);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_interrupt_new(vm: *mut TinVm) -> *mut TinInterrupt {
    enter(vm, |vm, _| Ok(Box::into_raw(Box::new(TinInterrupt(vm.interrupt_handle())))))
        .unwrap_or_default()
}

/// Ends the script that is running, or else the next one that runs, with an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_interrupt(handle: *const TinInterrupt) {
    handle.as_ref().inspect(|handle| handle.0.interrupt());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_interrupt_free(handle: *mut TinInterrupt) {
    if !handle.is_null() {
        drop(Box::from_raw(handle));
    }
}

/// What a debugger needs to attach.
#[repr(C)]
pub struct TinDebugAddress {
    /// On 127.0.0.1.
    pub port: u16,
    /// Like any result, it lasts until the next call.
    pub token: *const c_char,
}

/// Lets one debugger at a time attach on 127.0.0.1, if it gives the token. It can then run any
/// script. With the port 0 the system picks one, and with an empty token a random one is made.
/// `address` takes both, and may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_listen_for_debugger(
    vm: *mut TinVm,
    port: u16,
    token: *const c_char,
    address: *mut TinDebugAddress,
) -> bool {
    attempt(vm, |vm, state| {
        let DebugAddress { port, token } =
            vm.listen_for_debugger(port, text(token, "the token")?)?;
        if !address.is_null() {
            address.write(TinDebugAddress { port, token: state.keep_text(&token) });
        }
        Ok(())
    })
}

/// Waits at most `seconds` until a debugger has attached and set its breakpoints. Returns 1 if one
/// is attached, 0 if none is, or -1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_wait_for_debugger(vm: *mut TinVm, seconds: f64) -> i32 {
    let patience = Duration::try_from_secs_f64(seconds)
        .map_err(|_| error!("cannot wait for {seconds} seconds"));
    enter(vm, |vm, _| vm.wait_for_debugger(patience?)).map_or(-1, i32::from)
}

/// Takes one printed line, without its newline. It may not use the VM.
pub type TinPrintSink =
    Option<unsafe extern "C" fn(user: *mut c_void, line: *const c_char, size: usize)>;
/// Takes a warning, or an error that no call returns. It may not use the VM.
pub type TinErrorSink = Option<unsafe extern "C" fn(user: *mut c_void, error: *const TinError)>;

fn required_sink<F>(sink: Option<F>) -> value::Result<F> {
    sink.ok_or_else(|| error!("the sink is a null pointer"))
}

/// Takes what scripts print, in place of standard output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_on_print(
    vm: *mut TinVm,
    sink: TinPrintSink,
    user: *mut c_void,
    release: TinRelease,
) -> bool {
    let user = User { pointer: user, release };
    attempt(vm, |vm, _| {
        let sink = required_sink(sink)?;
        vm.on_print(move |line| sink(user.pointer(), Arena::default().text(line), line.len()));
        Ok(())
    })
}

/// Takes the errors of scheduled calls, tasks, events and handlers, in place of standard error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_on_error(
    vm: *mut TinVm,
    sink: TinErrorSink,
    user: *mut c_void,
    release: TinRelease,
) -> bool {
    let user = User { pointer: user, release };
    attempt(vm, |vm, _| {
        let sink = required_sink(sink)?;
        vm.on_error(move |diagnostic| {
            let mut arena = Arena::default();
            sink(user.pointer(), &view(diagnostic, &mut arena));
        });
        Ok(())
    })
}

/// Lets scripts reach the files in a folder, and nothing outside it by `..` or by a link.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_set_root(vm: *mut TinVm, folder: *const c_char) -> bool {
    attempt(vm, |vm, _| vm.set_root(text(folder, "the folder")?))
}

/// Gives scripts their files from anywhere. Its callbacks may not use the VM.
#[repr(C)]
pub struct TinLoader {
    /// Points to a file's bytes, which must last until the next callback. False if there is none.
    pub read: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            path: *const c_char,
            bytes: *mut *const c_char,
            size: *mut usize,
        ) -> bool,
    >,
    /// Replaces a file, for `SaveObjects`. It may be null.
    pub write: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            path: *const c_char,
            bytes: *const c_char,
            size: usize,
        ) -> bool,
    >,
    pub user: *mut c_void,
    pub release: TinRelease,
}

struct HostLoader(TinLoader, User);

impl Loader for HostLoader {
    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        let (path, mut bytes, mut size) =
            (CString::new(&*self.identity(path).to_string_lossy())?, std::ptr::null(), 0);
        // SAFETY: the host has promised that what it points to lasts until the next callback.
        unsafe {
            let is_found = self
                .0
                .read
                .is_some_and(|read| read(self.1.pointer(), path.as_ptr(), &mut bytes, &mut size));
            let bytes = slice(bytes.cast::<u8>(), size.min(most.saturating_add(1)), "")
                .ok()
                .filter(|_| is_found);
            bytes
                .map(<[u8]>::to_vec)
                .ok_or_else(|| io::Error::other("the host's loader has no such file"))
        }
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let path = CString::new(&*self.identity(path).to_string_lossy())?;
        // SAFETY: the pointers last for the call.
        let call = |write: unsafe extern "C" fn(_, _, _, _) -> _| unsafe {
            write(self.1.pointer(), path.as_ptr(), bytes.as_ptr().cast(), bytes.len())
        };
        if self.0.write.is_some_and(call) {
            Ok(())
        } else {
            Err(io::Error::other("the host's loader did not write it"))
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_set_loader(vm: *mut TinVm, loader: TinLoader) -> bool {
    let user = User { pointer: loader.user, release: loader.release };
    attempt(vm, |vm, _| {
        loader.read.ok_or_else(|| error!("the loader's `read` is a null pointer"))?;
        vm.set_loader(HostLoader(loader, user));
        Ok(())
    })
}

/// Compiles and runs text. `name` stands for it in diagnostics.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_exec(
    vm: *mut TinVm,
    name: *const c_char,
    code: *const c_char,
) -> bool {
    attempt(vm, |vm, _| vm.exec(text(name, "the name")?, text(code, "the code")?))
}

/// Runs text as a console does, and gives the value of its last expression as a `kind`. Text
/// with no such value gives void. `result` may be null, here and everywhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_eval(
    vm: *mut TinVm,
    code: *const c_char,
    kind: TinType,
    result: *mut TinValue,
) -> bool {
    enter_runtime(vm, |vm, state| {
        let (ty, value) =
            (script_type(kind)?, reload::evaluate(vm, text(code, "the code")?, &[], Vec::new())?);
        give_as(
            value.clone(),
            if value.ty() == Type::Void { Type::Void } else { ty },
            vm,
            state,
            result,
        )
    })
    .is_some()
}

/// Converts a result, and writes it for the host. Anything converts to void.
#[inline]
pub unsafe fn give_as(
    value: value::Value,
    ty: Type,
    vm: &mut Runtime,
    state: &State,
    out: *mut TinValue,
) -> value::Result<()> {
    match ty {
        _ if value.ty() == ty => give(&value, vm, state, out),
        Type::Void => give(&value::Value::Void, vm, state, out),
        _ => give(&value::convert(value, ty, vm)?, vm, state, out),
    }
}

/// Converts a value by Tin's own table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_convert(
    vm: *mut TinVm,
    value: *const TinValue,
    kind: TinType,
    result: *mut TinValue,
) -> bool {
    enter_runtime(vm, |vm, state| {
        give_as((*required(value, "the value")?).import(vm)?, script_type(kind)?, vm, state, result)
    })
    .is_some()
}

/// Whether text stops in the middle of a statement, so that a console should read more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_is_unfinished(code: *const c_char) -> bool {
    text(code, "").is_ok_and(|code| catch_unwind(|| Vm::is_unfinished(code)).unwrap_or(false))
}

/// Runs a file, from the root folder or the loader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_exec_file(vm: *mut TinVm, path: *const c_char) -> bool {
    attempt(vm, |vm, _| vm.exec_file(text(path, "the path")?))
}

/// Takes a file's new definitions, and keeps the game's state. A mistake changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_reload(vm: *mut TinVm, path: *const c_char) -> bool {
    attempt(vm, |vm, _| vm.reload(text(path, "the path")?))
}

/// Reloads each file that is no longer as it was loaded. Returns how many took, or -1. A mistake
/// goes to the error sink, once. It reads every file, so call it a few times a second at most.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_reload_changed(vm: *mut TinVm) -> i32 {
    enter(vm, |vm, _| vm.reload_changed()).map_or(-1, |count| count as i32)
}

/// Advances the clock, runs what is due, and runs one frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_update(vm: *mut TinVm, ms: f64) -> bool {
    attempt(vm, |vm, _| vm.update(ms))
}

/// The clock, in milliseconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_time(vm: *mut TinVm) -> f64 {
    enter(vm, |vm, _| Ok(vm.time())).unwrap_or(0.0)
}

/// What the host has registered, as the text of a `.d.tin` file for `tin check` and editors. Like
/// any result, it lasts until the next call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_declarations(vm: *mut TinVm) -> *const c_char {
    enter(vm, |vm, state| Ok(state.keep_text(&vm.declarations()))).unwrap_or_default()
}

/// [`give_as`] for an entry that uses the Rust API.
pub unsafe fn give_result(
    value: value::Value,
    ty: Type,
    vm: &Vm,
    state: &State,
    out: *mut TinValue,
) -> value::Result<()> {
    vm.with(|vm| give_as(value, ty, vm, state, out))
}
