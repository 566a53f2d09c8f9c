//! The values that cascade from layers down to walls.

use smallvec::SmallVec;

use crate::bind::Bound;
use crate::syntax::did_you_mean;
use crate::value::{Handle, Result, fail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    Thickness,
    Speed,
    /// The one that does not cascade.
    Position,
    AngleOrigin,
    AngleExtent,
    AngleOffset,
    LimitOrigin,
    LimitExtent,
    /// That of vertex 0. The other three follow it.
    Color,
}

impl Param {
    pub const NAMED: [(&str, Param); 9] = [
        ("thickness", Param::Thickness),
        ("speed", Param::Speed),
        ("position", Param::Position),
        ("angle_origin", Param::AngleOrigin),
        ("angle_extent", Param::AngleExtent),
        ("angle_offset", Param::AngleOffset),
        ("limit_origin", Param::LimitOrigin),
        ("limit_extent", Param::LimitExtent),
        ("color", Param::Color),
    ];

    pub fn named(name: &str) -> Result<Param> {
        match Param::NAMED.iter().find(|(known, _)| *known == name) {
            Some(&(_, param)) => Ok(param),
            None => fail!(
                "`{name}` is no parameter of walls{}",
                did_you_mean(name, Param::NAMED.map(|it| it.0))
            ),
        }
    }

    pub fn name(self) -> &'static str {
        Param::NAMED[self as usize].0
    }

    /// Its places in [`Params`]: four for the colour.
    pub fn slots(self) -> std::ops::Range<usize> {
        self as usize..if self == Param::Color { SLOTS } else { self as usize + 1 }
    }

    /// The bits of a float, which must be finite.
    pub fn bits(self, number: f32) -> Result<u32> {
        if !number.is_finite() {
            fail!("a wall's {} cannot be {}", self.name(), number.to_string().to_lowercase());
        }
        Ok(number.to_bits())
    }
}

const SLOTS: usize = Param::Color as usize + 4;
/// The slots that a wall has room for in itself.
const INLINE: usize = 3;

/// A value for every parameter, as bits.
#[derive(Clone, Copy)]
pub struct Params(pub [u32; SLOTS]);

impl Params {
    pub const DEFAULT: Params = {
        let (thickness, speed, origin, extent, white) =
            (40f32.to_bits(), 5f32.to_bits(), 1600f32.to_bits(), 59f32.to_bits(), u32::MAX);
        Params([thickness, speed, origin, 0, 0, 0, origin, extent, white, white, white, white])
    };

    #[inline]
    pub fn get(&self, param: Param) -> f32 {
        f32::from_bits(self.0[param as usize])
    }

    #[inline]
    pub fn colors(&self) -> [u32; 4] {
        [0, 1, 2, 3].map(|vertex| self.0[Param::Color as usize + vertex])
    }

    /// What a node beneath these has.
    #[inline]
    pub fn under(mut self, node: &Own) -> Params {
        for slot in 0..if node.rare.is_some() { SLOTS } else { INLINE } {
            self.0[slot] = node.get(slot).unwrap_or(self.0[slot]);
        }
        let position = node.get(Param::Position as usize);
        self.0[Param::Position as usize] = position.unwrap_or(self.0[Param::LimitOrigin as usize]);
        self
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Standard,
    NonSolid,
    Deadly,
}

impl Kind {
    pub fn named(letter: &str) -> Result<Kind> {
        match [Kind::Standard, Kind::NonSolid, Kind::Deadly]
            .into_iter()
            .find(|kind| kind.letter() == letter)
        {
            Some(kind) => Ok(kind),
            None => fail!(
                "a wall's kind is \"s\", \"n\" or \"d\", not {}",
                crate::value::quoted(letter)
            ),
        }
    }

    pub fn letter(self) -> &'static str {
        ["s", "n", "d"][self as usize]
    }
}

/// The values that one node has for itself. Most walls have only the first few, and stay small.
#[derive(Default)]
pub struct Own {
    /// A bit for each slot.
    present: u16,
    pub kind: Kind,
    /// Set in a wall that has left its layer, until the layer's list is next closed up.
    pub is_gone: bool,
    inline: [u32; INLINE],
    pub rare: Option<Box<Rare>>,
}

#[derive(Default)]
pub struct Rare {
    values: [u32; SLOTS - INLINE],
    /// Each with whether it has been asked yet.
    pub definitions: SmallVec<[(Param, Bound, bool); 1]>,
    /// `polar`, `cartesian` and `tint`.
    pub transformations: [Option<Bound>; 3],
    /// The players that this wall has hit.
    pub hits: SmallVec<[Handle; 1]>,
}

impl Own {
    #[inline]
    pub fn get(&self, slot: usize) -> Option<u32> {
        if self.present & 1 << slot == 0 {
            return None;
        }
        self.inline.get(slot).copied().or_else(|| Some(self.rare.as_ref()?.values[slot - INLINE]))
    }

    /// Leaves any definition in place.
    #[inline]
    pub fn put(&mut self, slot: usize, bits: u32) {
        self.present |= 1 << slot;
        match self.inline.get_mut(slot) {
            Some(inline) => *inline = bits,
            None => self.rare.get_or_insert_default().values[slot - INLINE] = bits,
        }
    }

    /// Gives the node a value of its own, in place of any definition.
    pub fn set(&mut self, param: Param, bits: u32) {
        self.undefine(param);
        param.slots().for_each(|slot| self.put(slot, bits));
    }

    pub fn inherit(&mut self, param: Param) {
        self.undefine(param);
        param.slots().for_each(|slot| self.present &= !(1 << slot));
    }

    pub fn has(&self, param: Param) -> bool {
        param.slots().any(|slot| self.get(slot).is_some()) || self.is_defined(param)
    }

    #[inline]
    pub fn is_defined(&self, param: Param) -> bool {
        self.rare.as_ref().is_some_and(|rare| rare.definitions.iter().any(|it| it.0 == param))
    }

    pub fn undefine(&mut self, param: Param) {
        self.rare.iter_mut().for_each(|rare| rare.definitions.retain(|it| it.0 != param));
    }

    #[inline]
    pub fn transformations(&self) -> Option<[Option<Bound>; 3]> {
        self.rare
            .as_ref()
            .map(|rare| rare.transformations)
            .filter(|all| all.iter().any(Option::is_some))
    }
}
