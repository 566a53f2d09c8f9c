//! A Rust host with a class of its own, a frame loop and live reload.
//!
//! `cargo run --example rust_host` runs for ten seconds. Edit `rust_host.tin` meanwhile.

use std::time::Duration;

use tinscript::{Result, Vm};

struct Lift {
    height: f32,
    speed: f32,
}

fn main() -> Result<()> {
    let mut vm = Vm::new();
    vm.set_jit(true);
    vm.add_class::<Lift>("Lift // A platform that the game moves.")?
        .constructor(|| Lift { height: 0.0, speed: 0.0 })
        .member("height", |lift| &mut lift.height)?
        .method("Drive(speed) // In metres a second.", |lift: &mut Lift, speed: f32| {
            lift.speed = speed;
        })?;
    vm.set_root(concat!(env!("CARGO_MANIFEST_DIR"), "/examples"))?;
    vm.exec_file("rust_host.tin")?;

    let lift = vm.create("Lift", "Freight")?;
    let on_moved = vm.get_method::<(), ()>("OnMoved")?;
    let frame = Duration::from_secs(1) / 60;
    for count in 0..600 {
        vm.with_data(lift, |lift: &mut Lift| lift.height += lift.speed * frame.as_secs_f32())?;
        if let Err(error) = on_moved.call(&mut vm, lift, ()) {
            vm.report(&error);
        }
        vm.update(frame.as_secs_f64() * 1000.0)?;
        if count % 15 == 0 {
            vm.reload_changed()?;
        }
        std::thread::sleep(frame);
    }
    Ok(())
}
