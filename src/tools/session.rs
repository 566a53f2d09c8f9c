//! One run of the command: a VM wired to the process, and the loop that ticks it.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::time::{Duration, Instant};

use super::command::{RunOptions, TestTier};
use super::console::Console;
use super::picture::Recorder;
use super::profile::Profiler;
use super::watch::Watch;
use crate::api::{FileSystem, Tier};
use crate::value::{Error, ErrorKind, Result};
use crate::vm::{Limits, Vm, reload, schedule};

/// Every tick is as long as every other, so that a run does not depend on the machine's speed.
pub const TICK_MS: f64 = 1000.0 / 60.0;

pub struct Session {
    pub vm: Vm,
    pub console: Console,
    pub options: RunOptions,
    watch: Option<Watch>,
    recorder: Option<Recorder>,
    next_tick: Instant,
}

impl Session {
    /// Sets a session up, does the work, and returns the process's status.
    pub fn run(options: RunOptions, work: impl FnOnce(&mut Session) -> Result<()>) -> u8 {
        let mut session = Session {
            vm: Vm::new(),
            console: Console::new(),
            options,
            watch: None,
            recorder: None,
            next_tick: Instant::now(),
        };
        let profiler = session
            .options
            .profile
            .then(|| session.vm.with(|vm| Ok(Profiler::start(vm))).ok())
            .flatten();
        let outcome = session.set_up().and_then(|()| work(&mut session));
        let has_started = !outcome.as_ref().is_err_and(|error| {
            error.kind() == ErrorKind::Compile
                || (error.kind() == ErrorKind::Runtime && error.place().is_none())
        });
        let mut quit_with = None;
        match outcome {
            Err(error) if let ErrorKind::Quit(status) = error.kind() => {
                quit_with = Some(status as u8)
            }
            Err(error) => session.vm.report(&error),
            Ok(()) => {}
        }
        if let Some(Err(error)) =
            session.recorder.take().filter(|_| has_started).map(|it| it.finish(&mut session.vm))
        {
            session.vm.report(&error);
        }
        if let Err(cause) = session.console.flush()
            && cause.kind() != std::io::ErrorKind::BrokenPipe
            && session.vm.error_count() == 0
        {
            session.vm.report(&Error::new(format!("cannot print: {cause}")));
        }
        profiler.inspect(|profiler| session.console.say(&profiler.report()));
        let status = quit_with.unwrap_or(u8::from(session.vm.error_count() > 0));
        // The system frees a process's memory faster than dropping a large game would.
        std::mem::forget(session);
        status
    }

    fn set_up(&mut self) -> Result<()> {
        let (vm, options) = (&mut self.vm, &mut self.options);
        let (printer, reporter) = (self.console.clone(), self.console.clone());
        vm.on_fallible_print(move |line| printer.print_line(line));
        vm.on_error(move |diagnostic| reporter.report(diagnostic));
        vm.set_loader(FileSystem);
        vm.set_seed(options.seed.unwrap_or_else(|| RandomState::new().hash_one(0) as i32));
        let has_tier = vm.set_tier(match options.tier {
            Some(TestTier::Bytecode) => Tier::Bytecode,
            Some(TestTier::EagerInterpreter) => Tier::EagerInterpreter,
            Some(TestTier::EagerNative) => Tier::EagerNative,
            // Native code would give the time of a function to the one that it is inlined into.
            None if options.no_jit || options.profile => Tier::Interpreter,
            None => Tier::Native,
        });
        if !has_tier && options.tier.is_some() {
            crate::value::fail!("this build or platform has no such tier");
        }
        let usual = Limits::default();
        let memory_bytes = options
            .max_memory
            .map_or(usual.memory_bytes, |it| (it as usize).saturating_mul(1 << 20));
        vm.set_limits(Limits { time: options.timeout, memory_bytes, ..usual })?;
        super::process::register(vm, &self.console, std::mem::take(&mut options.args))?;
        let handle = vm.interrupt_handle();
        // Without the handler, Ctrl-C still ends the process.
        _ = ctrlc::set_handler(move || {
            // The one before went unnoticed, so something is stuck outside any script.
            if handle.withdraw() {
                std::process::exit(130);
            }
            handle.interrupt();
        });
        self.recorder = options.picture.take().map(Recorder::new);
        self.watch = options.watch.then(Watch::default);
        Ok(())
    }

