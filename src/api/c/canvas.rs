//! Drawing and input.

use std::ffi::c_char;

use super::values::Arena;
use super::{TinVm, attempt, enter_runtime, required, text};
use crate::world::drawing::{self, DrawCommand, Shape};

/// One of the constants below.
pub type TinShape = u32;
pub const TIN_LINE: TinShape = 0;
pub const TIN_CIRCLE: TinShape = 1;
pub const TIN_RECT: TinShape = 2;
pub const TIN_TEXT: TinShape = 3;

/// Something to draw on the canvas, which is 640 by 480 with y pointing down.
#[repr(C)]
pub struct TinDrawCommand {
    pub shape: TinShape,
    pub id: i32,
    /// `0xAARRGGBB`.
    pub color: u32,
    pub is_filled: bool,
    /// A line's start, a circle's centre, or the top left corner of a rectangle or a text.
    pub position: [f32; 2],
    /// A line's end, a circle's radius twice, or a rectangle's width and height.
    pub extent: [f32; 2],
    /// Null unless it is a text.
    pub text: *const c_char,
}

/// A corner of a wall, in the walls' own space.
#[repr(C)]
pub struct TinWallVertex {
    pub x: f32,
    pub y: f32,
    /// `0xAARRGGBB`.
    pub color: u32,
}

const _: () = assert!(size_of::<TinWallVertex>() == size_of::<crate::WallVertex>());

/// One picture: the background, then the walls, then the commands in order.
#[repr(C)]
pub struct TinPicture {
    pub background: u32,
    /// Walls are turned by `wall_rotation` radians, scaled, and drawn about the canvas's centre.
    pub wall_scale: f32,
    pub wall_rotation: f32,
    /// Four for each wall. A player is a triangle, whose last corner comes twice.
    pub wall_vertices: *const TinWallVertex,
    pub wall_vertex_count: usize,
    pub commands: *const TinDrawCommand,
    pub command_count: usize,
}

fn flat(&DrawCommand { id, color, ref shape }: &DrawCommand, arena: &mut Arena) -> TinDrawCommand {
    let none = std::ptr::null();
    let (shape, is_filled, position, extent, text) = match *shape {
        Shape::Line { from, to } => (TIN_LINE, false, from, to, none),
        Shape::Circle { centre, radius, is_filled } => {
            (TIN_CIRCLE, is_filled, centre, [radius; 2], none)
        }
        Shape::Rect { corner, size, is_filled } => (TIN_RECT, is_filled, corner, size, none),
        Shape::Text { corner, ref text } => (TIN_TEXT, false, corner, [0.0; 2], arena.text(text)),
    };
    TinDrawCommand { shape, id, color, is_filled, position, extent, text }
}

/// Runs `OnDraw`, and gives all that there is to render. Its buffers last until the next `tin_draw`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_draw(vm: *mut TinVm, picture: *mut TinPicture) -> bool {
    enter_runtime(vm, |vm, state| {
        required(picture, "the picture")?;
        let (drawn, mut arena) = (drawing::draw(vm)?, Arena::default());
        let commands: Vec<_> =
            drawn.commands.iter().map(|command| flat(command, &mut arena)).collect();
        picture.write(TinPicture {
            background: drawn.background,
            wall_scale: drawn.wall_scale,
            wall_rotation: drawn.wall_rotation,
            wall_vertices: drawn.wall_vertices.as_ptr().cast(),
            wall_vertex_count: drawn.wall_vertices.len(),
            commands: commands.as_ptr(),
            command_count: commands.len(),
        });
        state.drawn.replace((drawn, commands, arena));
        Ok(())
    })
    .is_some()
}

/// The code of the key that scripts call `KeyCode_name`, or 0 if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_key_code(name: *const c_char) -> i32 {
    text(name, "").ok().and_then(crate::world::input::key_code).unwrap_or(0)
}

/// Reports a key or a mouse button. `NotifyEvent` hears of a change in the next update.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_set_key(vm: *mut TinVm, code: i32, is_down: bool) -> bool {
    attempt(vm, |vm, _| {
        vm.set_key(code, is_down);
        Ok(())
    })
}

/// Reports where the mouse is on the canvas.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tin_set_mouse(vm: *mut TinVm, x: f32, y: f32) -> bool {
    attempt(vm, |vm, _| {
        vm.set_mouse(x, y);
        Ok(())
    })
}
