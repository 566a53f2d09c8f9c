//! The game on top of the objects: frames, collisions, walls, drawing and input.

pub mod broad_phase;
mod collisions;
pub mod drawing;
pub mod frames;
pub mod input;
pub mod instances;
pub mod walls;
