//! A picture as pixels.

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};
use tiny_skia::{Color, FillRule, Paint, Path, PathBuilder, Pixmap, Rect, Stroke, Transform};

use super::{is_drawable, upright, wall_polygons};
use crate::value::{Heap, Result};
use crate::vm::Vm;
use crate::world::drawing::{CANVAS, Picture, Shape};

pub const WIDTH: usize = CANVAS[0] as usize;
pub const HEIGHT: usize = CANVAS[1] as usize;
pub const LINE_HEIGHT: usize = 20;
pub const CHARACTER_WIDTH: usize = get_raster_width(FontWeight::Regular, RasterHeight::Size20);

/// A script decides how much there is to draw, so this has a time limit as a call does.
pub fn render(vm: &mut Vm) -> Result<Pixmap> {
    let picture = vm.draw()?.clone();
    vm.with(|vm| vm.as_one_call(|vm| rasterise(&picture, &vm.heap)))
}

fn rasterise(picture: &Picture, heap: &Heap) -> Result<Pixmap> {
    let mut canvas = Pixmap::new(WIDTH as u32, HEIGHT as u32).expect("the canvas has a size");
    canvas.fill(color(picture.background | 0xff00_0000));
    for (points, color) in wall_polygons(picture) {
        heap.check_stop()?;
        // Smoothed edges would show the seams between walls that share a side.
        let paint = Paint { anti_alias: false, ..paint(color) };
        polygon(&points).inspect(|path| {
            canvas.fill_path(path, &paint, FillRule::Winding, Transform::identity(), None)
        });
    }
    for command in &picture.commands {
        heap.check_stop()?;
        draw(&mut canvas, &command.shape, command.color);
    }
    Ok(canvas)
}

pub fn draw(canvas: &mut Pixmap, shape: &Shape, color: u32) {
    let (path, is_filled) = match *shape {
        Shape::Line { from, to } if is_drawable([from, to].as_flattened()) => {
            (polyline(&[from, to]).finish(), false)
        }
        Shape::Circle { centre: [x, y], radius, is_filled } if is_drawable(&[x, y, radius]) => {
            (PathBuilder::from_circle(x, y, radius.abs()), is_filled)
        }
        Shape::Rect { corner, size, is_filled } if is_drawable([corner, size].as_flattened()) => {
            let [x, y, width, height] = upright(corner, size);
            (Rect::from_xywh(x, y, width, height).map(PathBuilder::from_rect), is_filled)
        }
        Shape::Text { corner, ref text } if is_drawable(&corner) => {
            return write(canvas, corner, text, color);
        }
        _ => return,
    };
    match (path, is_filled) {
        (Some(path), true) => {
            canvas.fill_path(&path, &paint(color), FillRule::Winding, Transform::identity(), None)
        }
        (Some(path), false) => canvas.stroke_path(
            &path,
            &paint(color),
            &Stroke { width: 1.5, ..Stroke::default() },
            Transform::identity(),
            None,
        ),
        (None, _) => {}
    }
}

fn color(argb: u32) -> Color {
    let [alpha, red, green, blue] = argb.to_be_bytes();
    Color::from_rgba8(red, green, blue, alpha)
}

fn paint(argb: u32) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color(color(argb));
    paint
}

fn polyline(points: &[[f32; 2]]) -> PathBuilder {
    let mut path = PathBuilder::new();
    path.move_to(points[0][0], points[0][1]);
    points[1..].iter().for_each(|&[x, y]| path.line_to(x, y));
    path
}

fn polygon(points: &[[f32; 2]]) -> Option<Path> {
    let mut path = polyline(points);
    path.close();
    path.finish()
}

/// The font has Latin letters. Any other character shows as a question mark.
fn write(canvas: &mut Pixmap, corner: [f32; 2], text: &str, argb: u32) {
    let glyph = |character| get_raster(character, FontWeight::Regular, RasterHeight::Size20);
    let [alpha, color @ ..] = argb.to_be_bytes().map(u32::from);
    let place = |axis: usize, offset: usize, size| {
        usize::try_from(corner[axis].round() as isize + offset as isize)
            .ok()
            .filter(|&it| it < size)
    };
    for (row, line) in text.lines().enumerate() {
        for (column, character) in line.chars().enumerate() {
            let Some(glyph) =
                glyph(if character.is_whitespace() { ' ' } else { character }).or(glyph('?'))
            else {
                continue;
            };
            for (y, coverages) in glyph.rows().enumerate() {
                let Some(y) = place(1, row * LINE_HEIGHT + y, HEIGHT) else { continue };
                for (x, &coverage) in coverages.iter().enumerate() {
                    let Some(x) = place(0, column * CHARACTER_WIDTH + x, WIDTH) else { continue };
                    let weight = u32::from(coverage) * alpha / 255;
                    let pixel = canvas.data_mut()[(y * WIDTH + x) * 4..].iter_mut().zip(color);
                    pixel.for_each(|(old, new)| {
                        *old = ((u32::from(*old) * (255 - weight) + new * weight) / 255) as u8
                    });
                }
            }
        }
    }
}
