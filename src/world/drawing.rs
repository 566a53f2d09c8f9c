//! What scripts draw, as a list for the host to render.

use foldhash::HashMap;

use super::walls::{self, WallVertex};
use crate::value::{Charge, Result, fail};
use crate::vm::{Runtime, schedule};

/// The canvas's width and height. Its origin is at the top left, and y points down.
pub const CANVAS: [f32; 2] = [640.0, 480.0];

#[derive(Clone, Debug, PartialEq)]
pub struct DrawCommand {
    pub id: i32,
    /// `0xAARRGGBB`.
    pub color: u32,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Line {
        from: [f32; 2],
        to: [f32; 2],
    },
    Circle {
        centre: [f32; 2],
        radius: f32,
        is_filled: bool,
    },
    Rect {
        corner: [f32; 2],
        size: [f32; 2],
        is_filled: bool,
    },
    /// The corner is the text's top left.
    Text {
        corner: [f32; 2],
        text: String,
    },
}

/// One picture: the background, then the walls, then the commands in order.
#[derive(Clone, Debug)]
pub struct Picture {
    /// `0xAARRGGBB`.
    pub background: u32,
    /// Four for each wall, in the walls' own space. A player is a triangle, whose last corner
    /// comes twice.
    pub wall_vertices: Vec<WallVertex>,
    pub wall_scale: f32,
    /// In radians.
    pub wall_rotation: f32,
    pub commands: Vec<DrawCommand>,
}

impl Default for Picture {
    fn default() -> Picture {
        Picture {
            background: 0xff00_0000,
            wall_vertices: Vec::new(),
            wall_scale: 0.5,
            wall_rotation: 0.0,
            commands: Vec::new(),
        }
    }
}

impl Picture {
    /// Where a wall's vertex is on the canvas.
    pub fn to_canvas(&self, vertex: WallVertex) -> [f32; 2] {
        let (sine, cosine) = libm::sincosf(self.wall_rotation);
        let turned = [vertex.x * cosine - vertex.y * sine, vertex.x * sine + vertex.y * cosine];
        [0, 1].map(|axis| CANVAS[axis] / 2.0 + turned[axis] * self.wall_scale)
    }
}

#[derive(Default)]
pub struct Drawing {
    /// The settings, with nothing drawn.
    pub picture: Picture,
    /// Of the last picture.
    vertex_count: usize,
    /// By id, each with its place in the order of all.
    requests: HashMap<i32, Vec<Request>>,
    last_serial: u64,
    /// The serial after which requests last for this frame only, while `OnDraw` runs.
    frame_start: Option<u64>,
}

struct Request {
    serial: u64,
    command: DrawCommand,
    _charge: Charge,
}

pub fn request_drawing(vm: &mut Runtime, id: i32, color: u32, shape: Shape) -> Result<()> {
    let text_bytes = if let Shape::Text { text, .. } = &shape { text.len() } else { 0 };
    let _charge = Charge::new(&vm.heap, 4 * size_of::<Request>() + 2 * text_bytes)?;
    let drawing = vm.extension::<Drawing>();
    drawing.last_serial += 1;
    let request =
        Request { serial: drawing.last_serial, command: DrawCommand { id, color, shape }, _charge };
    drawing.requests.entry(id).or_default().push(request);
    Ok(())
}

/// -1 cancels all.
pub fn cancel_drawing(vm: &mut Runtime, id: i32) {
    let requests = &mut vm.extension::<Drawing>().requests;
    if id == -1 { requests.clear() } else { _ = requests.remove(&id) }
}

/// Runs `OnDraw` on the current world's instances, and returns all that there is to render.
pub fn draw(vm: &mut Runtime) -> Result<Picture> {
    let drawing = vm.extension::<Drawing>();
    if drawing.frame_start.is_some() {
        fail!("cannot draw while drawing");
    }
    let start = *drawing.frame_start.insert(drawing.last_serial);
    let mut vertices = Vec::with_capacity(drawing.vertex_count);
    let drawn = schedule::as_one_frame(vm, |vm| {
        super::frames::draw(vm).and_then(|()| walls::fill_vertices(vm, &mut vertices))
    });
    let Drawing { picture, requests, frame_start, vertex_count, .. } = vm.extension();
    let mut all: Vec<&Request> = requests.values().flatten().collect();
    all.sort_unstable_by_key(|request| request.serial);
    let commands = all.into_iter().map(|request| request.command.clone()).collect();
    (*vertex_count, *frame_start) = (vertices.len(), None);
    requests.retain(|_, list| {
        list.truncate(list.partition_point(|request| request.serial <= start));
        !list.is_empty()
    });
    drawn.map(|()| Picture { commands, wall_vertices: vertices, ..*picture })
}