    pub fn run_file(&mut self, file: &Path) -> Result<()> {
        // There is nothing to watch for in a file that cannot be read at all.
        if self.watch.is_some() && !file.is_file() {
            self.vm.with(|vm| reload::read_source(vm, file))?;
        }
        self.run_to_end(|session| session.vm.with(|vm| reload::run_file(vm, file)))
    }

    /// Runs a top level, and then ticks for as long as there is reason to.
    pub fn run_to_end(&mut self, top_level: impl FnOnce(&mut Session) -> Result<()>) -> Result<()> {
        match top_level(self) {
            Err(error) if self.watch.is_some() => self.survive(error)?,
            outcome => outcome?,
        }
        if let Some(frames) = self.options.frames {
            return (0..frames)
                .try_for_each(|_| self.check_interrupt().and_then(|()| self.update()));
        }
        self.next_tick = Instant::now();
        while self.watch.is_some() || self.needs_ticks() {
            self.console.flush().or_else(|cause| self.vm.with(|vm| vm.print_failure(&cause)))?;
            std::thread::sleep(self.until_next_tick());
            self.check_interrupt()?;
            match self.reload_and_tick() {
                Err(error) if self.watch.is_some() => self.survive(error)?,
                outcome => outcome?,
            }
        }
        Ok(())
    }

    fn needs_ticks(&self) -> bool {
        self.vm.with_infallible(|vm| {
            !vm.schedule.clock().is_driven_by_script && schedule::has_work(vm)
        })
    }

    /// Reports an error of a run that goes on, unless the user has asked for it to stop.
    pub fn survive(&mut self, error: Error) -> Result<()> {
        if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Quit(_)) {
            return Err(error);
        }
        self.vm.report(&error);
        Ok(())
    }

    /// Notices a Ctrl-C that came while no script was running.
    pub fn check_interrupt(&self) -> Result<()> {
        match self.vm.interrupt_handle().withdraw() {
            true => Err(Error::of_kind(ErrorKind::Interrupted, "interrupted between ticks")),
            false => Ok(()),
        }
    }

    pub fn until_next_tick(&self) -> Duration {
        (self.next_tick + Duration::from_secs_f64(TICK_MS / 1000.0))
            .saturating_duration_since(Instant::now())
    }

    pub fn has_saved_files(&mut self) -> bool {
        let Some(watch) = &mut self.watch else { return false };
        self.vm.with_infallible(|vm| watch.has_settled_change(vm.files.paths()))
    }

    /// Returns how many files were reloaded.
    pub fn reload(&mut self) -> Result<usize> {
        let reloaded = self.vm.with(reload::reload_changed_files)?;
        reloaded.iter().for_each(|path| self.console.say(&format!("reloaded {}", path.display())));
        Ok(reloaded.len())
    }

    pub fn reload_and_tick(&mut self) -> Result<()> {
        if self.has_saved_files() {
            self.reload()?;
        }
        self.tick()
    }

    /// A tick of a run that keeps real time.
    pub fn tick(&mut self) -> Result<()> {
        self.next_tick += Duration::from_secs_f64(TICK_MS / 1000.0);
        // After a long stall the game goes on from now, and does not race to catch up.
        if self.next_tick.elapsed() > Duration::from_millis(100) {
            self.next_tick = Instant::now();
        }
        self.update()
    }

    fn update(&mut self) -> Result<()> {
        self.vm.update(TICK_MS)?;
        self.recorder.as_mut().map_or(Ok(()), |recorder| recorder.after_tick(&mut self.vm))
    }
}
