//! Drawing and input.

use crate::value::{Value, Vec3};
use crate::vm::Runtime;
use crate::vm::program::{self, Library, NativeGlobal};
use crate::world::drawing::{Drawing, Shape, cancel_drawing, request_drawing};
use crate::world::input::{Input, Key, NAMED_KEYS, key_code};

pub fn register(library: &mut Library) {
    library.add(
        "DrawLine(id, from, to, color = 0xffffffff) // Draws a line.",
        |vm: &mut Runtime, id: i32, from: Vec3, to: Vec3, color: u32| {
            request_drawing(vm, id, color, Shape::Line { from: flat(from), to: flat(to) })
        },
    );
    let circles = [
        "DrawCircle(id, centre, radius, color = 0xffffffff) // Draws the outline of a circle.",
        "FillCircle(id, centre, radius, color = 0xffffffff) // Draws a solid circle.",
    ];
    let rects = [
        "DrawRect(id, corner, width, height, color = 0xffffffff) // Draws the outline of a rectangle, from its top left corner.",
        "FillRect(id, corner, width, height, color = 0xffffffff) // Draws a solid rectangle, from its top left corner.",
    ];
    for is_filled in [false, true] {
        library.add(
            circles[usize::from(is_filled)],
            move |vm: &mut Runtime, id: i32, centre: Vec3, radius: f32, color: u32| {
                request_drawing(
                    vm,
                    id,
                    color,
                    Shape::Circle { centre: flat(centre), radius, is_filled },
                )
            },
        );
        library.add(
            rects[usize::from(is_filled)],
            move |vm: &mut Runtime, id: i32, corner: Vec3, width: f32, height: f32, color: u32| {
                request_drawing(
                    vm,
                    id,
                    color,
                    Shape::Rect { corner: flat(corner), size: [width, height], is_filled },
                )
            },
        );
    }
    library.add(
        "DrawText(id, position, text, color = 0xffffffff) // Draws text, from its top left corner.",
        |vm: &mut Runtime, id: i32, corner: Vec3, text: String, color: u32| {
            request_drawing(vm, id, color, Shape::Text { corner: flat(corner), text })
        },
    );
    library.add(
        "CancelDrawRequests(id) // Removes what was drawn under an id, or everything for -1.",
        cancel_drawing,
    );
    library.add(
        "SetBackground(color) // Sets the colour that the canvas is cleared to.",
        |vm: &mut Runtime, color: u32| {
            vm.extension::<Drawing>().picture.background = color;
        },
    );
    library.add(
        "SetWallView(scale = 0.5, rotation = 0) // Sets how walls are drawn about the canvas's centre.",
        |vm: &mut Runtime, scale: f32, rotation: f32| {
            let picture = &mut vm.extension::<Drawing>().picture;
            (picture.wall_scale, picture.wall_rotation) = (scale, rotation);
        },
    );

    library.add("MousePosition() // Where the mouse is on the canvas.", |vm: &mut Runtime| {
        vm.extension::<Input>().mouse
    });
    library.add("IsKeyPressed(code) // Whether a key is down.", |vm: &mut Runtime, code: i32| {
        key(vm, code).is_down
    });
    library.add(
        "KeyPressedSinceTime(code, ms) // Whether a key has gone down since the clock said ms.",
        |vm: &mut Runtime, code: i32, ms: i32| key(vm, code).pressed_at >= Some(ms),
    );
    library.add(
        "KeyReleasedSinceTime(code, ms) // Whether a key has come up since the clock said ms.",
        |vm: &mut Runtime, code: i32, ms: i32| key(vm, code).released_at >= Some(ms),
    );
    let characters = ('A'..='Z').chain('a'..='z').chain('0'..='9').map(String::from);
    for name in characters.chain(NAMED_KEYS.map(|(name, _)| name.to_owned())) {
        library.globals.insert(["KeyCode_", &name].concat(), |vm, name| {
            let code = key_code(vm.symbols[name].trim_start_matches("KeyCode_"));
            program::add_global(
                vm,
                name,
                NativeGlobal::Constant(Value::Int(code.unwrap_or_default())),
            )
        });
    }
}

fn flat(point: Vec3) -> [f32; 2] {
    [point.x, point.y]
}

fn key(vm: &mut Runtime, code: i32) -> Key {
    vm.extension::<Input>().keys.get(&code).copied().unwrap_or_default()
}
