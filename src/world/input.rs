//! The keyboard and the mouse, as the host reports them.

use foldhash::HashMap;

use crate::compile::FunctionName;
use crate::value::{Handle, Result, Value, Vec3};
use crate::vm::{Runtime, Vm, program};

/// The keys that have no character. Letters, digits and space are their lower-case ASCII codes.
pub const NAMED_KEYS: [(&str, i32); 9] = [
    ("space", 32),
    ("enter", 13),
    ("esc", 27),
    ("left", 256),
    ("right", 257),
    ("up", 258),
    ("down", 259),
    ("mouse_left", 260),
    ("mouse_right", 261),
];

/// The code of the key that scripts call `KeyCode_name`.
pub fn key_code(name: &str) -> Option<i32> {
    match name.as_bytes() {
        [character] if character.is_ascii_alphanumeric() => {
            Some(character.to_ascii_lowercase().into())
        }
        _ => NAMED_KEYS.iter().find(|(known, _)| *known == name).map(|&(_, code)| code),
    }
}

#[derive(Clone, Copy, Default)]
pub struct Key {
    pub is_down: bool,
    /// By the clock, in whole milliseconds.
    pub pressed_at: Option<i32>,
    pub released_at: Option<i32>,
}

#[derive(Default)]
pub struct Input {
    pub keys: HashMap<i32, Key>,
    pub mouse: Vec3,
    /// What `NotifyEvent` has not heard yet.
    events: Vec<(i32, bool)>,
}

impl Vm {
    /// Reports a key or a mouse button, by its [`key_code`](crate::key_code). Scripts can ask for
    /// it at once, and `NotifyEvent` hears of a change in the next update.
    pub fn set_key(&mut self, code: i32, is_down: bool) {
        self.with_infallible(|vm| {
            super::frames::start(vm);
            let now = vm.schedule.clock().milliseconds();
            let input = vm.extension::<Input>();
            let key = input.keys.entry(code).or_default();
            if std::mem::replace(&mut key.is_down, is_down) != is_down {
                *(if is_down { &mut key.pressed_at } else { &mut key.released_at }) = Some(now);
                input.events.push((code, is_down));
            }
        })
    }

    /// Reports where the mouse is on the canvas.
    pub fn set_mouse(&mut self, x: f32, y: f32) {
        self.with_infallible(|vm| {
            vm.extension::<Input>().mouse = Vec3::new(x, y, 0.0);
        })
    }
}

pub fn deliver(vm: &mut Runtime) -> Result<()> {
    for (code, is_down) in std::mem::take(&mut vm.extension::<Input>().events) {
        let name = FunctionName::global(vm.symbols.intern("NotifyEvent"));
        if let Some(handler) =
            program::find_definition(vm, name).filter(|handler| is_down || handler.wanted(2) == 2)
        {
            vm.call_handler(&handler, Handle::NULL, &[Value::Int(code), Value::Bool(is_down)])?;
        }
    }
    Ok(())
}
