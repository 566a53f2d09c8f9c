//! The limits that a host sets, and the means of stopping a script.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::Runtime;
use crate::value::{Error, ErrorKind, Result, Signal, Signals, error};

/// How much scripts may use. Passing a limit is an error that names it, and the VM stays usable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The size of one source, in bytes.
    pub source_bytes: usize,
    /// Script calls in progress, counting hooks and handlers.
    pub call_depth: usize,
    /// How deeply the host and scripts may call each other. Each level takes Rust stack.
    pub host_depth: usize,
    /// The memory that scripts hold, in bytes.
    pub memory_bytes: usize,
    /// The time for one call from the host, or one tick.
    pub time: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            source_bytes: 64 << 20,
            call_depth: 20_000,
            host_depth: 100,
            memory_bytes: 2 << 30,
            time: None,
        }
    }
}

/// Stops a VM's script from any thread.
#[derive(Clone, Default)]
pub struct InterruptHandle(Arc<Signals>);

impl InterruptHandle {
    /// Ends the script that is running, or else the next one that runs, with an error.
    pub fn interrupt(&self) {
        self.0.raise(Signal::Interrupt);
    }

    /// Takes back an interrupt that no script has noticed yet, and tells whether there was one.
    pub fn withdraw(&self) -> bool {
        self.0.take(Signal::Interrupt)
    }
}

/// Keeps the limits on time, and on how deeply the host and scripts call each other.
#[derive(Default)]
pub struct Limiter {
    limits: Limits,
    watchdog: Option<Watchdog>,
    /// How many calls from the host, or from natives, are in progress.
    pub(super) entries: usize,
}

impl Limiter {
    #[inline(always)]
    pub fn start_call(&mut self) {
        self.entries = 1;
        self.watchdog.as_ref().inspect(|watchdog| watchdog.start());
    }

    /// True if the call was timed.
    #[inline(always)]
    pub fn end_call(&mut self) -> bool {
        self.entries = 0;
        self.watchdog.as_ref().inspect(|watchdog| watchdog.stop()).is_some()
    }

    /// Counts a call from a native, and returns how many are then in progress.
    pub fn nest(&mut self) -> Result<usize> {
        if self.entries > self.limits.host_depth {
            let limit = self.limits.host_depth;
            let message =
                format!("the host and scripts call each other deeper than the limit of {limit}");
            return Err(Error::of_kind(ErrorKind::DepthLimit, message));
        }
        self.entries += 1;
        Ok(self.entries)
    }
}

impl Runtime {
    #[inline]
    pub(crate) fn limits(&self) -> Limits {
        self.limiter.limits
    }

    pub(crate) fn set_limits(&mut self, limits: Limits) -> Result<()> {
        let limiter = &mut self.limiter;
        if limits.time != limiter.limits.time {
            let spawn = |time| Watchdog::spawn(time, self.heap.signals().clone());
            limiter.watchdog = limits.time.map(spawn).transpose()?;
            limiter.watchdog.as_ref().filter(|_| limiter.entries > 0).inspect(|it| it.start());
        }
        self.heap.set_limit(limits.memory_bytes);
        // Positions in a source are 32 bits.
        let source_bytes = limits.source_bytes.min(i32::MAX as usize);
        limiter.limits = Limits { source_bytes, ..limits };
        Ok(())
    }

    /// How many calls from the host, or from natives, are in progress.
    pub(crate) fn entries(&self) -> usize {
        self.limiter.entries
    }

    /// Runs `work` with the time limit's clock stopped, and then starts that afresh.
    pub(crate) fn untimed<T>(&mut self, work: impl FnOnce(&mut Runtime) -> T) -> T {
        let watchdog = self.limiter.watchdog.take().inspect(Watchdog::stop);
        let result = work(self);
        // The work may have had the host set another limit.
        self.limiter.watchdog = self.limiter.watchdog.take().or(watchdog);
        self.limiter.watchdog.as_ref().filter(|_| self.entries() > 0).inspect(|it| it.start());
        result
    }

    pub(crate) fn interrupt_handle(&self) -> InterruptHandle {
        InterruptHandle(self.heap.signals().clone())
    }
}

/// A thread that raises a signal when a call overruns, so that running code never reads a clock.
pub struct Watchdog {
    shared: Arc<Shared>,
    thread: Option<std::thread::JoinHandle<()>>,
}

struct Shared {
    state: Mutex<State>,
    retired: Condvar,
    signals: Arc<Signals>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Idle,
    RunningSince(Instant),
    Retired,
}

impl Watchdog {
    pub fn spawn(limit: Duration, signals: Arc<Signals>) -> Result<Watchdog> {
        let shared =
            Arc::new(Shared { state: Mutex::new(State::Idle), retired: Condvar::new(), signals });
        let theirs = shared.clone();
        let builder =
            std::thread::Builder::new().name("tin time limit".to_owned()).stack_size(64 << 10);
        let thread = builder.spawn(move || theirs.watch(limit));
        let thread =
            thread.map_err(|cause| error!("cannot start the thread for a time limit: {cause}"))?;
        Ok(Watchdog { shared, thread: Some(thread) })
    }

    pub fn start(&self) {
        *self.shared.lock() = State::RunningSince(Instant::now());
    }

    pub fn stop(&self) {
        *self.shared.lock() = State::Idle;
        self.shared.signals.take(Signal::Timeout);
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A call that starts during a nap cannot overrun before it ends, so no call has to wake it.
    fn watch(&self, limit: Duration) {
        let mut state = self.lock();
        while *state != State::Retired {
            let mut nap = limit;
            if let State::RunningSince(start) = *state {
                match limit.checked_sub(start.elapsed()) {
                    Some(left) => nap = left,
                    None => self.signals.raise(Signal::Timeout),
                }
            }
            let nap = nap.clamp(Duration::from_micros(200), Duration::from_secs(3600));
            state = self.retired.wait_timeout(state, nap).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        *self.shared.lock() = State::Retired;
        self.shared.retired.notify_one();
        self.thread.take().map(std::thread::JoinHandle::join);
        self.shared.signals.take(Signal::Timeout);
    }
}
