//! `--picture`, `tin play` without a display, and the example games.

#![cfg(feature = "cli")]

mod common;

use common::{Folder, assert_contains};

#[test]
fn both_games_run_and_are_drawn_in_every_format() {
    let folder = Folder::new();
    for game in ["hexagon", "shooter"] {
        let game = format!("{}/examples/{game}.tin", env!("CARGO_MANIFEST_DIR"));
        for (name, frames, mark) in [
            ("a.png", "600", &b"\x89PNG"[..]),
            ("a.svg", "300", b"<svg"),
            ("a.gif", "3", b"GIF89a"),
        ] {
            folder
                .tin(&["run", &game, "--seed", "1", "--frames", frames, "--picture", name])
                .prints("");
            let bytes = std::fs::read(folder.path(name)).unwrap();
            assert!(bytes.windows(mark.len()).take(100).any(|it| it == mark), "{name}");
        }
    }
}

#[test]
fn text_in_an_svg_stays_text() {
    let folder = Folder::with(&[("a.tin", "DrawText(1, vector3f(9, 9, 0), '<b>&');")]);
    folder.tin(&["run", "a.tin", "--picture", "a.svg"]).prints("");
    assert_contains(&folder.read("a.svg"), "<text");
    assert_contains(&folder.read("a.svg"), "&lt;b&gt;&amp;");
}

#[test]
#[cfg(target_os = "linux")]
fn play_without_a_display_suggests_a_picture() {
    let folder = Folder::with(&[("a.tin", "")]);
    let mut command = folder.command(&["play", "a.tin"]);
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("XDG_RUNTIME_DIR");
    common::Process::of(command.spawn().unwrap())
        .finish()
        .fails_with("no display")
        .fails_with("--picture");
}

#[test]
fn walls_and_mock_players_are_drawn_in_tree_order_with_their_colours_and_tints() {
    let script = "
        int Reddened(int color, vector3f point) { return color | 0xff0000; }
        PolyWall.Template(0, 6);
        PolyWall.Regularize(0, 6);
        PolyWall.SetColor(0, 0, 0x40, 255);
        PolyWall.Layer(0).sWall(0, 40, 0, 200);
        PolyWall.Layer(1).tint = Reddened;
        PolyWall.Layer(1).sWall(0, 40, 0, 200);
        PolyWall.Layer(2).SetColor(0, 0x7f, 0, 255);
        PolyWall.Layer(2).MockPlayer();";
    let folder = Folder::with(&[("a.tin", script)]);
    folder.tin(&["run", "a.tin", "--frames", "1", "--picture", "a.svg"]).prints("");
    let svg = folder.read("a.svg");
    let fills: Vec<&str> = svg.split("fill=\"#").skip(1).map(|rest| &rest[..6]).collect();
    assert_eq!(fills, ["000000", "000040", "ff0040", "007f00"]);
}
