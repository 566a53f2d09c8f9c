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
