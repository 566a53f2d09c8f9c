//! How much compiling adds to the worst frame of each example game: `cargo bench --bench pauses`.

use std::time::{Duration, Instant};

use tinscript::{Result, Vm, key_code};

const FRAMES: usize = 1800;

/// The time of each frame, with keys pressed in the same way in every run.
fn play(game: &str, has_jit: bool) -> Result<Vec<Duration>> {
    let mut vm = Vm::new();
    assert_eq!(vm.set_jit(has_jit), has_jit, "this platform has no native tier");
    vm.set_root(concat!(env!("CARGO_MANIFEST_DIR"), "/examples"))?;
    vm.on_print(|_| {});
    vm.exec_file(game)?;
    let frame = |number: usize| {
        for (name, period) in [("left", 70), ("right", 110), ("space", 6), ("enter", 200)] {
            key_code(name).inspect(|&key| vm.set_key(key, number % period < period / 2));
        }
        // The compiler's thread has the rest of a frame to itself, as it has in a game.
        std::thread::sleep(Duration::from_millis(1));
        let start = Instant::now();
        vm.update(1000.0 / 60.0)?;
        vm.draw().map(|_| start.elapsed())
    };
    let times = (0..FRAMES).map(frame).collect();
    assert_eq!(vm.jit_entries() > 0, has_jit, "nothing of {game} was compiled");
    times
}

fn main() -> Result<()> {
    for game in ["hexagon.tin", "shooter.tin"] {
        let mut pauses = Vec::new();
        for _ in 0..5 {
            let (without, with) = (play(game, false)?, play(game, true)?);
            pauses.extend(
                with.iter().zip(without).map(|(with, without)| with.saturating_sub(without)).max(),
            );
        }
        pauses.sort();
        println!("{game}: the most added to one of {FRAMES} frames, in five runs: {pauses:.2?}");
    }
    Ok(())
}
