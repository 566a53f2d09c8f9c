//! The clock, and the scheduled calls and tasks that it times.

mod callees;
mod clock;
mod overruns;
mod owners;
mod queue;
mod requests;
mod tasks;
mod tick;

pub use callees::{Callee, callee_in, hash_of, look_up, name_of, name_with_hash};
pub use overruns::survive_overrun;
pub use owners::{Owners, next_id};
pub use requests::{Request, Work, cancel_request, cancel_requests_of, request_call};
pub use tasks::{finish_cancelling, start_task, wait_for_connection, wait_for_time, wake_listener};
pub use tick::{FrameRunner, as_one_frame, has_work, tick};

use clock::Clock;
use overruns::Overruns;
use requests::Requests;

#[derive(Default)]
pub struct Schedule {
    clock: Clock,
    requests: Requests,
    /// What runs a frame after each tick's requests, once anything takes part in frames.
    frame_runner: Option<FrameRunner>,
    is_ticking: bool,
    overruns: Overruns,
}

impl Schedule {
    #[inline]
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    pub fn clock_mut(&mut self) -> &mut Clock {
        &mut self.clock
    }

    /// Whether a tick or a drawing is in progress.
    pub fn is_ticking(&self) -> bool {
        self.is_ticking
    }

    pub fn set_frame_runner(&mut self, runner: FrameRunner) {
        self.frame_runner = Some(runner);
    }
}
