//! The memory and time that one VM's scripts may use.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::blocks::SpareBlocks;
use super::{Error, ErrorKind, Result, Value};

/// Counts what a VM's values hold. Each allocation keeps a reference, and so is credited to the
/// right VM wherever it is dropped.
#[derive(Clone, Default)]
pub struct Heap(Rc<Account>);

const FIRST_ASSURED: usize = 8 << 20;

struct Account {
    held: Cell<usize>,
    limit: Cell<usize>,
    /// Up to here, what is held is within the limit and the system has had room for it.
    assured: Cell<usize>,
    signals: Arc<Signals>,
    /// Containers whose drop waits its turn, while `is_dropping`.
    doomed: RefCell<Vec<Value>>,
    is_dropping: Cell<bool>,
    can_stop: Cell<bool>,
    spare_blocks: SpareBlocks,
}

impl Default for Account {
    fn default() -> Account {
        Account {
            held: Cell::new(0),
            limit: Cell::new(2 << 30),
            assured: Cell::new(FIRST_ASSURED),
            signals: Arc::default(),
            doomed: RefCell::default(),
            is_dropping: Cell::new(false),
            can_stop: Cell::new(true),
            spare_blocks: SpareBlocks::default(),
        }
    }
}

impl Heap {
    /// Tells this heap, and so its VM, from any other that exists.
    pub fn id(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    pub fn held(&self) -> usize {
        self.0.held.get()
    }

    pub fn limit(&self) -> usize {
        self.0.limit.get()
    }

    pub fn set_limit(&self, bytes: usize) {
        self.0.limit.set(bytes);
        self.0.assured.update(|assured| assured.min(bytes));
    }

    /// Lifts the limit for work that must not stop half-way.
    pub fn without_limit<T>(&self, work: impl FnOnce() -> T) -> T {
        let limit = self.0.limit.replace(usize::MAX);
        let result = work();
        self.set_limit(limit);
        result
    }

    /// Has [`Heap::check_stop`] pass, for short work that must not stop half-way.
    pub fn without_stops<T>(&self, work: impl FnOnce() -> T) -> T {
        let could_stop = self.0.can_stop.replace(false);
        let result = work();
        self.0.can_stop.set(could_stop);
        result
    }

    /// Fails if `bytes` more would pass the limit.
    #[inline]
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        let needed = self.held().saturating_add(bytes);
        if needed <= self.0.assured.get() { Ok(()) } else { self.assure(needed) }
    }

    /// A small allocation that fails aborts the process. So each time that scripts have grown by
    /// an eighth, this asks the system for a block of ample size, and gives it back untouched.
    #[cold]
    fn assure(&self, needed: usize) -> Result<()> {
        let limit = self.0.limit.get();
        if needed > limit {
            return Err(self.over_limit());
        }
        let ample =
            (needed - self.held()).saturating_add(needed / 2).saturating_add(4 * FIRST_ASSURED);
        let mut probe = Vec::<u8>::new();
        if limit != usize::MAX && probe.try_reserve_exact(ample).is_err() {
            return Err(Heap::exhausted());
        }
        std::hint::black_box(probe);
        self.0.assured.set(limit.min(needed.saturating_add(needed / 8).max(FIRST_ASSURED)));
        Ok(())
    }

    #[inline]
    pub fn charge(&self, bytes: usize) -> Result<()> {
        self.check_room(bytes)?;
        self.0.held.set(self.held() + bytes);
        Ok(())
    }

    #[inline]
    pub fn credit(&self, bytes: usize) {
        self.0.held.set(self.held() - bytes);
    }

    #[cold]
    fn over_limit(&self) -> Error {
        let mebibytes = self.0.limit.get() as f64 / f64::from(1 << 20);
        let message = format!("scripts would hold more than the memory limit of {mebibytes} MiB");
        Error::of_kind(ErrorKind::MemoryLimit, message)
    }

    /// The error for when the system runs out before the limit is reached.
    #[cold]
    pub fn exhausted() -> Error {
        let message = "the system ran out of memory before the scripts' memory limit was reached";
        Error::of_kind(ErrorKind::MemoryLimit, message)
    }

    #[inline]
    pub(super) fn spare_blocks(&self) -> &SpareBlocks {
        &self.0.spare_blocks
    }

    pub fn signals(&self) -> &Arc<Signals> {
        &self.0.signals
    }

    /// Fails if the script must stop. Whatever can take long calls this as it goes.
    #[inline]
    pub fn check_stop(&self) -> Result<()> {
        if self.0.signals.is_any_raised() && self.0.can_stop.get() {
            self.0.signals.stop_error()
        } else {
            Ok(())
        }
    }

    /// Drops nested containers one after another, since references can nest them without limit.
    pub(super) fn drop_flat(&self, parts: impl Iterator<Item = Value>) {
        let account = &self.0;
        account.doomed.borrow_mut().extend(parts.filter(|part| part.ty().is_container()));
        if !account.is_dropping.replace(true) {
            let next = || account.doomed.borrow_mut().pop();
            while let Some(part) = next() {
                drop(part);
            }
            account.is_dropping.set(false);
        }
    }
}

