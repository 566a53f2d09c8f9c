//! From Cranelift's form of a unit to memory that can be run.
#![expect(unsafe_code)]

use std::sync::OnceLock;
use std::thread::JoinHandle;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, ir};
use memmap2::{Mmap, MmapMut};

use super::Refusal;
use super::runtime::Entry;
use crate::value::Result;

/// The most Rust stack that one call of a unit may take, in bytes.
pub const LARGEST_FRAME: u32 = 1024;

/// Whether this process may run code that it has made. Other processors than x86-64 need their
/// instruction caches flushed, which is not done here.
pub fn is_possible() -> bool {
    static IS_POSSIBLE: OnceLock<bool> = OnceLock::new();
    cfg!(target_arch = "x86_64") && *IS_POSSIBLE.get_or_init(|| Executable::of(&[0]).is_ok())
}

#[derive(Clone)]
pub struct Compiler(pub OwnedTargetIsa);

impl Compiler {
    pub fn new() -> Result<Compiler, Refusal> {
        let mut flags = settings::builder();
        let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
        for (name, value) in [("opt_level", "speed"), ("enable_verifier", verifies)] {
            flags.set(name, value).map_err(Refusal::of)?;
        }
        let processor = cranelift_native::builder().map_err(Refusal::of)?;
        processor.finish(settings::Flags::new(flags)).map(Compiler).map_err(Refusal::of)
    }

    pub fn start(self, function: ir::Function) -> Result<Job, Refusal> {
        let thread = std::thread::Builder::new().name("tin compiler".to_owned());
        let thread = thread.spawn(move || self.compile(function)).map_err(Refusal::of)?;
        Ok(Job(Some(thread)))
    }

    fn compile(&self, function: ir::Function) -> Result<Executable, Refusal> {
        let mut context = Context::for_function(function);
        let compiled = context
            .compile(&*self.0, &mut ControlPlane::default())
            .map_err(|error| Refusal::of(error.inner))?;
        if !compiled.buffer.relocs().is_empty() {
            return Err(Refusal::of("this processor needs library calls"));
        }
        match compiled.buffer.frame_layout() {
            Some(frame) if frame.frame_to_fp_offset <= LARGEST_FRAME => {
                Executable::of(compiled.code_buffer()).map_err(Refusal::of)
            }
            _ => Err(Refusal::TooLarge),
        }
    }
}

/// A unit being compiled. Dropping it waits, so that no thread outlives its VM.
pub struct Job(Option<JoinHandle<Result<Executable, Refusal>>>);

impl Job {
    pub fn is_done(&self) -> bool {
        self.0.as_ref().is_none_or(JoinHandle::is_finished)
    }

    pub fn finish(mut self) -> Result<Executable, Refusal> {
        let joined = self.0.take().and_then(|thread| thread.join().ok());
        joined.unwrap_or_else(|| Err(Refusal::of("the compiler panicked")))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}

/// Pages of machine code, which are never writable and executable at once.
pub struct Executable(Mmap);

impl Executable {
    fn of(code: &[u8]) -> std::io::Result<Executable> {
        let mut pages = MmapMut::map_anon(code.len())?;
        pages.copy_from_slice(code);
        pages.make_exec().map(Executable)
    }

    #[inline]
    pub fn entry(&self) -> Entry {
        // SAFETY: the pages start with a function of this signature.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.0.as_ptr()) }
    }
}
