//! `tin play`: a window, with input and live reload.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::mpsc;

use minifb::{InputCallback, Key, MouseButton, MouseMode, Window, WindowOptions};

use super::picture::raster::{self, CHARACTER_WIDTH, HEIGHT, LINE_HEIGHT, WIDTH};
use super::session::Session;
use crate::syntax::{Diagnostic, Severity};
use crate::value::{Result, error};
use crate::vm::reload;
use crate::world::drawing::Shape;
use crate::world::input::key_code;

pub fn play(session: &mut Session, file: &Path) -> Result<()> {
    session.vm.with(|vm| reload::read_source(vm, file))?;
    let mut window = open(file)?;
    let (sender, keys) = mpsc::channel();
    window.set_input_callback(Box::new(Keys(sender)));
    // The first error since the last good reload stays on the screen.
    let shown: Rc<RefCell<Option<Diagnostic>>> = Rc::default();
    let (console, latest) = (session.console.clone(), shown.clone());
    session.vm.on_error(move |diagnostic| {
        console.report(diagnostic);
        if diagnostic.severity == Severity::Error {
            latest.borrow_mut().get_or_insert_with(|| diagnostic.clone());
        }
    });
    session.vm.with(|vm| reload::run_file(vm, file)).or_else(|error| session.survive(error))?;
    let mut frames_left = session.options.frames.unwrap_or(u64::MAX);
    while window.is_open() && frames_left > 0 {
        std::thread::sleep(session.until_next_tick());
        session.check_interrupt()?;
        keys.try_iter().for_each(|(code, is_down)| session.vm.set_key(code, is_down));
        report_mouse(session, &window);
        if session.has_saved_files() {
            let old = shown.take();
            let reloaded = session.reload().or_else(|error| session.survive(error).map(|()| 0))?;
            if reloaded == 0 && shown.borrow().is_none() {
                shown.replace(old);
            }
        }
        // A slow drawing is skipped now and then, so that the game keeps its speed.
        for _ in 0..4 {
            session.tick().or_else(|error| session.survive(error))?;
            frames_left -= 1;
            if frames_left == 0 || !session.until_next_tick().is_zero() {
                break;
            }
        }
        match raster::render(&mut session.vm) {
            Ok(canvas) => show(&mut window, canvas, shown.borrow().as_ref())?,
            Err(error) => session.survive(error).map(|()| window.update())?,
        }
    }
    Ok(())
}

fn open(file: &Path) -> Result<Window> {
    let mut window = Window::new(&format!("{} - Tin", file.display()), WIDTH, HEIGHT, WindowOptions::default()).map_err(|cause| {
        error!("cannot open a window, since there seems to be no display ({cause:?}). To see the game without one, try: tin run {} --frames 120 --picture frame.png", file.display())
    })?;
    window.set_target_fps(0);
    Ok(window)
}

/// Hears of every change, so that a tap between two frames is not lost.
struct Keys(mpsc::Sender<(i32, bool)>);

impl InputCallback for Keys {
    fn add_char(&mut self, _: u32) {}

    fn set_key_state(&mut self, key: Key, is_down: bool) {
        let name = format!("{key:?}").to_lowercase();
        let name = if key == Key::Escape { "esc" } else { name.trim_start_matches("key") };
        key_code(name).map(|code| self.0.send((code, is_down)));
    }
}

fn report_mouse(session: &mut Session, window: &Window) {
    window
        .get_mouse_pos(MouseMode::Clamp)
        .into_iter()
        .for_each(|(x, y)| session.vm.set_mouse(x, y));
    for (name, button) in [("mouse_left", MouseButton::Left), ("mouse_right", MouseButton::Right)] {
        key_code(name)
            .into_iter()
            .for_each(|code| session.vm.set_key(code, window.get_mouse_down(button)));
    }
}

fn show(
    window: &mut Window,
    mut canvas: tiny_skia::Pixmap,
    error: Option<&Diagnostic>,
) -> Result<()> {
    if let Some(error) = error {
        let place = error.place.as_ref().map(|place| {
            let line = &place.source.text()[place.source.line_range(place.line() - 1)];
            format!("\n{place}\n{}", line.trim())
        });
        let text = format!("{}{}", error.message, place.unwrap_or_default());
        let wrap = |line: &str| {
            line.chars()
                .collect::<Vec<_>>()
                .chunks(WIDTH / CHARACTER_WIDTH - 2)
                .map(String::from_iter)
                .collect::<Vec<_>>()
        };
        let lines: Vec<String> = text.lines().flat_map(wrap).take(8).collect();
        let height = (lines.len() * LINE_HEIGHT + 16) as f32;
        let top = HEIGHT as f32 - height;
        raster::draw(
            &mut canvas,
            &Shape::Rect { corner: [0.0, top], size: [WIDTH as f32, height], is_filled: true },
            0xe060_1010,
        );
        raster::draw(
            &mut canvas,
            &Shape::Text { corner: [8.0, top + 8.0], text: lines.join("\n") },
            0xffff_ffff,
        );
    }
    let pixels: Vec<u32> = canvas
        .pixels()
        .iter()
        .map(|it| u32::from_be_bytes([0, it.red(), it.green(), it.blue()]))
        .collect();
    window
        .update_with_buffer(&pixels, WIDTH, HEIGHT)
        .map_err(|cause| error!("cannot draw in the window: {cause:?}"))
}
