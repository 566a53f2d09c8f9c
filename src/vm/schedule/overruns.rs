//! Keeping one endless call from starving the rest of its frame.

use super::Schedule;
use crate::compile::FunctionName;
use crate::value::{Error, ErrorKind, Result};
use crate::vm::Runtime;

/// A frame starts its time limit afresh this often, and is then cut short.
const MOST_OVERRUNS: usize = 4;

/// The calls of one frame that have passed the time limit.
#[derive(Default)]
pub struct Overruns {
    functions: Vec<FunctionName>,
    /// What the frame returns to the host in the end.
    pub(super) first: Option<Error>,
}

impl Schedule {
    /// Whether a function has overrun twice in this frame. It is then left out of the rest, or an
    /// endless event of many instances would still starve everything else.
    #[inline]
    pub fn is_benched(&self, function: FunctionName) -> bool {
        let overruns = &self.overruns.functions;
        !overruns.is_empty() && overruns.iter().filter(|&&it| it == function).count() > 1
    }
}

/// Lets a frame that the host has asked for go on after a time limit has ended one of its calls, or
/// a step of its own, which has no name. Any other error is passed on.
#[cold]
pub fn survive_overrun(vm: &mut Runtime, function: FunctionName, error: Error) -> Result<()> {
    let may_go_on = error.kind() == ErrorKind::TimeLimit
        && vm.schedule.is_ticking
        && vm.entries() == 1
        && vm.schedule.overruns.functions.len() < MOST_OVERRUNS;
    if !may_go_on {
        return Err(error);
    }
    vm.schedule.overruns.functions.push(function);
    match vm.schedule.overruns.first {
        Some(_) => vm.report(&error),
        None => vm.schedule.overruns.first = Some(error),
    }
    vm.untimed(|_| Ok(()))
}
