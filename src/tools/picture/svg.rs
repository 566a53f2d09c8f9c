//! A picture as SVG.

use std::fmt::Write;

use super::raster::{HEIGHT, LINE_HEIGHT, WIDTH};
use super::{is_drawable, upright, wall_polygons};
use crate::world::drawing::{DrawCommand, Picture, Shape};

pub fn render(picture: &Picture) -> String {
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}">"#
    );
    _ = writeln!(
        svg,
        "\n<rect width=\"{WIDTH}\" height=\"{HEIGHT}\" {}/>",
        style(picture.background | 0xff00_0000, true)
    );
    for (points, color) in wall_polygons(picture) {
        let points = points.map(|[x, y]| format!("{x:.2},{y:.2}")).join(" ");
        _ = writeln!(
            svg,
            r#"<polygon points="{points}" shape-rendering="crispEdges" {}/>"#,
            style(color, true)
        );
    }
    picture.commands.iter().for_each(|command| _ = write_command(&mut svg, command));
    svg + "</svg>\n"
}

fn write_command(
    svg: &mut String,
    &DrawCommand { color, ref shape, .. }: &DrawCommand,
) -> std::fmt::Result {
    match *shape {
        Shape::Line { from: [x1, y1], to: [x2, y2] } if is_drawable(&[x1, y1, x2, y2]) => {
            writeln!(
                svg,
                r#"<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" {}/>"#,
                style(color, false)
            )
        }
        Shape::Circle { centre: [x, y], radius, is_filled } if is_drawable(&[x, y, radius]) => {
            writeln!(
                svg,
                r#"<circle cx="{x}" cy="{y}" r="{}" {}/>"#,
                radius.abs(),
                style(color, is_filled)
            )
        }
        Shape::Rect { corner, size, is_filled } if is_drawable([corner, size].as_flattened()) => {
            let [x, y, width, height] = upright(corner, size);
            writeln!(
                svg,
                r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" {}/>"#,
                style(color, is_filled)
            )
        }
        Shape::Text { corner: [x, y], ref text } if is_drawable(&[x, y]) => {
            text.lines().enumerate().try_for_each(|(row, line)| {
                let (baseline, font) = (
                    y + (row * LINE_HEIGHT + 15) as f32,
                    r#"font-family="monospace" font-size="15" xml:space="preserve""#,
                );
                writeln!(
                    svg,
                    r#"<text x="{x}" y="{baseline}" {font} {}>{}</text>"#,
                    style(color, true),
                    escaped(line)
                )
            })
        }
        _ => Ok(()),
    }
}

fn style(argb: u32, is_filled: bool) -> String {
    let (color, opacity) = (format!("#{:06x}", argb & 0xff_ffff), (argb >> 24) as f32 / 255.0);
    match is_filled {
        true => format!(r#"fill="{color}" fill-opacity="{opacity:.3}""#),
        false => format!(
            r#"fill="none" stroke="{color}" stroke-opacity="{opacity:.3}" stroke-width="1.5""#
        ),
    }
}

/// XML cannot hold most control characters in any form.
fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace(
        |it: char| (it.is_control() && it != '\t') || matches!(it, '\u{fffe}' | '\u{ffff}'),
        "\u{fffd}",
    )
}