/// Bytes charged to a heap, and credited when this is dropped.
pub struct Charge {
    heap: Heap,
    bytes: usize,
}

impl Charge {
    #[inline]
    pub fn new(heap: &Heap, bytes: usize) -> Result<Charge> {
        heap.charge(bytes)?;
        Ok(Charge { heap: heap.clone(), bytes })
    }

    pub fn empty(heap: &Heap) -> Charge {
        Charge { heap: heap.clone(), bytes: 0 }
    }

    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    /// Charges or credits whatever makes it `bytes` in all.
    pub fn set(&mut self, bytes: usize) -> Result<()> {
        self.subtract(self.bytes.saturating_sub(bytes));
        if bytes > self.bytes { self.add(bytes - self.bytes) } else { Ok(()) }
    }

    #[inline]
    pub fn add(&mut self, bytes: usize) -> Result<()> {
        self.heap.charge(bytes)?;
        self.bytes += bytes;
        Ok(())
    }

    #[inline]
    pub fn subtract(&mut self, bytes: usize) {
        self.heap.credit(bytes);
        self.bytes -= bytes;
    }

    /// Makes room for `more` items, paying first.
    #[inline]
    pub fn reserve<T>(&mut self, items: &mut Vec<T>, more: usize) -> Result<()> {
        if items.capacity() - items.len() >= more { Ok(()) } else { self.grow(items, more) }
    }

    #[cold]
    fn grow<T>(&mut self, items: &mut Vec<T>, more: usize) -> Result<()> {
        let capacity = items.len().saturating_add(more).max(items.capacity() * 2).max(4);
        let bytes = (capacity - items.capacity()).saturating_mul(size_of::<T>());
        self.add(bytes)?;
        items.try_reserve_exact(capacity - items.len()).map_err(|_| {
            self.subtract(bytes);
            Heap::exhausted()
        })
    }

    /// Gives back most of the room of a large vector that has become mostly empty.
    #[inline]
    pub fn trim<T>(&mut self, items: &mut Vec<T>) {
        let capacity = items.capacity();
        if capacity > 1024 && items.len() < capacity / 4 {
            items.shrink_to(items.len() * 2);
            self.subtract((capacity - items.capacity()) * size_of::<T>());
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.heap.credit(self.bytes);
    }
}

/// A request, usually from another thread, that running scripts notice at calls and loops.
#[derive(Clone, Copy)]
pub enum Signal {
    Interrupt = 1,
    Timeout = 2,
    /// The profiler wants to know what is running.
    Sample = 4,
    /// A debugger's client has sent something.
    Message = 8,
    /// Tin itself has panicked. It is never lowered.
    Panic = 16,
    /// Enough names have been made that it is time to free the unused ones.
    Collect = 32,
}

/// The [`Signal`]s that are raised.
#[derive(Default)]
#[repr(C)]
pub struct Signals {
    raised: AtomicU32,
    is_script_running: AtomicBool,
}

impl Signals {
    #[inline]
    pub fn set_script_running(&self, is_running: bool) {
        self.is_script_running.store(is_running, Ordering::Relaxed);
    }

    pub fn is_script_running(&self) -> bool {
        self.is_script_running.load(Ordering::Relaxed)
    }

    pub fn raise(&self, signal: Signal) {
        self.raised.fetch_or(signal as u32, Ordering::Relaxed);
    }

    /// Lowers a signal, and tells whether it was raised.
    #[inline]
    pub fn take(&self, signal: Signal) -> bool {
        self.is_raised(signal) && {
            self.raised.fetch_and(!(signal as u32), Ordering::Relaxed);
            true
        }
    }

    /// The word that is non-zero while any is raised, for machine code to read.
    #[cfg(feature = "jit")]
    pub fn raised(&self) -> *const u32 {
        self.raised.as_ptr()
    }

    #[inline]
    pub fn is_any_raised(&self) -> bool {
        self.raised.load(Ordering::Relaxed) != 0
    }

    #[inline]
    pub fn is_raised(&self, signal: Signal) -> bool {
        self.raised.load(Ordering::Relaxed) & signal as u32 != 0
    }

    #[cold]
    fn stop_error(&self) -> Result<()> {
        if self.is_raised(Signal::Panic) {
            Err(Signals::broken())
        } else if self.is_raised(Signal::Interrupt) {
            Err(Error::of_kind(ErrorKind::Interrupted, "the script was interrupted"))
        } else if self.is_raised(Signal::Timeout) {
            Err(Error::of_kind(ErrorKind::TimeLimit, "timeout: the script ran past its time limit"))
        } else {
            Ok(())
        }
    }

    /// The error of everything that is asked of a VM after [`Signal::Panic`].
    #[cold]
    pub fn broken() -> Error {
        Error::of_kind(ErrorKind::Interrupted, "an internal error has left this VM unusable")
    }
}
