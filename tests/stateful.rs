//! Does everything to a game in a random order. The tiers must agree, and all memory come back.
//!
//! It counts every allocation of the process, so this file has one test.
#![expect(unsafe_code)]

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

use common::{Host, assert_contains};
use rand_core::{Rng, SeedableRng};
use rand_pcg::Pcg32;
use tinscript::{ErrorKind, Tier};

struct Counting;

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.fetch_add(layout.size(), Ordering::Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        ALLOCATED.fetch_sub(layout.size(), Ordering::Relaxed);
        unsafe { System.dealloc(block, layout) }
    }
}

/// `$` is the number of the version.
const GAME: &str = "
struct Stats { int armor = $; string label; }
ripple Alarm(int level);
class Thing { int count; Stats stats; string[] log; hashtable notes; object friend; ripple Poked(string why); }
class Mover : CInstance, Thing { }
class Bag : CObjectGroup, Thing { }
class Club : CObjectSet, Thing { }
object[8] gThings;
object gHome = GetWorld();
int gMade;
int gSum;
int gLast;

void Thing::OnCreate() { self.stats.label = StringCat('thing ', ++gMade); }
void Thing::OnLoad() { Alarm.Connect(self.Hear); }
void Thing::OnDestroy() { gSum += self.count * $; Alarm.Fire(0); }
void Thing::Note(string why) { self.log:push(why + '$'); self.notes[self.count++] = self.stats; }
void Thing::Hear(int level) { gSum = gSum * 3 + 6 / (level + 1); self.count += level; }
void Thing::Live(int turns) { for (; turns > 0; --turns) { create_local Thing(); Wait(10); self.Note('lived'); } }
void Thing::Listen() { self.Note(self.Poked.Wait()); }
void Thing::Quit() { destroy self; }
void Mover::OnStep(float dt) { self.count += $; self.radius = 1; }
void Mover::OnCollision<Mover>(object other) { gSum += other.count; }
void Bag::OnAdd(object thing) { self.Note('added'); }
void Churn() { for (int i = 0; i < 30; ++i) { object it = create Thing(); it.Note('brief'); destroy it; } }
void Show() { foreach (object it : gThings) if (it) Print(it.count, it.stats, it.log, it.notes:count()); Print(gSum); }
void Clear() { object old = GetWorld(); SetWorld(gHome); destroy old; gSum = gMade = 0; }
";

/// `@` is one of the things, and `#` a small number.
const ACTIONS: &[&str] = &[
    "@ = create Thing();",
    "@ = create Mover('Named');",
    "@ = create Bag();",
    "@ = create Club();",
    "@ = create Kind#();",
    "LinkNamespaces('Kind#', 'Thing');",
    "destroy @;",
    "@.SetParent(@);",
    "@.AddObject(@);",
    "@.friend = @;",
    "@.stats = @.stats;",
    "@ = @.Clone();",
    "gLast = schedule(@, # * 10, 'Note', StringCat('due', #));",
    "gLast = repeat(0, 10 + #, @.Hear, # - 1);",
    "schedule(@, #, 'Quit');",
    "ScheduleCancel(gLast);",
    "gLast = Start(@.Live, #);",
    "Start(@.Listen);",
    "Alarm.Connect(@.Hear);",
    "@.Poked.Connect(@.Note);",
    "@.Poked.Once(@.Quit);",
    "@.Destroying.Connect(@.Quit);",
    "Alarm.Fire(# - 1);",
    "@.Poked.Fire('poked');",
    "SaveObjects(@, 'save.json');",
    "@ = LoadObjects('save.json', @);",
    "Churn();",
    "Ripple(StringCat('quest', #)).Once(@.Quit);",
    "Ripple(StringCat('quest', #)).Fire();",
    "ripple @.extra# = Ripple(StringCat('kept', #));",
    "Tick(16);",
    "Tick(# * 9);",
    "Show();",
];

/// Plays a seed's actions and destroys all that is left. Returns what the host has seen.
fn episode(host: &mut Host, seed: u64) -> Vec<String> {
    let mut dice = Pcg32::seed_from_u64(seed);
    let mut below = |bound: usize| dice.next_u32() as usize % bound;
    let mut seen = Vec::new();
    host.run("SetWorld(create CWorld());");
    for _ in 0..120 {
        if below(20) == 0 {
            host.folder.write("game.tin", GAME.replace('$', &below(3).to_string()));
            host.reload("game.tin").unwrap();
            host.verify_heap().unwrap();
        } else if below(30) == 0 {
            // It migrates every thing, and is undone when its last initialiser fails.
            let broken =
                GAME.replace("int count;", "float count; string[] extra = {StringCat(++gMade)};");
            host.folder.write(
                "game.tin",
                broken.replace('$', "7")
                    + "object gLost = create Bag(); int gBad = 1 / (gSum - gSum);",
            );
            assert_contains(host.reload("game.tin").unwrap_err().message(), "zero");
            host.verify_heap().unwrap();
        }
        let mut code = String::new();
        for character in ACTIONS[below(ACTIONS.len())].chars() {
            match character {
                '@' => code += &format!("gThings[{}]", below(4)),
                '#' => code += &below(4).to_string(),
                _ => code.push(character),
            }
        }
        if let Err(error) = host.exec("action", &code) {
            assert_eq!(error.kind(), ErrorKind::Runtime, "{error}");
            seen.push(error.message().to_owned());
        }
        host.verify_heap().unwrap_or_else(|error| panic!("after `{code}`: {error}"));
    }
    host.run("Show(); Clear(); Tick(1000);");
    assert!(!host.has_work());
    let reported = host.reported().into_iter().map(|it| it.message);
    seen.into_iter().chain(host.printed()).chain(reported).collect()
}

fn play(tier: Tier, seed: u64) -> Vec<String> {
    let mut host = Host::with(&GAME.replace('$', "0"));
    assert!(host.set_tier(tier));
    if seed % 2 == 1 {
        host.collect_names_eagerly();
    }
    let seen = episode(&mut host, seed);
    // Shapes and stacks grow to fit the game. Nothing else may stay.
    host.set_tier(Tier::Bytecode);
    let held = [(); 4].map(|()| {
        episode(&mut host, seed);
        host.memory_used()
    });
    assert_eq!(held[2], held[3], "seed {seed} in {tier:?} keeps growing: {held:?}");
    seen
}

#[test]
fn a_random_life_is_the_same_in_every_tier_and_leaves_nothing() {
    let has_native = cfg!(all(feature = "jit", target_arch = "x86_64"));
    let tiers =
        [Tier::EagerInterpreter, if has_native { Tier::EagerNative } else { Tier::Interpreter }];
    // What a process sets up once is set up here.
    play(tiers[1], 0);
    for seed in 0..std::env::var("TIN_PROGRAMS").map_or(6, |count| count.parse().unwrap()) {
        let before = ALLOCATED.load(Ordering::Relaxed);
        let expected = play(Tier::Bytecode, seed);
        tiers
            .into_iter()
            .for_each(|tier| assert_eq!(play(tier, seed), expected, "seed {seed} in {tier:?}"));
        drop(expected);
        assert_eq!(ALLOCATED.load(Ordering::Relaxed), before, "seed {seed} has leaked");
    }
}
