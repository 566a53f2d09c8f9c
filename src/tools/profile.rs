//! `--profile`: samples the call stack, so that scripts run at their usual speed.

use std::cell::RefCell;
use std::fmt::Write;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use crate::value::Signal;
use crate::vm::{Observer, Runtime};

const PERIOD: Duration = Duration::from_micros(500);

#[derive(Clone)]
pub struct Profiler {
    /// Each function's own time and its time with callees, by its name and place.
    times: Rc<RefCell<HashMap<String, [Duration; 2]>>>,
    /// The microseconds that scripts have run since the last sample.
    unassigned: Arc<AtomicU64>,
}

impl Profiler {
    pub fn start(vm: &mut Runtime) -> Profiler {
        let profiler = Profiler { times: Rc::default(), unassigned: Arc::default() };
        let (signals, unassigned) = (vm.heap.signals().clone(), profiler.unassigned.clone());
        std::thread::spawn(move || {
            loop {
                let start = Instant::now();
                std::thread::sleep(PERIOD);
                // Time between ticks is no function's.
                if signals.is_script_running() {
                    unassigned.fetch_add(start.elapsed().as_micros() as u64, Ordering::Relaxed);
                    signals.raise(Signal::Sample);
                }
            }
        });
        vm.debugging.set_observer(profiler.clone());
        profiler
    }

    pub fn report(&self) -> String {
        let times = self.times.borrow();
        let mut rows: Vec<_> = times.iter().collect();
        rows.sort_by(|(a_name, a), (b_name, b)| b.cmp(a).then(a_name.cmp(b_name)));
        let all: Duration = rows.iter().map(|(_, [own, _])| *own).sum();
        let mut text = format!("{:>10} {:>7} {:>10}  function", "self ms", "self %", "total ms");
        for (name, [own, total]) in rows.into_iter().take(40) {
            let [own, total, all] = [own, total, &all].map(|time| time.as_secs_f64() * 1000.0);
            _ = write!(text, "\n{own:>10.1} {:>7.1} {total:>10.1}  {name}", 100.0 * own / all);
        }
        if all.is_zero() {
            text += "\nThe script ran too briefly to be sampled.";
        }
        text
    }
}

impl Observer for Profiler {
    fn sample(&mut self, vm: &Runtime) {
        let time = Duration::from_micros(self.unassigned.swap(0, Ordering::Relaxed));
        let (mut times, mut seen) = (self.times.borrow_mut(), HashSet::default());
        let calls = vm.stack.active_calls().filter(|call| !call.function.role.is_hidden());
        for (depth, call) in
            calls.enumerate().filter(|(_, call)| seen.insert(&raw const *call.function))
        {
            let (code, place) = (&call.function.code, call.function.code.place(0));
            let name =
                format!("{} ({}:{})", code.name.text(&vm.symbols), place.file(), place.line());
            let [own, total] = times.entry(name).or_default();
            *own += if depth == 0 { time } else { Duration::ZERO };
            *total += time;
        }
    }
}
