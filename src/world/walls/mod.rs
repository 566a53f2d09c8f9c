//! Walls: the closing bars of games such as Open Hexagon.
//!
//! Scripts see layers and walls as objects in the ordinary ancestry. Here each layer keeps its
//! walls side by side, so that stepping and drawing them never touches the object store.

mod classes;
mod geometry;
mod motion;
mod parameters;
mod player;
mod tree;
mod vertices;

pub use classes::{PLAYER_CLASS, define_class, define_param, root_layer};
pub use motion::{advance, ask_new_definitions, step_world};
pub use parameters::{Kind, Param, Params};
pub use player::turn;
pub use tree::current_walls;
pub use tree::{Walls, has_walls};
pub use vertices::{WallVertex, fill_vertices, shape_of, vertex_of};
