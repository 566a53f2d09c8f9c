//! The life of objects: creating them, their sets, families and worlds, and destroying them.

mod ancestry;
mod blueprints;
mod creation;
mod destruction;
mod worlds;

use std::rc::Rc;

pub use ancestry::{add_to_set, remove_from_set, reparent, set_of};
pub use blueprints::{Blueprint, blueprint_of};
pub use creation::{
    Birth, chain_for, chain_with, create_now, default_birth, finish_by_creating,
    finish_construction, instantiate,
};
pub use destruction::{
    Destruction, destroy_now, free_if_untied, free_object, is_unheard_by_class,
    start_quiet_destruction,
};
pub use worlds::{
    check_destroyable, check_limit, limited_classes, limited_object, set_up_world, switch_world,
    tear_down_world, world_id, world_object,
};

use worlds::Worlds;

#[derive(Default)]
pub struct Lifecycle {
    /// By chain, each made when it is first needed.
    blueprints: Vec<Option<Rc<Blueprint>>>,
    worlds: Worlds,
}

impl Lifecycle {
    pub fn worlds(&self) -> &Worlds {
        &self.worlds
    }

    pub fn forget_blueprints(&mut self) {
        self.blueprints = Vec::new();
    }
}
