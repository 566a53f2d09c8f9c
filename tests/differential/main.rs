//! Runs random programs in every tier, and checks that nothing observable differs.
//!
//! `TIN_PROGRAMS` says how many to run, and `TIN_FIRST_SEED` where to start. A failure prints its
//! seed and its program.

mod body;
mod dice;
mod generator;
mod grammar;
mod optional;
mod transcript;

use std::env;
use std::ops::Range;
use std::panic;

use tinscript::Tier;

use generator::{Program, generate, generate_small};
use transcript::{Event, transcript};

const REFERENCE: Tier = Tier::Bytecode;
const HAS_NATIVE: bool = cfg!(all(feature = "jit", target_arch = "x86_64"));

/// Compiling is slow in a debug build, so there only some of the programs are.
fn tiers_for(seed: u64) -> impl Iterator<Item = Tier> {
    let compiles = HAS_NATIVE && (!cfg!(debug_assertions) || seed.is_multiple_of(8));
    [Tier::Interpreter, Tier::EagerInterpreter]
        .into_iter()
        .chain(compiles.then_some(Tier::EagerNative))
}

/// A long run stops after this many, which are likely to share a cause.
const MOST_FAILURES: usize = 5;

#[test]
fn every_tier_behaves_the_same() {
    compare(generate, tiers_for);
}

#[test]
fn small_programs_behave_the_same() {
    compare(generate_small, |_| {
        [Tier::EagerInterpreter].into_iter().chain(HAS_NATIVE.then_some(Tier::EagerNative))
    });
}

fn compare<T: Iterator<Item = Tier>>(generate: fn(u64) -> Program, tiers_for: fn(u64) -> T) {
    let mut failed = Vec::new();
    for seed in seeds() {
        let program = generate(seed);
        if let Err(problem) = check(&program, tiers_for(seed)) {
            eprintln!("======== seed {seed}\n{program}\n======== seed {seed}: {problem}\n");
            failed.push(seed);
            if failed.len() == MOST_FAILURES {
                break;
            }
        }
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

/// Programs that fail at once agree in every tier, and prove nothing.
#[test]
fn most_calls_run_to_their_end() {
    let (mut calls, mut finished) = (0, 0);
    for event in (0..100).flat_map(|seed| transcript(&generate(seed), REFERENCE)) {
        if let Event::Printed(line) = event
            && let Some(error) = line.strip_prefix(generator::TRIED)
        {
            calls += 1;
            finished += usize::from(error.is_empty());
        }
    }
    assert!(calls > 2000 && finished * 4 > calls * 3, "{finished} of {calls} calls finished");
}

fn seeds() -> Range<u64> {
    let setting = |name, default| {
        env::var(name).map_or(default, |text| text.parse().expect("a setting is a whole number"))
    };
    let first = setting("TIN_FIRST_SEED", 0);
    first..first + setting("TIN_PROGRAMS", 300)
}

fn check(program: &Program, tiers: impl Iterator<Item = Tier>) -> Result<(), String> {
    let run = |tier| {
        panic::catch_unwind(|| transcript(program, tier)).map_err(|_| format!("{tier:?} panicked"))
    };
    let reference = run(REFERENCE)?;
    if let Some(event) =
        reference.iter().find(|event| matches!(event, Event::Rejected(_) | Event::Unsound(_)))
    {
        return Err(format!("the program {event}"));
    }
    for tier in tiers {
        let events = run(tier)?;
        let mut indices = 0..reference.len().max(events.len());
        if let Some(index) = indices.find(|&index| reference.get(index) != events.get(index)) {
            let describe =
                |events: &[Event]| events.get(index).map_or("ended".into(), Event::to_string);
            let (expected, found) = (describe(&reference), describe(&events));
            return Err(format!("at event {index}\n{:?} {expected}\n{tier:?} {found}", REFERENCE));
        }
    }
    Ok(())
}
