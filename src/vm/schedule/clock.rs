//! The simulated time, and what is due when. Each world has a timeline of its own, which runs
//! only while that world is current.

use super::queue::{Queue, Ticket};
use crate::objects::WorldId;
use crate::value::{Result, fail};

/// Added before comparing times, since a tick of 1/60 s is not exact.
const SLACK_MS: f64 = 1e-6;

pub struct Clock {
    /// In milliseconds.
    now: f64,
    pub is_paused: bool,
    scale: f32,
    /// Whether a script has called `Tick`, and so runs its own loop.
    pub is_driven_by_script: bool,
    /// For the requests that belong to no world.
    queue: Queue,
    /// By world.
    timelines: Vec<Timeline>,
    current_world: WorldId,
}

#[derive(Default)]
struct Timeline {
    queue: Queue,
    /// How far it is behind the VM's time.
    lag: f64,
    /// When it last stopped, by the VM's time.
    stopped_at: f64,
}

impl Default for Clock {
    fn default() -> Clock {
        Clock {
            now: 0.0,
            is_paused: false,
            scale: 1.0,
            is_driven_by_script: false,
            queue: Queue::default(),
            timelines: vec![Timeline::default()],
            current_world: WorldId(0),
        }
    }
}

impl Clock {
    pub fn now(&self) -> f64 {
        self.now
    }

    /// The time as scripts see it.
    pub fn milliseconds(&self) -> i32 {
        (self.now + SLACK_MS) as i64 as i32
    }

    pub fn scale(&self) -> f32 {
        self.scale
    }

    pub fn set_scale(&mut self, scale: f32) -> Result<()> {
        if !(scale >= 0.0 && scale.is_finite()) {
            fail!("a time scale cannot be {scale}");
        }
        self.scale = scale;
        Ok(())
    }

    /// Moves on by a tick, and returns its length as scaled.
    pub(super) fn advance(&mut self, ms: f64) -> f64 {
        let elapsed = ms * f64::from(self.scale);
        self.now += elapsed;
        elapsed
    }

    /// The one world whose time passes.
    #[inline]
    pub fn current_world(&self) -> WorldId {
        self.current_world
    }

    /// Gives a new world a timeline, which stands until the world becomes current.
    pub fn add_timeline(&mut self, world: WorldId) {
        let position = world.0 as usize;
        self.timelines.resize_with(self.timelines.len().max(position + 1), Timeline::default);
        self.timelines[position] = Timeline { stopped_at: self.now, ..Timeline::default() };
    }

    pub fn switch_to(&mut self, world: WorldId) {
        self.timelines[self.current_world.0 as usize].stopped_at = self.now;
        let next = &mut self.timelines[world.0 as usize];
        next.lag += self.now - next.stopped_at;
        self.current_world = world;
    }

    /// The time on a world's own timeline. That of no world is the VM's.
    #[inline]
    pub fn time_in(&self, world: WorldId) -> f64 {
        match self.timelines.get(world.0 as usize) {
            Some(timeline) if world == self.current_world => self.now - timeline.lag,
            Some(timeline) => timeline.stopped_at - timeline.lag,
            None => self.now,
        }
    }

    #[inline]
    pub(super) fn queue_of(&mut self, world: WorldId) -> &mut Queue {
        self.timelines.get_mut(world.0 as usize).map_or(&mut self.queue, |it| &mut it.queue)
    }

    pub(super) fn queues(&mut self) -> impl Iterator<Item = &mut Queue> {
        self.timelines.iter_mut().map(|timeline| &mut timeline.queue).chain([&mut self.queue])
    }

    /// Takes all that is due now, so that nothing requested during the tick runs in it.
    pub(super) fn take_due(&mut self) -> Vec<Ticket> {
        let now = self.now + SLACK_MS;
        let mut due: Vec<Ticket> = std::iter::from_fn(|| self.queue.pop_due(now)).collect();
        let (unowned, world) = (due.len(), &mut self.timelines[self.current_world.0 as usize]);
        due.extend(std::iter::from_fn(|| world.queue.pop_due(now - world.lag)));
        if unowned > 0 && unowned < due.len() {
            let in_vm_time = |(position, ticket): (usize, Ticket)| {
                let lag = if position < unowned { 0.0 } else { world.lag };
                (Ticket::new(ticket.due() + lag, ticket.serial, ticket.request), ticket)
            };
            let mut merged: Vec<_> = due.into_iter().enumerate().map(in_vm_time).collect();
            merged.sort();
            due = merged.into_iter().map(|(_, ticket)| ticket).collect();
        }
        due
    }
}
