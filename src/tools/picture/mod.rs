//! `--picture`: the last frame as PNG or SVG, or the whole run as an animated GIF.

pub mod raster;
mod svg;

use std::io;
use std::path::{Path, PathBuf};

use raster::{HEIGHT, WIDTH};

use crate::api::FileSystem;
use crate::value::Result;
use crate::vm::Vm;
use crate::vm::reload::{Loader, cannot};
use crate::world::drawing::Picture;

#[derive(Clone, Copy)]
enum Format {
    Png,
    Svg,
    Gif,
}

/// A path that says by its ending what to write there.
#[derive(Clone)]
pub struct Target(PathBuf, Format);

impl Target {
    pub fn parse(path: &str) -> Result<Target, String> {
        let extension = Path::new(path).extension().map(|it| it.to_string_lossy().to_lowercase());
        let format = match extension.as_deref() {
            Some("png") => Format::Png,
            Some("svg") => Format::Svg,
            Some("gif") => Format::Gif,
            _ => return Err("expected a name that ends in .png, .svg or .gif".to_owned()),
        };
        Ok(Target(path.into(), format))
    }
}

pub struct Recorder {
    target: Target,
    ticks: u32,
    animation: Option<gif::Encoder<Vec<u8>>>,
}

impl Recorder {
    pub fn new(target: Target) -> Recorder {
        Recorder { target, ticks: 0, animation: None }
    }

    /// An animation takes every second tick, since viewers do not play GIFs at 60 Hz.
    pub fn after_tick(&mut self, vm: &mut Vm) -> Result<()> {
        self.ticks += 1;
        match self.target.1 {
            Format::Gif if self.ticks % 2 == 1 => raster::render(vm)
                .and_then(|it| self.add_frame(it).map_err(|cause| self.failure(&cause))),
            _ => Ok(()),
        }
    }

    pub fn finish(mut self, vm: &mut Vm) -> Result<()> {
        let bytes = match self.target.1 {
            Format::Png => raster::render(vm)?.encode_png().map_err(io::Error::other),
            Format::Svg => Ok(svg::render(vm.draw()?).into_bytes()),
            Format::Gif => {
                let added = if self.animation.is_none() {
                    self.add_frame(raster::render(vm)?)
                } else {
                    Ok(())
                };
                added.and_then(|()| {
                    self.animation
                        .take()
                        .map_or(Ok(Vec::new()), |it| it.into_inner().map_err(io::Error::other))
                })
            }
        };
        bytes
            .and_then(|bytes| FileSystem.write(&self.target.0, &bytes))
            .map_err(|cause| self.failure(&cause))
    }

    fn add_frame(&mut self, mut pixels: tiny_skia::Pixmap) -> io::Result<()> {
        let (width, height) = (WIDTH as u16, HEIGHT as u16);
        let encoder = match &mut self.animation {
            Some(encoder) => encoder,
            none => {
                let encoder = none.insert(
                    gif::Encoder::new(Vec::new(), width, height, &[]).map_err(io::Error::other)?,
                );
                encoder.set_repeat(gif::Repeat::Infinite).map_err(io::Error::other)?;
                encoder
            }
        };
        let frame = gif::Frame::from_rgba_speed(width, height, pixels.data_mut(), 20);
        // Delays are in hundredths of a second, and three frames last ten of them.
        encoder
            .write_frame(&gif::Frame { delay: if self.ticks % 6 == 5 { 4 } else { 3 }, ..frame })
            .map_err(io::Error::other)
    }

    fn failure(&self, cause: &io::Error) -> crate::Error {
        cannot("write", &self.target.0, cause)
    }
}

/// What both renderers fill for the walls: polygons, each with its colour.
///
/// A wall whose vertices differ in colour is cut into small patches that blend between them.
fn wall_polygons(picture: &Picture) -> Vec<([[f32; 2]; 4], u32)> {
    const PATCHES: usize = 8;
    let mut polygons = Vec::new();
    for quad in picture.wall_vertices.as_chunks::<4>().0 {
        let (corners, colors) =
            (quad.map(|it| picture.to_canvas(it)), quad.map(|it| it.color.to_be_bytes()));
        let cuts = if colors.iter().all(|color| *color == colors[0]) { 1 } else { PATCHES };
        let blend = |values: [f32; 4], u: f32, v: f32| {
            let (u, v) = (u / cuts as f32, v / cuts as f32);
            (values[0] * (1.0 - u) + values[1] * u) * (1.0 - v)
                + (values[3] * (1.0 - u) + values[2] * u) * v
        };
        for (u, v) in (0..cuts * cuts).map(|patch| ((patch % cuts) as f32, (patch / cuts) as f32)) {
            let point = |(u, v)| [0, 1].map(|axis| blend(corners.map(|it| it[axis]), u, v));
            let color = [0, 1, 2, 3].map(|part| {
                blend(colors.map(|it| it[part].into()), u + 0.5, v + 0.5).round() as u8
            });
            polygons.push((
                [(u, v), (u + 1.0, v), (u + 1.0, v + 1.0), (u, v + 1.0)].map(point),
                u32::from_be_bytes(color),
            ));
        }
    }
    polygons.retain(|(points, _)| is_drawable(points.as_flattened()));
    polygons
}

/// What is not finite, or absurdly far away, is left out.
fn is_drawable(numbers: &[f32]) -> bool {
    numbers.iter().all(|number| number.abs() < 1e7)
}

/// A rectangle with a negative size reaches the other way from its corner.
fn upright(corner: [f32; 2], size: [f32; 2]) -> [f32; 4] {
    [corner[0] + size[0].min(0.0), corner[1] + size[1].min(0.0), size[0].abs(), size[1].abs()]
}
