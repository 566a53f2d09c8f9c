//! Requests in order of when they are due.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// A place in a queue. It is stale once its request has been cancelled or given another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    /// The bits of a time that is not negative, which order as the time does.
    due: u64,
    /// Breaks ties in order of request.
    pub serial: u64,
    pub request: u32,
}

impl Ticket {
    pub fn new(due: f64, serial: u64, request: u32) -> Ticket {
        Ticket { due: due.max(0.0).to_bits(), serial, request }
    }

    pub fn due(self) -> f64 {
        f64::from_bits(self.due)
    }
}

/// Most tickets are due no sooner than the one before, and those skip the heap.
#[derive(Default)]
pub struct Queue {
    in_order: VecDeque<Ticket>,
    heap: BinaryHeap<Reverse<Ticket>>,
}

impl Queue {
    #[inline]
    pub fn push(&mut self, ticket: Ticket) {
        // A few far-off tickets at the back must not send all that follow to the heap.
        if self.in_order.back().is_some_and(|last| *last > ticket) {
            self.heap.extend(self.in_order.pop_back().map(Reverse));
        }
        match self.in_order.back() {
            Some(last) if *last > ticket => self.heap.push(Reverse(ticket)),
            _ => self.in_order.push_back(ticket),
        }
    }

    /// The first ticket, if it is due by `now`.
    #[inline]
    pub fn pop_due(&mut self, now: f64) -> Option<Ticket> {
        let from_heap = self.heap.peek().map(|ticket| ticket.0).filter(|it| it.due() <= now);
        let is_first =
            |it: &mut Ticket| it.due() <= now && from_heap.is_none_or(|other| *it < other);
        self.in_order
            .pop_front_if(is_first)
            .or_else(|| from_heap.and_then(|_| Some(self.heap.pop()?.0)))
    }

    pub fn retain(&mut self, is_valid: impl Fn(&Ticket) -> bool) {
        self.in_order.retain(&is_valid);
        self.heap.retain(|ticket| is_valid(&ticket.0));
    }
}
